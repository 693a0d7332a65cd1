package model

import (
	"math"
	"slices"
)

// Query says what a prediction holds.
type Query struct {
	// Top is the number of likeliest next types.
	Top int
	// Within lists the horizons, in seconds, to give the chance of any event by.
	Within []float64
	// Longer lets a model of slow events add longer horizons, after those of Within.
	Longer bool
	// Watch lists the types to give the chance, count and amount of.
	Watch     []Watch
	Deadlines []Deadline
	// End lists the types, or patterns, that end a case.
	End []string
	// Overdue, unless it is 0, is the quantile of the wait past which a user is overdue.
	Overdue float64
	// Odd, unless it is 0, is the budget of false alerts a day for odd behaviour.
	Odd float64
	// Surprise asks records to say how unlikely their own event was.
	Surprise bool
	// Causes asks records to say which earlier event set off their own.
	Causes bool
}

// DefaultQuery asks for five types, and horizons of five minutes, an hour and a day, and longer ones if events are slow.
func DefaultQuery() Query { return Query{Top: 5, Within: []float64{300, 3600, 86400}, Longer: true} }

// Watched returns what a model must be trained to watch, to answer the query's watches and deadlines.
func (q *Query) Watched() []Watch {
	watches := slices.Clone(q.Watch)
	for _, d := range q.Deadlines {
		watches = append(watches, Watch(d))
	}
	return watches
}

// furthest returns the longest time ahead, in seconds, that the query asks a chance for, or −Inf.
func (q *Query) furthest() float64 {
	seconds := math.Inf(-1)
	for _, within := range q.Within {
		seconds = max(seconds, within)
	}
	for _, w := range q.Watch {
		seconds = max(seconds, w.Seconds)
	}
	return seconds
}

// Prediction says what happens next and when, counted from the moment asked about.
type Prediction struct {
	// Intensity is the rate of any event, per second.
	Intensity float64
	// Next holds the likeliest types, best first, given that an event comes.
	Next []Candidate
	Wait Wait
	// Within holds the chance of any event by each of the query's horizons.
	Within []Chance
	// Watched answers each of the query's watches.
	Watched []Watched
	// Deadlines answers each of the query's.
	Deadlines []Due
	// Ended marks a case that has had a type that ends it. It has no Next, and is never overdue.
	Ended bool
	// Overdue is the query's quantile of the gap, in seconds since the newest event whatever
	// the silence, rounded up to the end of its tick. It is +Inf if unasked, or beyond what the data can tell.
	Overdue float64
}

// Unknown returns the prediction of no model at all: it names no next type, wait or chance.
func Unknown(query Query) *Prediction {
	p := &Prediction{Wait: unknownWait(), Overdue: math.Inf(1)}
	for _, w := range query.Watch {
		p.Watched = append(p.Watched, unanswered(w))
	}
	for _, d := range query.Deadlines {
		p.Deadlines = append(p.Deadlines, Due{Deadline: d, Miss: math.NaN(), Left: math.NaN(), AtRisk: math.Inf(1)})
	}
	return p
}

func unknownWait() Wait { return Wait{P10: math.Inf(1), P50: math.Inf(1), P90: math.Inf(1)} }

// Clone returns a copy that outlives the oracle's next answer.
func (p *Prediction) Clone() *Prediction {
	c := *p
	c.Next, c.Within, c.Watched, c.Deadlines = slices.Clone(p.Next), slices.Clone(p.Within), slices.Clone(p.Watched), slices.Clone(p.Deadlines)
	return &c
}

// Candidate is a type that may come next.
type Candidate struct {
	Type      string
	Row       int
	P         float64
	Intensity float64
}

// Wait holds quantiles of the seconds until an event. A
// quantile beyond what the data can tell, and beyond all the query's horizons, is +Inf.
type Wait struct{ P10, P50, P90 float64 }

// Chance is the probability of any event within some seconds.
type Chance struct{ Seconds, P float64 }

// Wait turns a gap since the last event into the wait that is reported after
// some silence: rounded down to the tick, and +Inf past the horizon.
func (d *Domain) Wait(gap, silence float64) float64 {
	if gap > d.Horizon {
		return math.Inf(1)
	}
	return max(0, d.Floor(gap)-silence)
}

// reaching returns the domain with a horizon at least some seconds after a silence.
// Chances are extrapolated that far, so an unknown wait short of it would contradict them.
func (d *Domain) reaching(silence, seconds float64) Domain {
	wider := *d
	wider.Horizon = max(d.Horizon, d.Until(silence, seconds))
	return wider
}

// Until returns the gap at which a horizon ends, after some silence. An event
// recorded at the horizon itself lies in the tick that starts there.
func (d *Domain) Until(silence, seconds float64) float64 { return d.Floor(silence+seconds) + d.Tick }

// Floor rounds a gap down to the tick, as it would be recorded.
func (d *Domain) Floor(gap float64) float64 {
	if d.Tick == 0 {
		return gap
	}
	const slack = 1e-9 // 0.3/0.1 is just under 3
	return math.Floor(gap/d.Tick+slack) * d.Tick
}
