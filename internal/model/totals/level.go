package totals

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/nextwhen/nextwhen/event"
)

// halfLives are those of the rival levels, in periods.
var halfLives = [...]float64{1.0 / 32, 1.0 / 4, 1, 4, 16, 64}

// The positions of some of them.
const brief, short, middle, long = 1, 2, 3, 4

// levelPrior weights those levels, a trend, and the series' usual share of two recent levels of all events.
var levelPrior = []float64{0.05, 0.1, 0.2, 0.2, 0.1, 0.05, 0.1, 0.1, 0.1}

// These are in periods.
const (
	// levelDoubt is what the prior is worth, and blendHalfLife how long the rivals' errors are remembered.
	levelDoubt, blendHalfLife = 2, 200
	// worthHalfLife is that of the mean amount of an event.
	worthHalfLife = 8
)

// levels are events for each usual hour, over each of the half-lives.
type levels [len(halfLives)]float64

// levelsOf returns the levels at each edge of a grid. They age by exposure, so a night tells, and erases, little.
func levelsOf(g grid, counts []float64, r *rhythm, start event.Time) []levels {
	// A series is new if, after newBins with events, the wait for its first is over newGaps of their mean gap. Then that wait does not count.
	const newBins, newGaps = 4, 10
	var events, exposed, waited levels
	var busyBins, before, since float64
	all, period := make([]levels, g.bins+1), g.periodHours()
	for bin, count := range counts {
		exposure := r.exposure(max(start-1, g.edge(bin)), g.edge(bin+1))
		if count > 0 {
			busyBins++
		}
		seen, awaited := exposure, 0.0
		if busyBins == 0 {
			seen, awaited = 0, exposure
		}
		before, since = before+awaited, since+seen
		isNew := busyBins >= newBins && before > newGaps*since/busyBins
		for i, halfLife := range halfLives {
			keep := decay(exposure, halfLife*period)
			events[i], exposed[i], waited[i] = keep*events[i]+count, keep*exposed[i]+seen, keep*waited[i]+awaited
			if all[bin+1][i] = events[i] / (exposed[i] + waited[i]); isNew {
				all[bin+1][i] = events[i] / exposed[i]
			}
		}
	}
	return all
}

// rivals appends the levels that compete to foretell the next period.
func (l *levels) rivals(dst []float64, all *levels, exposure float64) []float64 {
	// One event is added to both sides of a ratio, so that few events make no trend.
	ratio := func(a, b float64) float64 { return (a*exposure + 1) / (b*exposure + 1) }
	trend := min(2, max(0.5, ratio(l[brief], l[short])))
	dst = append(append(dst, l[:]...), l[short]*trend, l[long]*ratio(all[brief], all[long]), l[long]*ratio(all[middle], all[long]))
	floats.Scale(exposure, dst)
	return dst
}

// spread is how errors grow with a count: faster than Poisson's root, as events come in bursts, and slower than the count.
func spread(count float64) float64 { return math.Pow(count+0.5, 0.75) }

// follow forecasts, at each edge of a grid, the period that starts there.
func follow(g grid, s Series, r *rhythm, pooled []levels, start event.Time) *Path {
	seen := g.tally(s, start)
	p, own := newPath(g, start), levelsOf(g, seen.count, r, start)
	mix, n := newBlend(levelPrior, levelDoubt*stepsPerPeriod, blendHalfLife*stepsPerPeriod), len(levelPrior)
	said := make([]float64, n*(g.bins+1))
	var events, amount, size float64
	keep := decay(1, worthHalfLife*stepsPerPeriod)
	for edge := 1; edge <= g.bins; edge++ {
		if asked := edge - stepsPerPeriod; asked > 0 {
			p.count.actual[asked], p.amount.actual[asked] = floats.Sum(seen.count[asked:edge]), floats.Sum(seen.amount[asked:edge])
			// As in Period, a miss from near nothing must not outweigh all later ones.
			mix.observe(said[n*asked:n*asked+n], p.count.actual[asked], spread(max(own[asked][middle]*g.periodHours(), p.count.actual[asked]/2)))
			mix.refit()
		}
		at := g.edge(edge)
		rivals := own[edge].rivals(said[n*edge:n*edge], &pooled[edge], r.exposure(at, at+stepsPerPeriod*g.step))
		p.count.expected[edge] = floats.Dot(mix.weights, rivals)
		events, amount, size = keep*events+seen.count[edge-1], keep*amount+seen.amount[edge-1], keep*size+seen.size[edge-1]
		if events > 0 {
			p.amount.expected[edge], p.size[edge] = p.count.expected[edge]*amount/events, p.count.expected[edge]*size/events
		}
	}
	return p
}
