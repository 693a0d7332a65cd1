package fused

import (
	"slices"

	"github.com/nextwhen/nextwhen/internal/model/kernel"
)

// Regularise pulls each block towards zero and towards smoothness, by the
// block's own factors times decay and smoothing.
func (l *Layout) Regularise(weights []float32, decay, smoothing float32) {
	for _, b := range l.Blocks {
		w := b.Of(weights).Data
		kernel.Scale(w, max(0.5, 1-decay*float32(b.Decay)))
		if b.SmoothCols > 0 {
			for row := range b.Rows {
				straighten(w[row*b.Cols:][:b.Cols], 1, smoothing*float32(b.SmoothCols))
			}
		}
		if b.SmoothRows > 0 {
			straighten(w, b.Cols, smoothing*float32(b.SmoothRows))
		}
	}
}

// straighten takes a step down the sum of squared second differences, among values stride apart.
func straighten(w []float32, stride int, step float32) {
	step = min(step, 1.0/6) // which leaves no bend at all
	for i := stride; i+stride < len(w); i++ {
		pull := step * (w[i-stride] - 2*w[i] + w[i+stride])
		w[i-stride] -= pull
		w[i] += 2 * pull
		w[i+stride] -= pull
	}
}

// Sane reports whether every weight is a number of a size that training reaches.
func Sane(weights []float32) bool {
	const limit = 1e3
	return !slices.ContainsFunc(weights, func(w float32) bool { return !(-limit < w && w < limit) })
}
