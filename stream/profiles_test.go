package stream_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/offline"
	"github.com/nextwhen/nextwhen/stream"
)

// spell writes all that a model can read of a history.
func spell(h *event.History, types *event.Types) string {
	text := fmt.Sprint(h.Dropped, " to ", h.Before, ":")
	for _, e := range h.Entries {
		text += fmt.Sprint(" ", types.Name(e.Type), "@", e.Time, "#", e.ID)
		for _, a := range slices.SortedFunc(slices.Values(e.Attributes.All()), func(a, b event.Attribute) int { return strings.Compare(a.Name(), b.Name()) }) {
			text += "," + a.Name() + "=" + a.Text()
		}
	}
	var life event.Summary
	h.Life(&life)
	parts := []string{fmt.Sprintf("%d from %d, %.0f", life.Count, life.First, life.Decayed)}
	for _, t := range life.Types {
		parts = append(parts, fmt.Sprintf("%s×%d to %d, %.0f, %.2f", types.Name(t.Type), t.Count, t.Last, t.Decayed, t.Amount))
	}
	for _, a := range life.Attributes {
		parts = append(parts, fmt.Sprintf("%s=%s at %d, %.2f over %d", a.Name(), a.Text(), a.At, a.Sum, a.Count))
	}
	slices.Sort(parts)
	return text + "; " + strings.Join(parts, "; ")
}

// traffic returns events at distinct times in an order of arrival, with logins, chains of them, repeats and late ones.
func traffic(random *rand.Rand, prefix string) (events []ingest.Event) {
	for i := range 400 {
		person := fmt.Sprint(prefix, random.IntN(4))
		e := ingest.Event{Event: event.Event{User: person, Type: fmt.Sprint("t", random.IntN(5)), Time: 1.6e18 + event.Time(i)*1e9, ID: uint32(i + 1)}}
		switch device := fmt.Sprint(person, "/device", random.IntN(2)); random.IntN(40) {
		case 0:
			e.Anonymous = device
		case 1:
			e.User, e.Anonymous = person+"/account", person
		default:
			if random.IntN(2) == 0 {
				e.User, e.Anonymous = device, device
			}
		}
		if all := (event.Attributes{event.NewCategory("plan", fmt.Sprint("p", random.IntN(3))), event.NewAmount("price", float64(random.IntN(9999))/100)}); random.IntN(3) > 0 {
			all = all[random.IntN(2):]
			e.Attributes = &all
		}
		events = slices.Insert(events, len(events)-min(len(events), random.IntN(20)*(random.IntN(10)/9)), e)
		if random.IntN(10) == 0 {
			events = append(events, events[random.IntN(len(events))])
		}
	}
	return events
}

func TestFilesTheStreamAndTheTrainingLogGiveOneProfile(t *testing.T) {
	r := newRig(t)
	r.options.Limits.Events = 24
	r.options.Input = ingest.Options{Attributes: []ingest.Attribute{{Field: "plan"}}, Amount: "price"}
	r.start()
	sender, inFile := stream.NewSender(r.client, "events"), []byte(nil)
	for seed := range 12 {
		for _, e := range traffic(rand.New(rand.NewPCG(uint64(seed), 0)), fmt.Sprint("s", seed, "u")) {
			r.check(sender.Send(t.Context(), e))
			inFile = append(ingest.AppendRecord(inFile, e), '\n')
		}
	}
	r.check(sender.Flush(t.Context()))
	r.settle()
	files := func() *ingest.Files {
		return &ingest.Files{Paths: []string{"-"}, Stdin: strings.NewReader(string(inFile)), Limits: r.options.Limits, Options: r.options.Input}
	}
	users, want := offline.NewUsers(r.options.Limits, nil), map[string]string{}
	must(files().InTimeOrder(t.Context(), func(e ingest.Event, at ingest.Position) error {
		users.Add(e, at)
		return nil
	}))
	for user := range users.All() {
		want[user.ID] = spell(&user.History, users.Types)
		if found := r.find(user.ID); spell(&found.History, found.Types) != want[user.ID] {
			t.Fatalf("%s on the stream:\n%s\nin files:\n%s", user.ID, spell(&found.History, found.Types), want[user.ID])
		}
	}
	trained, _, err := files().Log(t.Context(), event.NewTypes())
	r.check(err)
	for name, log := range map[string]*event.Log{"train": trained, "the training log": &must(r.store.ReadLog(t.Context(), homes, r.options.Limits)).Log} {
		got := map[string]string{}
		for _, s := range log.Sequences {
			s.Context = 0
			for _, window := range s.Windows(r.options.Limits) {
				got[s.User] = spell(&window, log.Types)
			}
		}
		for _, user := range slices.Sorted(maps.Keys(want)) {
			if got[user] != want[user] || len(got) != len(want) {
				t.Fatalf("%s in %s, of %d users:\n%s\nin files, of %d:\n%s", user, name, len(got), got[user], len(want), want[user])
			}
		}
	}
}
