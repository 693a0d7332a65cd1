// Package clock rescales time so that the gaps of all users, pooled, are
// exponential with rate 1. On that clock, gaps from milliseconds to months need
// no other scaling, and a hazard that is constant in a few bins fits them all.
package clock

import (
	"errors"
	"math"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
)

// Clock is z(gap), the cumulative hazard of pooled gaps: linear between knots,
// and logarithmic past the last.
type Clock struct {
	// Gaps and Z are the knots. Both start at 0 and rise.
	Gaps []float64 `json:"gaps"`
	Z    []float64 `json:"z"`
	// Power gives the hazard past the last knot, Power/gap.
	Power float64 `json:"power"`
	// Bins start at 0.
	Bins Edges `json:"bins"`
	// Cycle, if not nil, turns gaps into busy time first.
	Cycle *Cycle `json:"cycle,omitempty"`
}

// Validate checks a clock that was read from a file.
func (c *Clock) Validate() error {
	if c == nil || len(c.Gaps) < 2 || len(c.Z) != len(c.Gaps) || !model.InRange(c.Power) ||
		!risesFromZero(c.Gaps) || !risesFromZero(c.Z) || !risesFromZero(c.Bins) || !c.Cycle.valid() {
		return errors.New("the model's clock does not run forwards")
	}
	return nil
}

func risesFromZero(x []float64) bool {
	for i := 1; i < len(x); i++ {
		if !model.InRange(x[i] - x[i-1]) {
			return false
		}
	}
	return len(x) > 0 && x[0] == 0
}

// At returns z and its slope, gap seconds after an event at start.
func (c *Clock) At(start event.Time, gap float64) (z, rate float64) {
	gap, speed := c.Cycle.busy(start, gap)
	if last := len(c.Gaps) - 1; gap >= c.Gaps[last] {
		return c.Z[last] + c.Power*math.Log(gap/c.Gaps[last]), speed * c.Power / gap
	}
	z, rate = interpolate(c.Gaps, c.Z, gap)
	return z, speed * rate
}

// Gap inverts At.
func (c *Clock) Gap(start event.Time, z float64) float64 {
	if last := len(c.Z) - 1; z >= c.Z[last] {
		return c.Cycle.wall(start, c.Gaps[last]*math.Exp((z-c.Z[last])/c.Power))
	}
	gap, _ := interpolate(c.Z, c.Gaps, z)
	return c.Cycle.wall(start, gap)
}

// interpolate returns the value and slope, at x, of the line through the knots.
func interpolate(xs, ys []float64, x float64) (y, slope float64) {
	i := segment(xs[:len(xs)-1], x)
	slope = (ys[i+1] - ys[i]) / (xs[i+1] - xs[i])
	return ys[i] + slope*(x-xs[i]), slope
}

// Bin returns the bin that z falls in.
func (c *Clock) Bin(z float64) int { return segment(c.Bins, z) }

// Edges holds the z at which each of some bins starts. The last has no end.
type Edges []float64

// After overwrites dst with the bins as they lie after a silence: each starts as many seconds into what follows.
func (c *Clock) After(dst Edges, start event.Time, silence float64) Edges {
	dst = append(dst[:0], c.Bins...)
	for bin := 0; bin < len(dst) && silence > 0; bin++ {
		dst[bin], _ = c.At(start, silence+c.Gap(start, dst[bin]))
	}
	return dst
}

// Expose sets dst to how much of each bin lies before z, and returns the one that z falls in.
func (e Edges) Expose(dst []float32, z float64) int {
	clear(dst)
	last := segment(e, z)
	for bin, end := range e[1 : last+1] {
		dst[bin] = float32(end - e[bin])
	}
	dst[last] = float32(max(0, z-e[last]))
	return last
}

// segment returns the last position of knots that is not past x, or 0. They rise from 0, so their
// bits do too, and integers can be compared with no branch: gaps are unpredictable, so one would stall.
func segment(knots []float64, x float64) int {
	at, bits := 0, max(0, int64(math.Float64bits(x)))
	for n := len(knots); n > 1; {
		half := n >> 1
		past := (bits - int64(math.Float64bits(knots[at+half]))) >> 63
		at, n = at+half&^int(past), n-half
	}
	return at
}
