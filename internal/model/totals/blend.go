package totals

import (
	"slices"

	"gonum.org/v1/gonum/floats"
)

// blend weights rival forecasts. The weights are not negative, add up to 1, and minimise
//
//	Σ (error of the blend)² + ridge·‖weights − prior‖²
//
// where an error fades with age and counts in proportion to the past that it was made with,
// and the ridge is worth a number of the blend's own errors.
type blend struct {
	prior, weights []float64
	// doubt is the number of errors that the ridge is worth, and keep what is left of an error after one more.
	doubt, keep float64
	// gram holds the sums of products of the rivals' errors, seen the sum of their weights, and observed their number.
	gram            [][]float64
	seen, observed  float64
	errors, descent []float64
}

func newBlend(prior []float64, doubt, halfLife float64) *blend {
	n := len(prior)
	b := &blend{prior: prior, weights: slices.Clone(prior), doubt: doubt, keep: decay(1, halfLife), errors: make([]float64, n), descent: make([]float64, n)}
	b.gram = slices.Collect(slices.Chunk(make([]float64, n*n), n))
	return b
}

// observe takes what the rivals had said, and what came. Errors are measured in units of scale.
func (b *blend) observe(rivals []float64, actual, scale float64) {
	b.observed++
	keep := b.keep * (b.observed - 1) / b.observed
	for i, rival := range rivals {
		b.errors[i] = (rival - actual) / scale
	}
	for i, row := range b.gram {
		for j, e := range b.errors {
			row[j] = keep*row[j] + b.errors[i]*e
		}
	}
	b.seen = keep*b.seen + 1
}

// refit moves weight from the rival with the steepest loss to that with the least, a few times.
func (b *blend) refit() {
	ridge := 0.0
	for i, row := range b.gram {
		ridge += b.doubt * b.weights[i] * floats.Dot(row, b.weights) / max(1, b.seen)
	}
	if ridge <= 0 {
		return
	}
	for range len(b.weights) / 2 {
		for i, row := range b.gram {
			b.descent[i] = -floats.Dot(row, b.weights) - ridge*(b.weights[i]-b.prior[i])
		}
		to, from := floats.MaxIdx(b.descent), -1
		for i, w := range b.weights {
			if w > 0 && (from < 0 || b.descent[i] < b.descent[from]) {
				from = i
			}
		}
		curvature := b.gram[to][to] + b.gram[from][from] - 2*b.gram[to][from] + 2*ridge
		moved := min(b.weights[from], (b.descent[to]-b.descent[from])/curvature)
		b.weights[from] -= moved
		b.weights[to] += moved
	}
}
