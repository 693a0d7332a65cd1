package clock

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/nextwhen/nextwhen/model"
)

type interval struct {
	gap, weight float64
	censored    bool
}

// Fit estimates a clock with at most the given number of bins, from data that holds an event.
func Fit(data *model.Data, bins int) *Clock { return fitOn(nil, data, bins) }

func fitOn(cycle *Cycle, data *model.Data, bins int) *Clock {
	intervals := make([]interval, len(data.Samples))
	for i := range data.Samples {
		s := &data.Samples[i]
		gap, _ := cycle.busy(s.Start(), s.Gap)
		intervals[i] = interval{gap, float64(s.Weight), s.Censored}
	}
	slices.SortFunc(intervals, func(a, b interval) int { return cmp.Compare(a.gap, b.gap) })
	gaps := make([]float64, 0, len(intervals))
	for _, in := range intervals {
		if !in.censored {
			gaps = append(gaps, in.gap)
		}
	}
	tick := max(data.Tick, 1e-9)
	places := candidates(gaps, tick)
	if len(places) == 1 {
		places = append(places, max(tick, gaps[0]))
	}

	c := &Clock{Gaps: []float64{0}, Z: []float64{0}}
	tallies, tail := expose(intervals, places)
	blocks, ends := mergeBlocks(tallies)
	for i, block := range blocks {
		gap := places[ends[i]]
		c.Gaps, c.Z = append(c.Gaps, gap), append(c.Z, c.Z[i]+max(1e-9, block.rate()*(gap-c.Gaps[i])))
	}
	c.Power = tail.rate()
	c.Bins = c.binEdges(gaps, bins)
	c.Cycle = cycle
	return c
}

// expose tallies sorted intervals between each two places, and past the last,
// where exposure is in logarithms. A censored interval adds exposure alone.
func expose(intervals []interval, places []float64) (between []tally, tail tally) {
	// As if one more user, of little weight, were always waiting: no exposure is 0.
	atRisk := 0.1
	tail.exposure = atRisk
	for _, in := range intervals {
		atRisk += in.weight
	}
	between = make([]tally, len(places)-1)
	count := func(t *tally, in interval, exposure float64) {
		atRisk = max(0.1, atRisk-in.weight)
		t.exposure += in.weight * exposure
		if !in.censored {
			t.events += in.weight
		}
	}
	for k := range between {
		for ; len(intervals) > 0 && intervals[0].gap < places[k+1]; intervals = intervals[1:] {
			count(&between[k], intervals[0], intervals[0].gap-places[k])
		}
		between[k].exposure += atRisk * (places[k+1] - places[k])
	}
	for _, in := range intervals {
		count(&tail, in, math.Log(in.gap/places[len(places)-1]))
	}
	return between, tail
}

// binEdges gives bins equal shares of the sorted gaps, but for the last two,
// which split the tail. An edge moves to a knot where the rate jumps nearby, so
// that a spike does not share a bin with its surroundings.
func (c *Clock) binEdges(gaps []float64, bins int) []float64 {
	even := float64(bins - 2)
	edges := []float64{0}
	at := func(share float64) float64 { return gaps[max(0, min(len(gaps)-1, int(share*float64(len(gaps)))))] }
	for k := 1; k < bins; k++ {
		share, reach := float64(k)/even, 0.5/even
		if k >= bins-2 {
			share, reach = 1-0.5/math.Pow(4, float64(k-bins+2))/even, 0
		}
		gap, jump := at(share), 1.0 // a rate must change by a factor of e to attract an edge
		for i := segment(c.Gaps, at(share-reach)) + 1; i+1 < len(c.Gaps) && c.Gaps[i] <= at(share+reach); i++ {
			if size := math.Abs(math.Log(c.rate(i) / c.rate(i-1))); size > jump {
				gap, jump = c.Gaps[i], size
			}
		}
		if z, _ := c.At(0, gap); z > edges[len(edges)-1] {
			edges = append(edges, z)
		}
	}
	return edges
}

// Choose fits a clock on wall time and, for dated times, on the busy time of
// the day and of the week. A cycle is kept only if it wins clearly on held-out data.
func Choose(job model.Job, bins int) *Clock {
	best := Fit(job.Lower, bins)
	if job.Lower.Undated {
		return best
	}
	for _, period := range []float64{day, 7 * day} {
		if cycle := fitCycle(job.Lower, period); cycle != nil {
			if c := fitOn(cycle, job.Lower, bins); c.beats(best, job.Upper) {
				best = c
			}
		}
	}
	return best
}

// cycleMargin is the gain, in nats per sample, that a network makes anyway from
// knowing the hour and weekday at which an interval starts.
const cycleMargin = 0.01

// beats reports whether c explains gaps better than another clock, by the margin and two standard errors.
func (c *Clock) beats(other *Clock, data *model.Data) bool {
	gains := make([]float64, len(data.Samples))
	for i := range data.Samples {
		s := &data.Samples[i]
		gains[i] = float64(s.Weight) * (c.logLikelihood(s) - other.logLikelihood(s))
	}
	mean, deviation := stat.MeanStdDev(gains, nil)
	return mean > cycleMargin+2*stat.StdErr(deviation, float64(len(gains)))
}

func (c *Clock) logLikelihood(s *model.Sample) float64 {
	z, rate := c.At(s.Start(), s.Gap)
	if s.Censored {
		return -z
	}
	return math.Log(rate) - z
}
