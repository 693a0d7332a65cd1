// Package totals forecasts how many events come from everyone together, and what they are worth.
// It follows the totals themselves, so users who are yet to arrive count as those who arrived before did.
//
// A total is a level times the rhythm of the week. Both are blends of simple rivals, weighted by how well
// each has foretold the past, and intervals come from the errors of those past forecasts.
// One pass through time does all of it, so no forecast rests on what came after it.
package totals

import (
	"math"
	"sort"

	"github.com/nextwhen/nextwhen/event"
)

// Point is an event that stands for Weight events like it, each worth Amount.
type Point struct {
	Time           event.Time
	Weight, Amount float32
}

// Series is some lists of points, each in time order.
type Series [][]Point

// after returns the points that are later than a time.
func after(points []Point, t event.Time) []Point {
	return points[sort.Search(len(points), func(i int) bool { return points[i].Time > t }):]
}

// Sum returns the count and the amount after one time, up to and including another.
func (s Series) Sum(from, until event.Time) (count, amount float64) {
	for _, points := range s {
		points = after(points, from)
		for _, p := range points[:len(points)-len(after(points, until))] {
			count, amount = count+float64(p.Weight), amount+float64(p.Weight)*float64(p.Amount)
		}
	}
	return count, amount
}

// Start returns when the events up to a time began, and false if there are none.
// A few that lie far before the rest are put down to wrong clocks.
func (s Series) Start(until event.Time) (event.Time, bool) {
	rank := func(t event.Time) (n int) {
		for _, points := range s {
			n += len(points) - len(after(points, t))
		}
		return n
	}
	// nth returns the time of the event that has n before it.
	nth := func(n int) event.Time {
		low, high := event.Time(math.MinInt64), until
		for low < high {
			if middle := low + event.Time(uint64(high-low)/2); rank(middle) > n {
				high = middle
			} else {
				low = middle + 1
			}
		}
		return low
	}
	n := rank(until)
	if n == 0 {
		return 0, false
	}
	first, early := nth(0), nth(n/50)
	if usual := nth(n / 2).Since(early); early.Since(first) > usual {
		return nth(rank(early - event.Time(usual*1e9) - 1)), true
	}
	return first, true
}

// grid is a row of equal bins, the last of which ends at end. A bin holds its end, but not its start.
type grid struct {
	end, step event.Time
	bins      int
}

// edge returns the start of a bin.
func (g grid) edge(bin int) event.Time { return g.end - event.Time(g.bins-bin)*g.step }

// periodHours returns the length of the period that is forecast.
func (g grid) periodHours() float64 { return stepsPerPeriod * g.step.Seconds() / hour.Seconds() }

// tally is the sums of a grid's bins. size is that of the amounts without their signs.
type tally struct{ count, amount, size []float64 }

// tally counts the points from a time on.
func (g grid) tally(s Series, from event.Time) tally {
	t := tally{make([]float64, g.bins), make([]float64, g.bins), make([]float64, g.bins)}
	for _, points := range s {
		points = after(points, max(from-1, g.edge(0)))
		for _, p := range points[:len(points)-len(after(points, g.end))] {
			bin, amount := g.bins-1-int((g.end-p.Time)/g.step), float64(p.Weight)*float64(p.Amount)
			t.count[bin], t.amount[bin], t.size[bin] = t.count[bin]+float64(p.Weight), t.amount[bin]+amount, t.size[bin]+math.Abs(amount)
		}
	}
	return t
}
