package clock

import (
	"math"
	"slices"
)

const (
	// knotCost is the log-likelihood, in nats, that a knot must gain to be kept.
	knotCost = 6.0
	// A knot may stand every knotSpacing values, in at most maxCandidates places.
	knotSpacing, maxCandidates = 8, 4096
	// maxMerged bounds the candidates that one block spans, and with that the search.
	maxMerged = 96
)

// candidates returns places for knots among sorted values, starting at 0. They
// stand on ticks, and around any tick that holds many values: schedules and
// time-outs make such spikes. Within a tick, values are only spread evenly, so a
// knot stands there only where the hazard of an even spread climbs steeply.
func candidates(sorted []float64, tick float64) []float64 {
	step := max(min(knotSpacing, 1+len(sorted)/16), len(sorted)/maxCandidates)
	places := []float64{0}
	for i := step / 2; i+step/2 < len(sorted); {
		cell := math.Floor(sorted[i] / tick)
		first, _ := slices.BinarySearch(sorted, cell*tick)
		end, _ := slices.BinarySearch(sorted, (cell+1)*tick)
		places = append(places, cell*tick)
		if end-first > step/2 {
			for left := (len(sorted) - first) * 3 / 4; left > len(sorted)-end && left >= step; left = left * 3 / 4 {
				places = append(places, sorted[len(sorted)-left])
			}
			places = append(places, (cell+1)*tick)
		}
		i = max(i+step, end+step/2)
	}
	slices.Sort(places)
	return slices.Compact(places)
}

// tally holds the events and the exposure between one candidate and the next.
type tally struct{ events, exposure float64 }

func (t tally) plus(other tally) tally {
	return tally{t.events + other.events, t.exposure + other.exposure}
}

// priorEvents keeps the rate of an empty block above zero.
const priorEvents = 0.5

func (t tally) rate() float64 { return (t.events + priorEvents) / t.exposure }

// mergeBlocks joins neighbouring tallies into the blocks of constant rate that
// maximise the likelihood less knotCost for each. It returns each block's sum and end.
func mergeBlocks(tallies []tally) (blocks []tally, ends []int) {
	type choice struct {
		score float64
		block tally
		start int
	}
	best := make([]choice, len(tallies)+1)
	for end := 1; end <= len(tallies); end++ {
		best[end].score = math.Inf(-1)
		var block tally
		for start := end - 1; start >= max(0, end-maxMerged); start-- {
			block = block.plus(tallies[start])
			if score := best[start].score + block.events*math.Log(block.rate()) - knotCost; score > best[end].score {
				best[end] = choice{score, block, start}
			}
		}
	}
	for end := len(tallies); end > 0; end = best[end].start {
		blocks, ends = append(blocks, best[end].block), append(ends, end)
	}
	slices.Reverse(blocks)
	slices.Reverse(ends)
	return blocks, ends
}

// rate returns the slope of z after a knot.
func (c *Clock) rate(knot int) float64 {
	return (c.Z[knot+1] - c.Z[knot]) / (c.Gaps[knot+1] - c.Gaps[knot])
}
