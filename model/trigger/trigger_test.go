package trigger_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/sim"
	"github.com/nextwhen/nextwhen/model/trigger"
)

func falseTriggers(all map[pair]trigger.Trigger, links []link) (count int) {
	for p := range all {
		if p.cause != p.effect && !slices.ContainsFunc(links, func(l link) bool { return p == pair{l.cause, l.effect} }) {
			count++
		}
	}
	return count
}

// independent holds worlds in which no type sets off another.
var independent = map[string]world{
	"unlike habits":             {users: 600, arrivals: 60, habits: 1.5},
	"tribes of short histories": {users: 5000, arrivals: 6, habits: 1, tribes: true},
	"a daily rhythm":            {users: 600, arrivals: 60, habits: 1.5, rhythm: true},
	"each type's own hours":     {users: 600, arrivals: 60, habits: 1, rhythmByType: true},
	"sessions":                  {users: 600, arrivals: 10, habits: 1.5, session: 6},
	"sessions, rhythm and stay": {users: 1000, arrivals: 10, habits: 1.5, session: 6, rhythm: true, stay: 5, tribes: true},
	"sessions of a few users":   {users: 20, arrivals: 300, habits: 1.5, session: 5, rhythm: true},
	"sessions beside servers":   {users: 600, arrivals: 10, habits: 1, session: 8, servers: 4},
	"sessions and repeats":      {users: 600, arrivals: 6, habits: 1.5, session: 5, rhythm: true, links: repeats(12, 0.5, 60)},
	"days, sorted by type":      {users: 600, arrivals: 60, habits: 1, tick: day},
}

// falseShare returns the share of an independent world's pairs that are called triggers.
func falseShare(tb testing.TB, w world, seed uint64) float64 {
	w.types, w.days = 12, 30
	return float64(falseTriggers(found(fit(tb, w.job(seed)), w.types), nil)) / (12 * 11)
}

func TestIndependentTypesHaveFewTriggers(t *testing.T) {
	for name, w := range independent {
		if share := falseShare(t, w, 11); share > 1.0/25 {
			t.Errorf("%s: %.3f of the pairs are called triggers", name, share)
		}
	}
}

func TestTriggersAreFoundWithTheirOffspringAndDelay(t *testing.T) {
	for name, w := range map[string]world{
		"like users":      {users: 1000, arrivals: 40},
		"unlike habits":   {users: 1000, arrivals: 40, habits: 1.5},
		"short histories": {users: 15000, arrivals: 2, habits: 1},
	} {
		w.types, w.days, w.links = 12, 30, randomLinks(12, 0.2)
		all := found(fit(t, w.job(11)), w.types)
		for _, l := range w.links {
			got, median := all[pair{l.cause, l.effect}], l.delay*math.Ln2
			if math.Abs(got.Offspring/l.offspring-1) > 0.2 || math.Abs(got.Delay/median-1) > 0.35 {
				t.Errorf("%s: %+v came out as %+v", name, l, got)
			}
		}
		if count := falseTriggers(all, w.links); 25*count > 132-len(w.links) {
			t.Errorf("%s: %d false triggers", name, count)
		}
	}
}

func TestTriggersAreToldFromSessions(t *testing.T) {
	w := world{types: 12, users: 1000, days: 30, arrivals: 7, session: 6, habits: 1, rhythm: true, links: randomLinks(12, 0.2)}
	all := found(fit(t, w.job(11)), w.types)
	missed := slices.DeleteFunc(slices.Clone(w.links), func(l link) bool { return all[pair{l.cause, l.effect}].Offspring > 0 })
	if count := falseTriggers(all, w.links); len(missed) > 2 || count > 4 {
		t.Errorf("%d false triggers, and these were missed: %+v", count, missed)
	}
}

func TestSmallGraphs(t *testing.T) {
	for name, w := range map[string]world{
		"one type":            {types: 1, links: repeats(1, 0.5, 30)},
		"two that repeat":     {types: 2, links: append(repeats(2, 0.5, 30), link{cause: 0, effect: 1, offspring: 0.3, delay: 30})},
		"no step is skipped":  {types: 3, links: []link{{cause: 0, effect: 1, offspring: 0.9, delay: 10}, {cause: 1, effect: 2, offspring: 0.9, delay: 10}}},
		"a pair, both ways":   {types: 8, links: []link{{cause: 0, effect: 1, offspring: 0.5, delay: 30}, {cause: 1, effect: 0, offspring: 0.5, delay: 30}}},
		"a fixed time-out":    {types: 3, links: []link{{cause: 0, effect: 1, offspring: 0.5, delay: 1800, fixed: true}}},
		"a delay of two days": {types: 3, links: []link{{cause: 0, effect: 1, offspring: 0.8, delay: 2 * day}}},
	} {
		w.users, w.days, w.arrivals = 500, 300, 20
		all := found(fit(t, w.job(11)), w.types)
		for _, l := range w.links {
			got, median := all[pair{l.cause, l.effect}], l.delay*math.Ln2
			if l.fixed {
				median = l.delay
			}
			if math.Abs(got.Offspring/l.offspring-1) > 0.15 || math.Abs(got.Delay/median-1) > 0.2 {
				t.Errorf("%s: %+v came out as %+v", name, l, got)
			}
			delete(all, pair{l.cause, l.effect})
		}
		for _, extra := range all {
			if extra.Offspring > 0.03 && extra.Cause != extra.Effect {
				t.Errorf("%s: %+v is false", name, extra)
			}
		}
	}
}

func TestAThousandTypes(t *testing.T) {
	w := world{types: 1000, users: 2000, days: 30, arrivals: 30, links: randomLinks(1000, 0.2)}
	all := found(fit(t, w.job(11)), w.types)
	if count := falseTriggers(all, w.links); len(all)-count < 1900 || count > 100 {
		t.Errorf("%d triggers were found of 2000, and %d false ones", len(all)-count, count)
	}
}

func TestAQuickFitOfASampleKeepsTheOffspring(t *testing.T) {
	w := world{types: 4, users: 3000, days: 30, arrivals: 40, links: []link{{cause: 0, effect: 1, offspring: 0.6, delay: 10}}}
	job := w.job(11)
	set, err := trigger.Fit(t.Context(), job, domainOf(job), trigger.Options{Quick: true})
	if err != nil {
		t.Fatal(err)
	}
	if got := found(set, w.types)[pair{0, 1}]; math.Abs(got.Offspring-0.6) > 0.05 {
		t.Errorf("got %+v", got)
	}
}

func encoded(tb testing.TB, set *trigger.Set) []byte {
	tb.Helper()
	data, err := json.Marshal(set)
	if err != nil {
		tb.Fatal(err)
	}
	return data
}

func TestWorkersAndSlicesDoNotChangeTheTriggers(t *testing.T) {
	w := world{types: 6, users: 1, days: 30, arrivals: 500, links: []link{{cause: 0, effect: 1, offspring: 0.7, delay: 600}}}
	job := w.job(11)
	whole := fit(t, job)
	samples := job.Lower.Samples
	job.Lower, job.Upper, job.Workers = job.Lower.With(nil), job.Upper.With(nil), 3
	for i, s := range samples {
		if part := job.Lower; i/20%5 < 4 {
			part.Samples = append(part.Samples, s)
		} else {
			job.Upper.Samples = append(job.Upper.Samples, s)
		}
	}
	dealt := fit(t, job)
	// They may differ a little, since the decays are chosen from the lower slice.
	if got, want := found(dealt, w.types)[pair{0, 1}], found(whole, w.types)[pair{0, 1}]; want.Offspring < 0.5 || math.Abs(got.Offspring-want.Offspring) > 0.02 {
		t.Errorf("dealt by blocks of time, %+v became %+v", want, got)
	}
	if job.Workers = 1; !bytes.Equal(encoded(t, dealt), encoded(t, fit(t, job))) {
		t.Error("the triggers depend on the workers")
	}
}

func TestFitStopsWithItsContext(t *testing.T) {
	job := sim.Job(sim.Shop(), sim.Options{Users: 20, Events: 20})
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := trigger.Fit(ctx, job, domainOf(job), trigger.Options{}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

// Gaps from none to years, tiny histories and forgetting all give triggers that can be stored and traced.
func TestAnyLogGivesSoundTriggers(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		rng, types := rand.New(rand.NewPCG(rapid.Uint64().Draw(r, "seed"), 0)), rapid.IntRange(1, 5).Draw(r, "types")
		gaps := rapid.SliceOfN(rapid.SampledFrom([]float64{0, 1, 1e3, 1e9, 60e9, 1e14, 1e16}), 1, 3).Draw(r, "gaps")
		log := &event.Log{Types: (&world{types: types}).table(), Undated: rapid.Bool().Draw(r, "undated")}
		for user := range rapid.IntRange(1, 30).Draw(r, "users") {
			s, at := event.Sequence{User: name(user)}, event.Time(0)
			for i := range 2 + rng.IntN(60) {
				at += event.Time(gaps[i%len(gaps)] * float64(1+rng.IntN(2)))
				s.Entries = append(s.Entries, event.Entry{Time: at, Type: event.Type((i + rng.IntN(10)/9) % types)})
			}
			log.Sequences = append(log.Sequences, s)
		}
		o := model.Observation{Limits: event.DefaultLimits(), Tick: rapid.SampledFrom([]float64{1e-9, 1, day}).Draw(r, "tick")}
		if o.Limits.Events = rapid.SampledFrom([]int{1, 3, 64}).Draw(r, "events"); rapid.Bool().Draw(r, "censored") {
			end, _ := log.End()
			o.Until = &end
		}
		job := sim.Split(model.NewData(log, o), 1)
		set, err := trigger.Decode(encoded(t, fit(t, job)), domainOf(job))
		if err != nil {
			r.Fatal(err)
		}
		for at, link := range set.NewTracer(log.Types).Links(&log.Sequences[0], o.Limits, 0) {
			if link.Parent >= at || link.Root > at || link.Parent >= 0 && !(link.Chance > 0 && link.Chance <= 1) {
				r.Fatalf("event %d has %+v", at, link)
			}
		}
	})
}

func TestDecodeRefusesTriggersThatDoNotFit(t *testing.T) {
	for old, broken := range map[string]string{
		`"decays":1`: `"decays":2`, `"slowest":0.1`: `"slowest":0`, `"scale"`: `"absent"`, `"row":0`: `"row":3`, `"row":1`: `"row":-1`,
		`,{}]`: `]`, `"base":0.01`: `"base":-1`, `"delay":7`: `"delay":-7`, half: `"AAAAvw=="`,
	} {
		if _, err := trigger.Decode([]byte(strings.Replace(funnel, old, broken, 1)), funnelDomain); err == nil {
			t.Errorf("%s was accepted", broken)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte(funnel))
	f.Fuzz(func(t *testing.T, data []byte) {
		set, err := trigger.Decode(data, funnelDomain)
		if err != nil {
			return
		}
		if _, chance := set.NewTracer(funnelTypes).Parent(at(0, 0, 1, 1, 2, 2)); !(chance > 0 && chance <= 1) {
			t.Errorf("the chance is %v", chance)
		}
	})
}
