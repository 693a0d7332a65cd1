package markov

import (
	"math"
	"math/rand/v2"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/clock"
	"github.com/nextwhen/nextwhen/model"
)

const (
	// runningMemory is the number of recent transitions that Running learns from.
	runningMemory = 1 << 13
	// runningPause is the most transitions between two of its fits.
	runningPause = 4 * runningMemory
	// longestWait, in seconds, is past any horizon that a time.Duration can ask about.
	longestWait = 1e10
)

// Running is the baseline that answers before any model is trained. It refits
// itself on recent transitions, often at first and then seldom. It belongs to
// one goroutine.
type Running struct {
	types       *event.Types
	query       model.Query
	recent      []transition // a ring
	seen, refit int
	latest      *Model
	oracle      *model.Oracle
	unknown     *model.Prediction
}

type transition [2]event.Entry

// NewRunning returns a baseline for histories whose types are positions in the given table.
func NewRunning(types *event.Types, query model.Query) *Running {
	return &Running{types: types, query: query, unknown: model.Unknown(query)}
}

// Observe learns from a history that has just had an event appended.
func (r *Running) Observe(h *event.History) {
	if len(h.Entries) < 2 {
		return
	}
	newest := transition(h.Entries[len(h.Entries)-2:])
	if len(r.recent) < runningMemory {
		r.recent = append(r.recent, newest)
	} else {
		r.recent[r.seen%runningMemory] = newest
	}
	if r.seen++; r.seen >= r.refit {
		r.refit = r.seen + 1 + min(r.seen/4, runningPause)
		r.latest = r.fit()
		r.oracle = model.NewOracle(r.latest.unbounded(), r.types, r.query)
	}
}

// OfHistory fits a baseline to one history, or returns nil if that has no transition.
func OfHistory(h *event.History, types *event.Types) *Model {
	r := Running{types: types}
	for i := 1; i < len(h.Entries); i++ {
		r.recent = append(r.recent, transition(h.Entries[i-1:]))
	}
	if r.recent == nil {
		return nil
	}
	return r.fit().unbounded()
}

// unbounded returns a model that also gives waits past its longest gap. Among a few
// gaps the longest is often short of the 90th percentile, though chances go on past it.
func (m *Model) unbounded() *Model {
	open := *m
	open.p.Domain.Horizon = longestWait
	return &open
}

// Model returns the latest fit, or nil before any transition.
func (r *Running) Model() *Model { return r.latest }

// Predict answers as model.Oracle does. Before any transition, it names no next
// type and no wait.
func (r *Running) Predict(h *event.History, silence float64) *model.Prediction {
	if r.oracle == nil {
		return r.unknown
	}
	p, seen := r.oracle.Predict(h, silence), r.latest.Domain()
	if p.Overdue > seen.Horizon+seen.Tick/2 { // an alert needs more than an extrapolation
		p.Overdue = math.Inf(1)
	}
	return p
}

// Surprise answers as model.Oracle does, and gives nil before any transition.
func (r *Running) Surprise(h *event.History) *model.Surprise {
	if r.oracle == nil {
		return nil
	}
	return r.oracle.Surprise(h)
}

func (r *Running) fit() *Model {
	gaps := make([]float64, len(r.recent))
	for i, t := range r.recent {
		gaps[i] = t[1].Time.Since(t[0].Time)
	}
	data := &model.Data{Types: r.types, Tick: model.TickOf(gaps), Samples: make([]model.Sample, len(r.recent))}
	spread := rand.New(rand.NewPCG(0, 0))
	for i := range r.recent {
		t := &r.recent[i]
		gap := t[1].Time.Since(t[0].Time)
		data.Samples[i] = model.Sample{
			History: event.History{Entries: t[:1]}, Next: t[1].Type,
			Recorded: gap, Gap: gap + data.Tick*spread.Float64(), Weight: 1,
		}
	}
	return estimate(data, clock.Fit(data, bins))
}
