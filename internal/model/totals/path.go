package totals

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/nextwhen/nextwhen/event"
)

// tiny stands in for a divisor of 0.
const tiny = 1e-12

// Path is the forecasts of one series, as they were made at each edge of a grid for the period from there.
type Path struct {
	grid
	// start is when the events began.
	start         event.Time
	count, amount track
	// size is the expected amount if none were negative.
	size []float64
}

// track holds what was expected at each edge but the first, and what came, once its period is over.
type track struct{ expected, actual []float64 }

func newPath(g grid, start event.Time) *Path {
	row := func() []float64 { return make([]float64, g.bins+1) }
	return &Path{grid: g, start: start, count: track{row(), row()}, amount: track{row(), row()}, size: row()}
}

// Sum returns the path of the sum of some series, of which there must be one. Its intervals allow for errors that go together.
func Sum(paths ...*Path) *Path {
	sum := newPath(paths[0].grid, paths[0].start)
	for _, p := range paths {
		floats.Add(sum.count.expected, p.count.expected)
		floats.Add(sum.count.actual, p.count.actual)
		floats.Add(sum.amount.expected, p.amount.expected)
		floats.Add(sum.amount.actual, p.amount.actual)
		floats.Add(sum.size, p.size)
	}
	return sum
}

// Share scales the paths of a series' parts, so that they add up to its own: the counts, and amounts of one sign.
func (p *Path) Share(parts ...*Path) {
	sum := Sum(parts...)
	for edge := range sum.size {
		counts, amounts := p.count.expected[edge]/max(sum.count.expected[edge], tiny), p.size[edge]/max(sum.size[edge], tiny)
		for _, part := range parts {
			part.count.expected[edge] *= counts
			part.amount.expected[edge] *= amounts
			part.size[edge] *= amounts
		}
	}
}

// Estimate is an expected total. One in ten should fall under P10, and one in ten over P90.
type Estimate struct{ Mean, P10, P90 float64 }

// Period is a forecast that was made at From. Count and Amount are expected up to and including Until.
type Period struct {
	From, Until   event.Time
	Count, Amount Estimate
	// ActualCount and ActualAmount are what came, if the period is over.
	ActualCount, ActualAmount float64
}

// Past returns the number of periods that have been forecast, and are over.
func (p *Path) Past() int { return (p.bins - 1) / stepsPerPeriod }

// Period returns the period ahead for 0, and the one that ended last for 1, up to Past.
func (p *Path) Period(back int) Period {
	edge := p.bins - back*stepsPerPeriod
	// A miss from near nothing, as at a launch, must not be magnified to the scale of what is expected now.
	unit := func(e int) float64 {
		return spread(max(p.count.expected[e], min(p.count.expected[edge], p.count.actual[e]/2)))
	}
	count := p.count.estimate(edge, unit)
	doubt := p.doubt(edge)
	count.widen(doubt)
	count.P10, count.P90 = max(0, math.Round(count.P10)), max(0, math.Round(count.P90))
	period := Period{From: p.edge(edge), Until: p.edge(edge + stepsPerPeriod), Count: count, ActualCount: p.count.actual[edge], ActualAmount: p.amount.actual[edge]}
	if p.size[edge] == 0 {
		return period
	}
	period.Amount = p.amount.estimate(edge, func(e int) float64 { return unit(e) * p.size[e] / max(p.count.expected[e], tiny) })
	period.Amount.widen(doubt)
	if mean := period.Amount.Mean; mean >= p.size[edge] {
		period.Amount.P10 = max(0, period.Amount.P10)
	} else if -mean >= p.size[edge] {
		period.Amount.P90 = min(0, period.Amount.P90)
	}
	return period
}

// Over a period r times as long as was watched, the pace is taken to stay within a factor of r^drift, four times in five.
const drift = 0.4

// doubt returns the factor by which a forecast may be off because its period is longer than all the time that was watched.
// No past error tells of that. It allows for a change of pace, and for the few events that the pace is known from.
func (p *Path) doubt(edge int) float64 {
	reach := stepsPerPeriod * p.step.Seconds() / max(p.edge(edge).Since(p.start), tiny)
	if reach <= 1 {
		return 1
	}
	seen := p.count.expected[edge] / reach
	return math.Exp(math.Hypot(drift*math.Log(reach), distuv.UnitNormal.Quantile(0.9)*spread(seen)/(seen+0.5)))
}

// widen makes the interval reach at least from the mean divided by a factor to the mean times it.
func (e *Estimate) widen(factor float64) {
	if factor > 1 {
		e.P10, e.P90 = min(e.P10, e.Mean/factor, e.Mean*factor), max(e.P90, e.Mean/factor, e.Mean*factor)
	}
}

// Errors fade by errorHalfLife, and their own quantiles get half the weight once there are trustAt. Both are in periods.
const errorHalfLife, trustAt = 16, 4

// estimate puts around the forecast at an edge the errors that were known by then, each in units of its scale.
// They are weighted as a blend's are. Many errors give their own quantiles. A few give those of Student's t, which allows for how little they tell.
func (t track) estimate(edge int, scale func(edge int) float64) Estimate {
	type miss struct{ size, weight float64 }
	var misses []miss
	weight, keep := 1.0/stepsPerPeriod, decay(1, errorHalfLife*stepsPerPeriod)
	for e := edge - stepsPerPeriod; e > 0 && weight > 0.002; e, weight = e-1, weight*keep {
		if unit := scale(e); unit > 0 {
			misses = append(misses, miss{(t.actual[e] - t.expected[e]) / unit, weight * float64(e) / float64(edge)})
		}
	}
	slices.SortFunc(misses, func(a, b miss) int { return cmp.Compare(a.size, b.size) })
	sizes, weights, periods, squares := make([]float64, len(misses)), make([]float64, len(misses)), 0.0, 0.0
	for i, m := range misses {
		sizes[i], weights[i], periods, squares = m.size, m.weight, periods+m.weight, squares+m.weight*m.size*m.size
	}
	// One error of a whole unit is assumed, which is all there is at first.
	high := distuv.StudentsT{Sigma: math.Sqrt((squares + 1) / (periods + 1)), Nu: periods + 2}.Quantile(0.9)
	low := -high
	if trust := periods * periods / (periods*periods + trustAt*trustAt); trust > 0 {
		tail := 0.1 * periods / (periods + 0.5)
		low += trust * (stat.Quantile(tail, stat.Empirical, sizes, weights) - low)
		high += trust * (stat.Quantile(1-tail, stat.Empirical, sizes, weights) - high)
	}
	mean, unit := t.expected[edge], scale(edge)
	return Estimate{Mean: mean, P10: mean + low*unit, P90: mean + high*unit}
}
