package clock

import (
	"math"
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
)

const (
	day = 86400.0
	// pause is the gap, in seconds, that a user takes no matter what the hour is.
	pause = 1800
	// leastSpeed keeps time from standing still in hours with no traffic.
	leastSpeed = 0.02
)

// Cycle is busy time: past a pause, each moment of the day or week passes in
// proportion to its traffic, so that nights and weekends do not count as waiting.
// A nil Cycle is wall time.
type Cycle struct {
	// Pause is the gap, in seconds, up to which time runs evenly.
	Pause float64 `json:"pause"`
	// Wall and Busy are the knots of one period. Both run from 0 to its length.
	Wall []float64 `json:"wall"`
	Busy []float64 `json:"busy"`
}

func (c *Cycle) valid() bool {
	return c == nil || c.Pause >= 0 && len(c.Wall) >= 2 && len(c.Busy) == len(c.Wall) &&
		risesFromZero(c.Wall) && risesFromZero(c.Busy) && c.period() >= 1 && c.period() <= 7*day && c.period() == c.Busy[len(c.Busy)-1]
}

func (c *Cycle) period() float64 { return c.Wall[len(c.Wall)-1] }

// phase returns the seconds from the start of a period to t.
func phase(t event.Time, period float64) float64 {
	length := event.Time(period * 1e9)
	return ((t%length + length) % length).Seconds()
}

// convert maps a time from one set of knots to the other, period after period.
func (c *Cycle) convert(from, to []float64, t float64) (mapped, slope float64) {
	whole := math.Floor(t/c.period()) * c.period()
	mapped, slope = interpolate(from, to, t-whole)
	return whole + mapped, slope
}

// even reports whether a gap holds as much busy time as wall time, whenever it starts.
func (c *Cycle) even(gap float64) bool { return c == nil || gap <= c.Pause || math.IsInf(gap, 1) }

// busy returns the busy time in a gap after start, and its speed at the end.
func (c *Cycle) busy(start event.Time, gap float64) (busy, speed float64) {
	if c.even(gap) {
		return gap, 1
	}
	at := phase(start, c.period())
	from, _ := c.convert(c.Wall, c.Busy, at+c.Pause)
	until, speed := c.convert(c.Wall, c.Busy, at+gap)
	return c.Pause + until - from, speed
}

// wall inverts busy.
func (c *Cycle) wall(start event.Time, busy float64) float64 {
	if c.even(busy) {
		return busy
	}
	at := phase(start, c.period())
	from, _ := c.convert(c.Wall, c.Busy, at+c.Pause)
	until, _ := c.convert(c.Busy, c.Wall, from+busy-c.Pause)
	return until - at
}

// fitCycle measures when in a period the events that end a pause come. It returns nil if too few do.
func fitCycle(data *model.Data, period float64) *Cycle {
	c := &Cycle{Pause: pause, Wall: []float64{0}, Busy: []float64{0}}
	var phases []float64
	for i := range data.Samples {
		if s := &data.Samples[i]; !s.Censored && s.Gap > c.Pause {
			phases = append(phases, math.Mod(phase(s.Start(), period)+s.Gap, period))
		}
	}
	if len(phases) < 2*model.MinEvents {
		return nil
	}
	slices.Sort(phases)
	places := candidates(phases, max(data.Tick, 1e-3))
	places = append(slices.DeleteFunc(places, func(place float64) bool { return place >= period }), period)
	tallies := make([]tally, len(places)-1)
	for k := range tallies {
		first, _ := slices.BinarySearch(phases, places[k])
		end, _ := slices.BinarySearch(phases, places[k+1])
		tallies[k] = tally{events: float64(end - first), exposure: places[k+1] - places[k]}
	}
	blocks, ends := mergeBlocks(tallies)
	floor := leastSpeed * float64(len(phases)) / period
	for i, block := range blocks {
		c.Wall, c.Busy = append(c.Wall, places[ends[i]]), append(c.Busy, c.Busy[i]+(block.rate()+floor)*block.exposure)
	}
	scale := period / c.Busy[len(blocks)]
	for i := range c.Busy {
		c.Busy[i] *= scale
	}
	c.Busy[len(blocks)] = period
	return c
}
