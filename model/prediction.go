package model

import "math"

// Query says what a prediction holds.
type Query struct {
	// Top is the number of likeliest next types.
	Top int
	// Within lists the horizons, in seconds, to give the chance of any event by.
	Within []float64
	// Watch lists the types to give the chance of.
	Watch []Watch
	// Overdue, unless it is 0, is the quantile of the wait past which a user is overdue.
	Overdue float64
	// Surprise asks records to say how unlikely their own event was.
	Surprise bool
	// Causes asks records to say which earlier event set off their own.
	Causes bool
}

// DefaultQuery asks for five types, and horizons of five minutes, an hour and a day.
func DefaultQuery() Query { return Query{Top: 5, Within: []float64{300, 3600, 86400}} }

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
	// Overdue is the query's quantile of the gap, in seconds since the newest event whatever
	// the silence, rounded up to the end of its tick. It is +Inf if unasked, or beyond what the data can tell.
	Overdue float64
}

// Unknown returns the prediction of no model at all: it names no next type, wait or chance.
func Unknown(query Query) *Prediction {
	never := math.Inf(1)
	p := &Prediction{Wait: Wait{P10: never, P50: never, P90: never}, Overdue: never}
	for _, w := range query.Watch {
		p.Watched = append(p.Watched, Watched{Watch: w, P: math.NaN()})
	}
	return p
}

// Candidate is a type that may come next.
type Candidate struct {
	Type      string
	Row       int
	P         float64
	Intensity float64
}

// Wait holds quantiles of the seconds until the next event, rounded down to the
// tick. A quantile beyond what the data can tell, and beyond all the query's horizons, is +Inf.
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
