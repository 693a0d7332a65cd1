package bilevel

import (
	"math"
)

// UsualPasses is the number of passes over data that is neither small nor large.
const UsualPasses = 12

const (
	// Training makes more if that is under enoughSamples, though never over
	// maxPasses, and fewer if it is over maxSamples.
	maxPasses                 = 30
	enoughSamples, maxSamples = 300_000, 3_000_000
	// A sample costs in proportion to the rows. Past cheapRows, maxSamples shrinks to match.
	cheapRows = 32
	// Batches shrink from maxBatch so that small data still gets wantedSteps, and no run has under minSteps.
	maxBatch, wantedSteps, minSteps = 256, 1500, 100

	peakRate = 8e-3
)

// schedule sizes a run to its data.
type schedule struct {
	batch, steps int
	searchPlan
	// decay is the weight decay per unit of learning rate. It stands for a prior, so it matters more on less data.
	decay float64
}

// searchPlan says when θ is learned, and how.
type searchPlan struct {
	// θ is learned between these steps. Then the weights settle on the mask that is served.
	searchFrom, searchUntil int
	// θ takes a step on upperBatch samples for every upperEvery of the weights', and every unrollEvery of its steps is unrolled.
	upperBatch, upperEvery, unrollEvery int
	// graphCost is what a full graph costs, in nats per sample.
	graphCost float64
}

// longSearch gives θ one sample for every four of the weights'. Many small steps find more than a few large ones.
//
// It starts early, while only the price of edges tells "A excites" from "all but A inhibit". A late start closes most true edges.
func (s schedule) longSearch() searchPlan {
	const share, unrollPeriod = 0.25, 80
	p := searchPlan{searchFrom: s.steps / 50, searchUntil: s.steps / 2, graphCost: 0.07}
	p.upperBatch = max(1, int(2*share*float64(s.batch))/chunkSize) * chunkSize
	p.upperEvery = max(2, int(math.Round(float64(p.upperBatch)/(share*float64(s.batch)))))
	p.unrollEvery = min(unrollPeriod, s.steps/4) / p.upperEvery
	return p
}

func (s schedule) briefSearch() searchPlan {
	return searchPlan{searchFrom: s.steps * 3 / 100, searchUntil: s.steps / 4, upperBatch: s.batch, upperEvery: 3, unrollEvery: 8, graphCost: 0.1}
}

// visits returns the number of samples that training visits: in the passes asked for, or else in as many as suit the data.
func visits(samples, rows int, asked float64) int {
	if asked > 0 {
		return int(asked * float64(samples))
	}
	return min(max(UsualPasses*samples, min(maxPasses*samples, enoughSamples)), maxSamples*cheapRows/max(rows, cheapRows))
}

func newSchedule(samples, total int, brief bool) schedule {
	s := schedule{batch: min(max(total/wantedSteps/chunkSize, 1)*chunkSize, maxBatch)}
	s.steps = max(total/s.batch, minSteps)
	if s.searchPlan = s.longSearch(); brief {
		s.searchPlan = s.briefSearch()
	}
	s.decay = 0.05 * math.Sqrt(50_000/float64(samples))
	return s
}

// judges reports whether a checkpoint follows a step. One follows the last.
func (s schedule) judges(step int) bool { return (s.steps-1-step)%(s.steps/checkpoints) == 0 }

// rate returns the learning rate: up in a line for a tenth of the steps, then down along a cosine.
func (s schedule) rate(step int) float64 {
	const rise = 0.1
	done := float64(step+1) / float64(s.steps+1)
	return peakRate * min(done/rise, (1+math.Cos(math.Pi*max(0, done-rise)/(1-rise)))/2)
}
