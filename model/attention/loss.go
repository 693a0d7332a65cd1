package attention

import (
	"math"

	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/internal/fused"
	"github.com/nextwhen/nextwhen/model/internal/kernel"
)

// loss is each sample's weighted negative log-likelihood, split by effect:
// ∫λ_u, less ln λ_u for the type that came. The clock's own slope, which no
// weight changes, is left out. It is the training pass's last stage, and loads its batch.
type loss struct {
	*network
	batch    *batch
	typeRows []int32
	// exposure holds the clock time that each sample spent in each bin.
	exposure kernel.Matrix
	endings  []ending
	hazards  []float32
	weighted []float32 // scratch
}

// ending is how a sample ended. Its row is −1 if it was censored.
type ending struct {
	row, bin int
	weight   float32
}

func newLoss(n *network, b *batch, typeRows []int32) *loss {
	return &loss{
		network: n, batch: b, typeRows: typeRows,
		exposure: matrix(b.capacity, bins), weighted: kernel.Alloc(bins), hazards: kernel.Alloc(kernel.Pad(b.capacity * n.rows)),
	}
}

// Stages implements bilevel.Pass.
func (s *loss) Stages() []fused.Stage { return append(s.stages(s.batch), s) }

// Hazards implements bilevel.Pass.
func (s *loss) Hazards() []float32 { return s.hazards }

// Load implements bilevel.Pass.
func (s *loss) Load(samples []*model.Sample, noise uint64) {
	s.batch.reset(noise)
	s.endings = s.endings[:0]
	c := s.batch.p.Clock
	for i, sample := range samples {
		s.batch.add(&sample.History, s.typeRows)
		z, _ := c.At(sample.History.Last().Time, sample.Gap)
		end, exposure := ending{row: -1, bin: c.Bin(z), weight: sample.Weight}, s.exposure.Row(i, bins)
		clear(exposure)
		for bin := 0; bin <= end.bin; bin++ {
			exposure[bin] = float32(c.Exposure(bin, z))
		}
		if !sample.Censored {
			end.row = int(s.typeRows[sample.Next])
		}
		s.endings = append(s.endings, end)
	}
}

func (s *loss) Shape() fused.Shape { return fused.Shape{Name: "loss", Out: len(s.hazards)} }

func (s *loss) Forward(x *fused.Values) {
	clear(x.Out)
	for i, end := range s.endings {
		rates := kernel.Matrix{Data: x.In, Stride: bins}.At(i*s.rows, 0)
		hazards, out := s.hazards[i*s.rows:][:s.rows], x.Out[i*s.rows:][:s.rows]
		kernel.Dots(hazards, rates, kernel.Repeat(s.exposure.Row(i, bins)), bins)
		for u, hazard := range hazards {
			out[u] = end.weight * hazard
		}
		if end.row >= 0 {
			out[end.row] -= end.weight * float32(math.Log(float64(rates.Row(end.row, bins)[end.bin])))
		}
	}
}

func (s *loss) Backward(x, dx *fused.Values) {
	for i, end := range s.endings {
		dRates, dOut := kernel.Matrix{Data: dx.In, Stride: bins}.At(i*s.rows, 0), dx.Out[i*s.rows:]
		clear(s.weighted)
		kernel.AddScaled(s.weighted, end.weight, s.exposure.Row(i, bins))
		kernel.Product(dRates, kernel.Zero, kernel.Matrix{Data: dOut, Stride: 1}, kernel.Repeat(s.weighted), s.rows, bins, 1)
		if end.row >= 0 {
			dRates.Row(end.row, bins)[end.bin] -= dOut[end.row] * end.weight / x.In[(i*s.rows+end.row)*bins+end.bin]
		}
	}
}
