package trigger_test

import (
	"cmp"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/sim"
	"github.com/nextwhen/nextwhen/model/trigger"
)

const (
	day = 86400.0
	// newYear is a midnight.
	newYear = event.Time(1798761600e9)
)

// world is a branching process in which every event's parent is known.
type world struct {
	types, users int
	// arrivals is a typical user's spontaneous events, or sessions, in the days observed.
	arrivals, days float64
	// habits is the standard deviation of the logarithm of a user's rate, and of their liking for each type.
	habits float64
	// tribes makes each user like either the even types or the odd ones ten times better.
	tribes bool
	// session, if not 0, is the mean number of events that an arrival brings, some 20 seconds apart.
	session float64
	// servers is the number of leading types that come on their own, outside sessions.
	servers int
	// rhythm confines most arrivals to a few hours of the day: the user's own, or else the type's own.
	rhythm, rhythmByType bool
	// stay, if not 0, is the days for which a user is there.
	stay  float64
	links []link
	// tick, if not 0, rounds times down. Ties are then written in order of type.
	tick float64
}

// link brings a Poisson number of effects, after exponential delays; or at most one, after a fixed delay.
type link struct {
	cause, effect    int
	offspring, delay float64
	fixed            bool
}

type birth struct {
	at     float64
	kind   int
	parent *birth
}

func name(kind int) string { return fmt.Sprintf("t%04d", kind) }

func poisson(rng *rand.Rand, mean float64) (count int) {
	for mean -= rng.ExpFloat64(); mean > 0; mean -= rng.ExpFloat64() {
		count++
	}
	return count
}

// life returns one user's events in time order, and their spontaneous rate of each type per second.
func (w *world) life(rng *rand.Rand) (births []*birth, rates []float64) {
	pace, tribe, hour := math.Exp(w.habits*(rng.NormFloat64()-w.habits/2)), rng.IntN(2), 14+3*rng.NormFloat64()
	rates = make([]float64, w.types)
	running, total := make([]float64, w.types), 0.0
	for kind := range rates {
		if rates[kind] = math.Exp(w.habits*rng.NormFloat64()) / float64(2+kind%5); w.tribes && kind%2 == tribe {
			rates[kind] *= 10
		}
		total += rates[kind]
		running[kind] = total
	}
	draw := func() int {
		kind, _ := slices.BinarySearch(running, total*rng.Float64())
		return kind
	}
	stay := cmp.Or(w.stay, w.days)
	from := (w.days - stay) * rng.Float64()
	moment := func(kind int) float64 {
		at := from + stay*rng.Float64()
		if w.rhythmByType {
			hour = float64(8 + 5*(kind%3))
		}
		if (w.rhythm || w.rhythmByType) && rng.Float64() < 0.9 {
			at = math.Floor(at) + math.Mod(48+hour+1.5*rng.NormFloat64(), 24)/24
		}
		return at * day
	}
	for range poisson(rng, pace*w.arrivals) {
		kind := draw()
		for at := moment(kind); ; at, kind = at+20*math.Exp(rng.NormFloat64()), draw() {
			if kind < w.servers {
				births = append(births, &birth{at: moment(kind), kind: kind})
			} else {
				births = append(births, &birth{at: at, kind: kind})
			}
			if rng.Float64()*w.session < 1 {
				break
			}
		}
	}
	for i := 0; i < len(births); i++ {
		first, _ := slices.BinarySearchFunc(w.links, births[i].kind, func(l link, kind int) int { return l.cause - kind })
		for _, l := range w.links[first:] {
			if l.cause != births[i].kind {
				break
			}
			if l.fixed {
				if rng.Float64() < l.offspring {
					births = append(births, &birth{births[i].at + l.delay, l.effect, births[i]})
				}
				continue
			}
			for range poisson(rng, l.offspring) {
				births = append(births, &birth{births[i].at + l.delay*rng.ExpFloat64(), l.effect, births[i]})
			}
		}
	}
	births = slices.DeleteFunc(births, func(b *birth) bool { return b.at >= w.days*day })
	for _, b := range births {
		if w.tick > 0 {
			b.at = math.Floor(b.at/w.tick) * w.tick
		}
	}
	slices.SortFunc(births, func(a, b *birth) int { return cmp.Or(cmp.Compare(a.at, b.at), a.kind-b.kind) })
	for kind := range rates {
		rates[kind] *= pace * w.arrivals / total / (w.days * day)
	}
	return births, rates
}

func (w *world) table() *event.Types {
	types := event.NewTypes()
	for kind := range w.types {
		types.Intern(name(kind))
	}
	return types
}

func entriesOf(births []*birth) (entries []event.Entry) {
	for _, b := range births {
		entries = append(entries, event.Entry{Time: newYear + event.Time(b.at*1e9), Type: event.Type(b.kind)})
	}
	return entries
}

func (w *world) job(seed uint64) model.Job {
	slices.SortStableFunc(w.links, func(a, b link) int { return a.cause - b.cause })
	rng, log := rand.New(rand.NewPCG(seed, 1)), &event.Log{Types: w.table()}
	for user := range w.users {
		births, _ := w.life(rng)
		log.Sequences = append(log.Sequences, event.Sequence{User: fmt.Sprint(user), History: event.History{Entries: entriesOf(births)}})
	}
	until := newYear + event.Time(w.days*day*1e9)
	return sim.Split(model.NewData(log, model.Observation{Limits: event.DefaultLimits(), Tick: w.tick, Until: &until}), seed)
}

// fit gives each type of the job's table the row of its position.
func fit(tb testing.TB, job model.Job) *trigger.Set {
	tb.Helper()
	set, err := trigger.Fit(tb.Context(), job, domainOf(job), trigger.Options{})
	if err != nil {
		tb.Fatal(err)
	}
	return set
}

func domainOf(job model.Job) *model.Domain {
	return &model.Domain{Vocabulary: model.NewVocabulary(job.Lower.Types.Names(), 0), Tick: job.Lower.Tick}
}

type pair struct{ cause, effect int }

func found(set *trigger.Set, types int) map[pair]trigger.Trigger {
	all := map[pair]trigger.Trigger{}
	for effect := range types {
		for _, t := range set.Into(effect) {
			all[pair{t.Cause, t.Effect}] = t
		}
	}
	return all
}

// randomLinks gives each type two effects among the others, with delays from seconds to an hour.
func randomLinks(types int, offspring float64) (links []link) {
	rng := rand.New(rand.NewPCG(7, 7))
	for cause := range types {
		for _, step := range rng.Perm(types - 1)[:2] {
			links = append(links, link{cause: cause, effect: (cause + 1 + step) % types, offspring: offspring * (0.5 + rng.Float64()), delay: 3 * math.Pow(1000, rng.Float64())})
		}
	}
	return links
}

func repeats(types int, offspring, delay float64) (links []link) {
	for kind := range types {
		links = append(links, link{cause: kind, effect: kind, offspring: offspring, delay: delay})
	}
	return links
}
