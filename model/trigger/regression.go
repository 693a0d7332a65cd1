package trigger

import (
	"math"

	"github.com/nextwhen/nextwhen/internal/model/kernel"
)

// regression is one effect's intensity, λ = ν·(θ·x over the first vector of columns) + θ·x over the rest,
// with a habit ν for each stratum. No θ is negative. Its objective is
//
//	Σ_outcomes ln λ − ∫λ dt + Σ_strata (ln ν − ν + 1) − penalty·(the causes' part of ∫λ dt)
//
// which gives ν an exponential prior of mean 1.
type regression struct {
	// x has a row for each outcome, in order of stratum. Columns past those in use have a θ of 0.
	x                 kernel.Matrix
	outcomes, columns int
	// sizes holds each stratum's outcomes, and integrals its ∫x dt over the first vector.
	// The last stratum stands for so many absent ones, which have no outcome.
	sizes     []int
	integrals kernel.Matrix
	absent    float32
	// exposure is ∫x dt over all strata, for the columns past the first vector.
	exposure []float32
	penalty  float32

	// gain − cost is the derivative at the θ last evaluated, and θ·gain the outcomes that each column accounts for.
	gain, cost []float32
	// rates holds 1/λ at each outcome.
	rates []float32

	// background holds ν/λ at each outcome.
	background []float32

	totals, logs, stepped []float32
}

// solution is a point of a regression, and the objective there.
type solution struct {
	theta, habits []float32
	value         float64
}

func (s *solution) set(from *solution) {
	s.theta, s.habits = resized(s.theta, len(from.theta)), resized(s.habits, len(from.habits))
	copy(s.theta, from.theta)
	copy(s.habits, from.habits)
	s.value = from.value
}

// resized returns n zeros, in the given room if it is large enough.
func resized(room []float32, n int) []float32 {
	if cap(room) < n {
		return kernel.Alloc(n + n/4)[:n]
	}
	clear(room[:n])
	return room[:n]
}

// reset makes a regression of zeros, whose strata have the given sizes.
func (r *regression) reset(sizes []int, columns int) {
	r.sizes, r.columns, r.outcomes = sizes, columns, 0
	for _, size := range sizes {
		r.outcomes += size
	}
	width, outcomes, strata := kernel.Pad(columns), kernel.Pad(r.outcomes), kernel.Pad(len(sizes))
	r.x = kernel.Matrix{Data: resized(r.x.Data, r.outcomes*width), Stride: width}
	r.integrals = kernel.Matrix{Data: resized(r.integrals.Data, strata*kernel.Lanes), Stride: kernel.Lanes}
	r.rates, r.background = kernel.Fill(resized(r.rates, outcomes), 1), resized(r.background, outcomes)
	r.totals, r.logs = resized(r.totals, strata), resized(r.logs, max(outcomes, strata))
	r.exposure, r.gain, r.cost, r.stepped = resized(r.exposure, width), resized(r.gain, width), resized(r.cost, width), resized(r.stepped, width)
}

// evaluate sets a solution's value, and the gain and cost there. It then gives the habits their step of EM.
func (r *regression) evaluate(s *solution) {
	const lanes = kernel.Lanes
	rates, background, totals := r.rates[:r.outcomes], r.background[:r.outcomes], r.totals[:len(r.sizes)]
	causes, width := r.x.At(0, lanes), max(lanes, kernel.Pad(r.columns)-lanes)
	kernel.Dots(background, r.x, kernel.Repeat(s.theta), lanes)
	kernel.Dots(rates, causes, kernel.Repeat(s.theta[lanes:]), width)
	kernel.Dots(totals, r.integrals, kernel.Repeat(s.theta), lanes)
	kernel.Log(r.logs, s.habits)

	value, i := 0.0, 0
	for u, size := range r.sizes {
		habit, strata, explained := s.habits[u], float32(1), float32(0)
		if size == 0 {
			strata = max(1, r.absent)
		}
		for end := i + size; i < end; i++ {
			rates[i] = 1 / (rates[i] + habit*background[i])
			explained, background[i] = explained+habit*background[i]*rates[i], habit*rates[i]
		}
		value += float64(strata)*float64(r.logs[u]-habit+1) - float64(habit)*float64(totals[u])
		s.habits[u] = (explained + strata) / (totals[u] + strata)
	}
	kernel.Log(r.logs, r.rates)
	value -= sum(r.logs[:r.outcomes])
	for j := lanes; j < r.columns; j++ {
		r.cost[j] = (1 + r.penalty) * r.exposure[j]
		value -= float64(r.cost[j]) * float64(s.theta[j])
	}
	s.value = value

	kernel.Product(kernel.Repeat(r.gain), kernel.Zero, kernel.Repeat(background), r.x, 1, lanes, len(rates))
	kernel.Product(kernel.Repeat(r.gain[lanes:]), kernel.Zero, kernel.Repeat(rates), causes, 1, width, len(rates))
	kernel.Product(kernel.Repeat(r.cost), kernel.Zero, kernel.Repeat(s.habits), r.integrals, 1, lanes, len(totals))
}

const (
	// leastOutcomes is the fewest that a column in use accounts for: a multiplicative step could never lift it from 0.
	leastOutcomes = 1e-3
	// leastCost marks a column that the data never exposes.
	leastCost = 1e-15
	maxSteps  = 200
)

// maximise improves a solution by EM with momentum, until done says so, given what the last step gained. A θ of 0 stays so.
func (r *regression) maximise(s *solution, done func(gained float64) bool) {
	r.evaluate(s)
	for steps, streak := 0, 0; steps < maxSteps; steps++ {
		momentum := float32(streak) / float32(streak+2)
		for j, old := range s.theta[:r.columns] {
			if old == 0 || r.cost[j] < leastCost {
				s.theta[j] = 0
				continue
			}
			previous, next := r.stepped[j], max(old*r.gain[j], leastOutcomes)/r.cost[j]
			switch r.stepped[j] = next; {
			case streak == 0:
			case next > previous:
				next *= 1 + momentum*min(next/previous-1, 1)
			default:
				next /= 1 + momentum*min(previous/next-1, 1)
			}
			s.theta[j] = next
		}
		before := s.value
		r.evaluate(s)
		gained := s.value - before
		if streak++; gained < 0 && streak > 1 {
			streak = 0
		} else if streak > 2 && done(gained) || math.Abs(gained) < leastOutcomes {
			return
		}
	}
}
