package bilevel

import (
	"math"

	"github.com/nextwhen/nextwhen/internal/model/kernel"
)

const momentum = 0.9

// adam is the Adam optimiser. Gorgonia's hides its moments, which the hypergradient needs.
type adam struct {
	mean, square []float32
	// memory is about the number of steps that the mean square remembers.
	memory, steps float64
}

func newAdam(size int, memory float64) *adam {
	return &adam{memory: memory, mean: kernel.Alloc(size), square: kernel.Alloc(size)}
}

// step moves the parameters against a gradient.
func (a *adam) step(parameters, gradient []float32, rate float64) {
	a.steps++
	scale := math.Sqrt(1 - math.Pow(1-1/a.memory, a.steps))
	kernel.Adam(parameters, a.mean, a.square, gradient, kernel.AdamStep{
		Mean: float32(1 - momentum), Square: float32(1 / a.memory),
		Rate: float32(rate * scale / (1 - math.Pow(momentum, a.steps))), Floor: float32(1e-8 * scale),
	})
}

// stepSizes writes the size of the last step per unit of gradient, with floor added to each divisor.
func (a *adam) stepSizes(dst []float32, rate, floor float64) {
	correction := 1 / (1 - math.Pow(1-1/a.memory, a.steps))
	for i, square := range a.square {
		dst[i] = float32(rate / (math.Sqrt(float64(square)*correction) + floor))
	}
}
