//go:build unix

package faults

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/store"
)

// verdict compares a deployment's results with a replay of its input.
type verdict struct {
	records, users int
	// repeats counts outputs that came more than once, which is allowed; models, the versions that answered.
	repeats, models int
	damage
}

// damage counts broken promises.
type damage struct {
	// lost counts records with no output and events missing from a history; doubled, events in one too often.
	lost, doubled int
	// wrongHistories differ in any way. wrongOutputs answer no record, or from another history.
	wrongHistories, wrongOutputs int
}

func (v verdict) String() string {
	return fmt.Sprintf("%d records of %d users: %d lost, %d doubled, %d wrong histories, %d wrong outputs; %d outputs repeated, by %d models",
		v.records, v.users, v.lost, v.doubled, v.wrongHistories, v.wrongOutputs, v.repeats, v.models)
}

// replay is what one thread makes of the input, with no servers and no faults.
type replay struct {
	types     *event.Types
	links     ingest.Links
	histories map[string]*event.History
	// outputs are by id.
	outputs map[string]*output
}

type output struct {
	rejected bool
	user     string
	history  int
	seen     int
}

func (r *replay) history(user string) *event.History {
	if r.histories[user] == nil {
		r.histories[strings.Clone(user)] = &event.History{}
	}
	return r.histories[user]
}

func (r *replay) take(id string, e ingest.Event) {
	if r.links.Add(e) {
		ingest.Merge(r.history(e.User), *r.history(e.Anonymous), event.DefaultLimits())
		*r.history(e.Anonymous) = event.History{}
	}
	user := r.links.Owner(e)
	h := r.history(user)
	h.Insert(event.Entry{Time: e.Time, Type: r.types.Intern(e.Type)}, event.DefaultLimits())
	r.outputs[id] = &output{user: strings.Clone(user), history: len(h.Entries)}
}

// each visits all that topics hold.
func (d *deployment) each(topics []string, visit func(kafka.Log, *kafka.Record)) {
	var page kafka.Page
	var spans map[kafka.Log]kafka.Span
	d.insist(func() (err error) {
		spans, err = d.client.Spans(d.Context(), must(d.client.Logs(d.Context(), topics...))...)
		return err
	})
	for log, span := range spans {
		for next := int64(0); next < span.End; next = page.Next {
			d.insist(func() error { return d.client.Fetch(d.Context(), log, next, 1<<20, 0, &page) })
			for i := range page.Records {
				visit(log, &page.Records[i])
			}
		}
	}
}

// judge must be called once the deployment has settled.
func (d *deployment) judge() (v verdict) {
	r := &replay{types: event.NewTypes(), links: ingest.Links{}, histories: map[string]*event.History{}, outputs: map[string]*output{}}
	decoder := must(ingest.NewDecoder(ingest.Options{}))
	d.each(d.layout.Events, func(log kafka.Log, record *kafka.Record) {
		id := fmt.Sprint(log, "/", record.Offset)
		if events, _, err := decoder.Decode(d.Context(), ingest.Record{Value: record.Value}); err != nil {
			r.outputs[id] = &output{rejected: true}
		} else {
			r.take(id, events[0])
		}
	})
	v.records, v.users = len(r.outputs), len(r.histories)
	d.judgeOutputs(r, &v)
	d.judgeHistories(r, &v)
	return v
}

func (d *deployment) judgeOutputs(r *replay, v *verdict) {
	models := map[int64]bool{}
	d.each([]string{d.layout.Predictions, d.layout.Rejects}, func(log kafka.Log, record *kafka.Record) {
		got := gjson.GetManyBytes(record.Value, "id", "user", "history", "model")
		want, user := r.outputs[got[0].Str], got[1].Str
		// Partitions have no order among them, so the history behind a scattered user's prediction may be any.
		if want == nil || want.rejected != (log.Topic == d.layout.Rejects) || want.user != user ||
			!strings.HasPrefix(user, "scattered") && want.history != int(got[2].Int()) {
			v.wrongOutputs++
		}
		if want != nil {
			want.seen++
			models[got[3].Int()] = true
		}
	})
	v.models = len(models)
	for _, want := range r.outputs {
		v.lost, v.repeats = v.lost+max(0, 1-want.seen), v.repeats+max(0, want.seen-1)
	}
}

// judgeHistories claims each home to read it, so the processors must have stopped.
func (d *deployment) judgeHistories(r *replay, v *verdict) {
	byHome, partitioner := map[int][]string{}, kafka.NewPartitioner(homes)
	for user := range r.histories {
		home := partitioner.Of([]byte(user))
		byHome[home] = append(byHome[home], user)
	}
	for home, users := range byHome {
		claim := must(d.store.Claim(d.Context(), home))
		for i, packed := range must(claim.Read(d.Context(), users)) {
			var got store.User
			want, err := r.histories[users[i]], got.Unpack(packed, claim.Types.Len())
			surplus := int(got.Count()) - int(want.Count())
			v.lost, v.doubled = v.lost+max(0, -surplus), v.doubled+max(0, surplus)
			if err != nil || surplus != 0 || got.Before != want.Before || !slices.EqualFunc(got.Entries, want.Entries, func(a, b event.Entry) bool {
				return a.Time == b.Time && claim.Types.Name(a.Type) == r.types.Name(b.Type)
			}) {
				v.wrongHistories++
			}
		}
	}
}
