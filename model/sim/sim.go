// Package sim draws events from point processes whose graph and intensities are
// known, to test models against the truth. The same seed gives the same events.
package sim

import (
	"container/heap"
	"fmt"
	"iter"
	"math"
	"math/rand/v2"
	"time"

	"github.com/nextwhen/nextwhen/event"
)

// Process is the law of one user's events.
type Process interface {
	// Types returns the table that the process's histories refer to.
	Types() *event.Types
	// Graph returns the true edges, self-edges included.
	Graph() []Edge
	// Intensities overwrites dst with each type's rate per second at a time that
	// is not before the history's last event.
	Intensities(dst []float64, h *event.History, at event.Time) []float64

	// next draws the first event from a time on, if one ever comes.
	next(rng *rand.Rand, h *event.History, from event.Time) (event.Entry, bool)
	// remember adds an event to a history, and drops what no longer matters.
	remember(h *event.History, e event.Entry)
}

// Edge says that one type's events change another's intensity.
type Edge struct {
	Cause, Effect string
	Inhibits      bool
}

// leaverEvents is the mean number of events of a user who leaves.
const leaverEvents = 10

// Options say whom to simulate and for how long. With neither Events nor
// Duration, the simulation has no end.
type Options struct {
	Users int
	// Events, if not 0, is the most events of one user.
	Events int
	// Duration, if not 0, is the time from Start after which nothing is observed.
	Duration time.Duration
	// Start is when the simulation begins. If it is 0, times are undated.
	Start event.Time
	// Arrivals is the time from Start over which users arrive, uniformly.
	Arrivals time.Duration
	// Leavers is the share of users who leave for good: after each of their
	// events, with chance 1/10.
	Leavers float64
	// Change, if not nil, takes over ChangeAt after Start. It must have the same types.
	Change   Process
	ChangeAt time.Duration
	// Tick, if not 0, is the resolution that times are rounded down to.
	Tick time.Duration
	Seed uint64
}

// Event is a simulated event.
type Event struct {
	event.Event
	by *user
}

// Intensities overwrites dst with each type's true rate just before the event.
// It must be called before the next event is drawn.
func (e Event) Intensities(dst []float64) []float64 {
	return e.by.process.Intensities(dst, &e.by.history, e.by.pending.Time)
}

// Events yields every user's events in time order, drawing them as they are asked for.
func Events(p Process, o Options) iter.Seq[Event] {
	return func(yield func(Event) bool) {
		var waiting queue
		for id := range o.Users {
			if u := o.arrive(p, id); u != nil {
				waiting = append(waiting, u)
			}
		}
		heap.Init(&waiting)
		for len(waiting) > 0 {
			u := waiting[0]
			at := u.pending.Time - (u.pending.Time-o.Start)%event.Time(max(1, o.Tick))
			e := event.Event{User: u.name, Type: p.Types().Name(u.pending.Type), Time: at, Undated: o.Start == 0, Attributes: u.pending.Attributes}
			if !yield(Event{e, u}) {
				return
			}
			u.process.remember(&u.history, u.pending)
			u.events++
			leaves := u.leaver && u.rng.IntN(leaverEvents) == 0
			if leaves || u.events == o.Events || !o.draw(u, u.pending.Time) {
				heap.Pop(&waiting)
			} else {
				heap.Fix(&waiting, 0)
			}
		}
	}
}

// Log gathers a simulation that ends. Its table starts with the process's types, in order.
func Log(p Process, o Options) *event.Log {
	builder := event.NewLogBuilder(event.NewTypes(p.Types().Names()...))
	for e := range Events(p, o) {
		builder.Add(e.Event)
	}
	return builder.Log()
}

type user struct {
	name    string
	rng     *rand.Rand
	process Process
	history event.History
	pending event.Entry
	events  int
	leaver  bool
}

// arrive returns a user whose first event is pending, or nil if none comes.
func (o *Options) arrive(p Process, id int) *user {
	rng := newRand(o.Seed, uint64(id))
	u := &user{name: fmt.Sprint("u", id+1), rng: rng, process: p, leaver: rng.Float64() < o.Leavers}
	if !o.draw(u, o.Start+event.Time(rng.Float64()*float64(o.Arrivals))) {
		return nil
	}
	return u
}

// draw finds the user's next event, and reports whether it is observed.
func (o *Options) draw(u *user, from event.Time) (ok bool) {
	u.pending, ok = u.process.next(u.rng, &u.history, from)
	change := o.Start + event.Time(o.ChangeAt)
	if o.Change != nil && u.process != o.Change && (!ok || u.pending.Time >= change) {
		u.process = o.Change
		return o.draw(u, max(from, change))
	}
	return ok && (o.Duration == 0 || u.pending.Time-o.Start < event.Time(o.Duration))
}

// newRand scrambles its seeds, since PCG streams from neighbouring seeds are related.
func newRand(seed, stream uint64) *rand.Rand {
	mixer := rand.NewPCG(seed, stream)
	return rand.New(rand.NewPCG(mixer.Uint64(), mixer.Uint64()))
}

// after returns the time some seconds after t, and false if no Time is that late.
func after(t event.Time, seconds float64) (event.Time, bool) {
	if !(seconds < 0.999*math.MaxInt64/1e9-max(0, t.Seconds())) {
		return 0, false
	}
	return t + event.Time(math.Round(seconds*1e9)), true
}

// queue is a heap of users by the time of their pending events.
type queue []*user

func (q queue) Len() int           { return len(q) }
func (q queue) Less(i, j int) bool { return q[i].pending.Time < q[j].pending.Time }
func (q queue) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(u any)        { *q = append(*q, u.(*user)) }

func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}
