package clock

import (
	"cmp"
	"math"
	"slices"

	"github.com/nextwhen/nextwhen/model"
)

type interval struct {
	gap, weight float64
	censored    bool
}

// Fit estimates a clock with at most the given number of bins, from data that holds an event.
func Fit(data *model.Data, bins int) *Clock {
	intervals := make([]interval, len(data.Samples))
	for i := range data.Samples {
		s := &data.Samples[i]
		intervals[i] = interval{s.Gap, float64(s.Weight), s.Censored}
	}
	slices.SortFunc(intervals, func(a, b interval) int { return cmp.Compare(a.gap, b.gap) })
	var gaps []float64
	for _, in := range intervals {
		if !in.censored {
			gaps = append(gaps, in.gap)
		}
	}
	c := &Clock{Gaps: []float64{0}, Z: []float64{0}, Bins: []float64{0}}
	knots := min(256, 1+len(gaps)/40)
	for k := 1; k <= knots; k++ {
		if gap := gaps[len(gaps)*k/(knots+1)]; gap > c.Gaps[len(c.Gaps)-1] {
			c.Gaps = append(c.Gaps, gap)
		}
	}
	if len(c.Gaps) == 1 {
		c.Gaps = append(c.Gaps, max(data.Tick, 1e-9))
	}
	atRisk := 0.0
	for _, in := range intervals {
		atRisk += in.weight
	}
	for k := 1; k < len(c.Gaps); k++ {
		events, exposure := 0.5, 0.0
		for ; len(intervals) > 0 && intervals[0].gap < c.Gaps[k]; intervals = intervals[1:] {
			in := intervals[0]
			atRisk -= in.weight
			exposure += in.weight * (in.gap - c.Gaps[k-1]) / (c.Gaps[k] - c.Gaps[k-1])
			if !in.censored {
				events += in.weight
			}
		}
		c.Z = append(c.Z, c.Z[k-1]+events/(exposure+max(atRisk, 0.5)))
	}
	events, exposure := 1.0, 1.0
	for _, in := range intervals {
		exposure += in.weight * math.Log(in.gap/c.Gaps[len(c.Gaps)-1])
		if !in.censored {
			events += in.weight
		}
	}
	c.Power = events / exposure
	for k := 1; k < bins; k++ {
		if z, _ := c.At(0, gaps[len(gaps)*k/bins]); z > c.Bins[len(c.Bins)-1] {
			c.Bins = append(c.Bins, z)
		}
	}
	return c
}
