package fused

import (
	"math/rand/v2"

	"github.com/nextwhen/nextwhen/model/internal/kernel"
)

// Dropout zeroes a random share of a matrix and scales up the rest. Patterns are
// windows on one long random strip, so applying one costs a single multiplication.
type Dropout struct {
	strip []float32
}

// dropoutShifts is the number of different patterns.
const dropoutShifts = 1 << 12

// NewDropout returns a dropout for at most size values.
func NewDropout(share float32, size int) *Dropout {
	d, r := &Dropout{strip: kernel.Alloc(size + dropoutShifts)}, rand.New(rand.NewPCG(0, 0))
	for i := range d.strip {
		if r.Float32() >= share {
			d.strip[i] = 1 / (1 - share)
		}
	}
	return d
}

// Apply multiplies x by the pattern that noise names. Noise 0 changes nothing.
func (d *Dropout) Apply(x []float32, noise uint64) {
	if noise != 0 {
		kernel.Mul(kernel.Repeat(x), kernel.Repeat(x), kernel.Repeat(d.strip[noise%dropoutShifts:]), 1, len(x))
	}
}
