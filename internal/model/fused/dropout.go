package fused

import (
	"math/rand/v2"

	"github.com/nextwhen/nextwhen/internal/model/kernel"
)

// Dropout zeroes a random share of values and scales up the rest. Patterns are
// windows on one long random strip, so applying one costs a single multiplication.
type Dropout struct {
	share float32
	size  int
	strip []float32 // made on first use, which serving never comes to
}

// dropoutShifts is the number of different patterns.
const dropoutShifts = 1 << 12

// NewDropout returns a dropout for at most size values.
func NewDropout(share float32, size int) *Dropout { return &Dropout{share: share, size: size} }

// Apply sets dst to x times the pattern that noise names. Noise 0 drops nothing. x may be dst.
func (d *Dropout) Apply(dst, x []float32, noise uint64) {
	if noise == 0 {
		copy(dst, x)
		return
	}
	if d.strip == nil {
		d.strip = kernel.Alloc(d.size + dropoutShifts)
		r := rand.New(rand.NewPCG(0, 0))
		for i := range d.strip {
			if r.Float32() >= d.share {
				d.strip[i] = 1 / (1 - d.share)
			}
		}
	}
	kernel.Mul(kernel.Repeat(dst), kernel.Repeat(x), kernel.Repeat(d.strip[noise%dropoutShifts:]), 1, len(x))
}
