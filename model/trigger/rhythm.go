package trigger

import (
	"math"

	"github.com/nextwhen/nextwhen/event"
)

const hoursPerDay = 24

// rhythm holds an effect's events in each hour of the day, over their mean. It is nil for undated times.
type rhythm struct {
	hours [hoursPerDay]float64
	// one is what a single event adds to its hour.
	one float64
}

// hour returns a time on a chain, in hours since the midnight before its origin.
func (d *design) hour(origin event.Time, at float64) float64 {
	const hour, day = event.Time(3600e9), event.Time(hoursPerDay * 3600e9)
	return float64((origin%day+day)%day)/float64(hour) + at/d.scale.Slowest/3600
}

func (d *design) rhythmOf(strata []stratum) *rhythm {
	if d.undated {
		return nil
	}
	r, events := &rhythm{}, 0.0
	for _, st := range strata {
		for _, at := range st.outcomes {
			r.hours[int(d.hour(st.origin, st.events[at].at))%hoursPerDay]++
			events++
		}
	}
	r.one = hoursPerDay / events
	for h := range r.hours {
		r.hours[h] *= r.one
	}
	return r
}

// at returns the rhythm at an event, which is left out so that it cannot explain itself.
func (r *rhythm) at(hour float64) float32 {
	if r == nil {
		return 0
	}
	return float32(r.hours[int(hour)%hoursPerDay] - r.one)
}

// integral returns the rhythm's mean between two hours, times a span.
func (r *rhythm) integral(from, until, span float64) float32 {
	if r == nil {
		return 0
	}
	days := math.Floor((until - from) / hoursPerDay)
	area := days * hoursPerDay
	for at := from + area; at < until; at = math.Floor(at + 1) {
		area += r.hours[int(at)%hoursPerDay] * (min(until, math.Floor(at+1)) - at)
	}
	if until == from {
		return float32(span * r.hours[int(from)%hoursPerDay])
	}
	return float32(span * area / (until - from))
}
