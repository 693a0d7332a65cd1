//go:build unix

package faults

import (
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/codec"
	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/internal/profile"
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

// each visits all that topics hold.
func (d *deployment) each(topics []string, visit func(kafka.Log, *kafka.Record)) {
	var page kafka.Page
	var spans map[kafka.Log]kafka.Span
	d.retry(func() (err error) {
		spans, err = d.client.Spans(d.Context(), must(d.client.Logs(d.Context(), topics...))...)
		return err
	})
	for log, span := range spans {
		for next := int64(0); next < span.End; next = page.Next {
			d.retry(func() error { return d.client.Fetch(d.Context(), log, next, 1<<20, 0, &page) })
			for i := range page.Records {
				visit(log, &page.Records[i])
			}
		}
	}
}

// judge must be called once the deployment has settled.
func (d *deployment) judge() (v verdict) {
	r := newExpected()
	d.each(d.layout.Events, func(log kafka.Log, record *kafka.Record) {
		r.take(fmt.Sprint(log, "/", record.Offset), record.Value)
		v.records++
	})
	v.users = len(r.events)
	d.judgeOutputs(r, &v)
	d.judgeHistories(r, &v)
	return v
}

func (d *deployment) judgeOutputs(r *expected, v *verdict) {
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
func (d *deployment) judgeHistories(r *expected, v *verdict) {
	byHome, partitioner := map[int][]string{}, kafka.NewPartitioner(homes)
	for user := range r.events {
		home := partitioner.Of([]byte(user))
		byHome[home] = append(byHome[home], user)
	}
	for home, users := range byHome {
		claim := must(d.store.Claim(d.Context(), home))
		table := codec.NewTable(claim.Types...)
		for i, packed := range must(claim.Read(d.Context(), users)) {
			var got profile.Profile
			want, err := r.events[users[i]], profile.NewPacker(table).Unpack(&got, packed)
			surplus := int(got.Count()) - len(want)
			v.lost, v.doubled = v.lost+max(0, -surplus), v.doubled+max(0, surplus)
			if err != nil || surplus != 0 || spellProfile(&got, table.Types) != spell(want) {
				v.wrongHistories++
			}
		}
	}
}

// spellProfile writes a profile as spell does its events.
func spellProfile(p *profile.Profile, types *event.Types) string {
	var newest []string
	for _, e := range p.Entries {
		plan := ""
		for _, a := range e.Attributes.All() {
			plan += a.Category()
		}
		price, _ := e.Attributes.Amount()
		newest = append(newest, fmt.Sprint(types.Name(e.Type), int64(e.Time/1e6), plan, int64(price*100+0.5)))
	}
	var life event.Summary
	p.Life(&life)
	counts, cents, plan := map[string]uint64{}, map[string]int64{}, ""
	for _, t := range life.Types {
		counts[types.Name(t.Type)], cents[types.Name(t.Type)] = t.Count, int64(t.Amount*100+0.5)
	}
	if inForce := life.Attribute("plan"); inForce != nil {
		plan = inForce.Category()
	}
	return fmt.Sprint(newest, counts, cents, plan)
}
