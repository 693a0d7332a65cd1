package trigger_test

import (
	"math"
	"math/rand/v2"
	"reflect"
	"testing"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/trigger"
)

// In funnel, a sets off b and b sets off c, each at a rate of 0.5·0.1·exp(−0.1·age), beside a base rate of 0.01.
const (
	half   = `"AAAAPw=="`
	funnel = `{"scale":{"slowest":0.1,"decays":1},"effects":[{},
		{"base":0.01,"causes":[{"row":0,"offspring":` + half + `,"delay":7}]},
		{"base":0.01,"causes":[{"row":1,"offspring":` + half + `,"delay":7}]},{}]}`
)

var (
	funnelTypes  = event.NewTypes("a", "b", "c", "unknown")
	funnelDomain = &model.Domain{Vocabulary: model.NewVocabulary([]string{"a", "b", "c"}, 0)}
)

// at returns entries from pairs of a type and a second.
func at(pairs ...int) (entries []event.Entry) {
	for i := 0; i < len(pairs); i += 2 {
		entries = append(entries, event.Entry{Type: event.Type(pairs[i]), Time: event.Time(pairs[i+1]) * 1e9})
	}
	return entries
}

func funnelTracer(t *testing.T) *trigger.Tracer {
	t.Helper()
	set, err := trigger.Decode([]byte(funnel), funnelDomain)
	if err != nil {
		t.Fatal(err)
	}
	return set.NewTracer(funnelTypes)
}

func TestCauseNamesTheParentItsChanceAndTheRoot(t *testing.T) {
	tracer, h := funnelTracer(t), event.History{Entries: at(1, 0, 0, 5, 3, 6, 1, 8, 0, 9, 2, 10)}
	got, near, far := tracer.Cause(&h), 0.05*math.Exp(-0.2), 0.05*math.Exp(-1)
	want := model.Cause{Parent: model.Earlier{Type: "b", Time: 8e9, Back: 2}, Root: model.Earlier{Type: "a", Time: 5e9, Back: 4}, Depth: 2, P: got.P}
	if *got != want || math.Abs(got.P-near/(near+far+0.01)) > 1e-5 {
		t.Errorf("got %+v", got)
	}
	if allocations := testing.AllocsPerRun(10, func() { tracer.Cause(&h) }); allocations > 0 {
		t.Errorf("it allocates %v times", allocations)
	}
	for name, entries := range map[string][]event.Entry{
		"a first event": at(1, 0), "no trigger": at(1, 0, 0, 1), "too long after": at(0, 0, 1, 17), "a type that is new": at(0, 0, 3, 1),
	} {
		if got := tracer.Cause(&event.History{Entries: entries}); got != nil {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestIncidentsReachPastTheHistory(t *testing.T) {
	s := event.Sequence{History: event.History{Entries: at(0, 0, 1, 1, 2, 2, 2, 100, 0, 200, 3, 201, 1, 202)}}
	for events, want := range map[int][][]int{2: {{0, 1, 2}, {3}, {4}, {5}, {6}}, 3: {{0, 1, 2}, {3}, {4, 6}, {5}}} {
		if got := trigger.Incidents(funnelTracer(t).Links(&s, event.Limits{Events: events}, 0)); !reflect.DeepEqual(got, want) {
			t.Errorf("with histories of %d, got %v", events, got)
		}
	}
}

// likeliestParent is the guess of the true process, which knows the user's own rates.
func (w *world) likeliestParent(births []*birth, rates []float64) (parent *birth) {
	last := births[len(births)-1]
	best := rates[last.kind]
	for _, l := range w.links {
		for i := len(births) - 2; i >= 0 && l.effect == last.kind; i-- {
			if b := births[i]; b.kind == l.cause {
				if rate := l.offspring / l.delay * math.Exp((b.at-last.at)/l.delay); rate > best {
					parent, best = b, rate
				}
				break
			}
		}
	}
	return parent
}

var branching = map[string]world{
	"sparse":                 {days: 30, arrivals: 30, links: randomLinks(12, 0.3)},
	"crowded":                {days: 0.4, arrivals: 120, links: randomLinks(12, 0.3)},
	"crowded, with repeats":  {days: 0.2, arrivals: 30, links: append(randomLinks(12, 0.2), repeats(12, 0.3, 100)...)},
	"crowded, unlike habits": {days: 0.2, arrivals: 30, habits: 1, links: randomLinks(12, 0.3)},
}

// pointsBehind returns by how many points of accuracy the parents that are named in new users trail those of the
// true process: over all events, for which naming none can be right, and over those that have a parent.
func pointsBehind(tb testing.TB, w world, seed uint64) (ofAll, ofChildren float64) {
	w.types, w.users = 12, 18_000/int(w.arrivals)
	tracer, rng := fit(tb, w.job(seed)).NewTracer(w.table()), rand.New(rand.NewPCG(seed, 0))
	var events, children float64
	for range w.users / 3 {
		births, rates := w.life(rng)
		for i, link := range tracer.Links(&event.Sequence{History: event.History{Entries: entriesOf(births)}}, event.DefaultLimits(), 0) {
			parent, behind := births[i].parent, 0.0
			if w.likeliestParent(births[:i+1], rates) == parent {
				behind += 100
			}
			if link.Parent < 0 && parent == nil || link.Parent >= 0 && births[link.Parent] == parent {
				behind -= 100
			}
			if ofAll, events = ofAll+behind, events+1; parent != nil {
				ofChildren, children = ofChildren+behind, children+1
			}
		}
	}
	return ofAll / events, ofChildren / children
}

func TestParentsAreNamedNearlyAsOftenAsByTheTrueProcess(t *testing.T) {
	for name, w := range branching {
		if ofAll, ofChildren := pointsBehind(t, w, 11); max(ofAll, ofChildren) > 3 {
			t.Errorf("%s: %.1f points behind over all events, and %.1f over those with a parent", name, ofAll, ofChildren)
		}
	}
}
