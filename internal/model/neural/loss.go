package neural

import (
	"math"

	"github.com/nextwhen/nextwhen/internal/model/fused"
	"github.com/nextwhen/nextwhen/internal/model/kernel"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/bilevel"
)

// loss is each sample's weighted negative log-likelihood, split by effect: ∫λ_u,
// less ln λ_u for the type that came. The clock's own slope, which no weight
// changes, is left out. It is the last stage of a bilevel.Pass, and the pass itself.
type loss struct {
	frame    *Frame
	batch    Batch
	rows     int
	typeRows []int32
	// exposure holds the clock time that each sample spent in each bin.
	exposure          kernel.Matrix
	endings           []ending
	hazards, weighted []float32
}

// ending is how a sample ended. Its row is −1 if it was censored.
type ending struct {
	row, bin int
	weight   float32
}

func newLoss(frame *Frame, network Network, typeRows []int32, capacity int) *loss {
	rows := frame.Domain.Vocabulary.Rows()
	return &loss{
		frame: frame, batch: network.NewBatch(capacity, true), rows: rows, typeRows: typeRows,
		exposure: kernel.NewMatrix(capacity, Bins), hazards: kernel.Alloc(kernel.Pad(capacity * rows)), weighted: kernel.Alloc(Bins),
	}
}

func (s *loss) Stages() []fused.Stage { return append(s.batch.Stages(), s) }

func (s *loss) Hazards() []float32 { return s.hazards }

func (s *loss) Load(samples []*model.Sample, noise uint64, hidden bilevel.Hidden) {
	s.batch.Reset(noise, hidden)
	s.endings = s.endings[:0]
	c := s.frame.Clock
	for i, sample := range samples {
		s.batch.Add(sample.History.Newest(s.frame.History), s.typeRows)
		z, _ := c.At(sample.Start(), sample.Gap)
		end := ending{row: -1, bin: c.Bins.Expose(s.exposure.Row(i, Bins), z), weight: sample.Weight}
		if !sample.Censored {
			end.row = int(s.typeRows[sample.Next])
		}
		s.endings = append(s.endings, end)
	}
}

func (s *loss) Shape() fused.Shape { return fused.Shape{Name: "loss", Out: len(s.hazards)} }

func (s *loss) rates(values []float32, sample int) kernel.Matrix {
	return kernel.Matrix{Data: values[sample*s.rows*Bins:], Stride: Bins}
}

func (s *loss) Forward(x *fused.Values) {
	clear(x.Out)
	for i, end := range s.endings {
		rates, hazards, out := s.rates(x.In, i), s.hazards[i*s.rows:][:s.rows], x.Out[i*s.rows:][:s.rows]
		kernel.Dots(hazards, rates, kernel.Repeat(s.exposure.Row(i, Bins)), Bins)
		for u, hazard := range hazards {
			out[u] = end.weight * hazard
		}
		if end.row >= 0 {
			out[end.row] -= end.weight * float32(math.Log(float64(rates.Row(end.row, Bins)[end.bin])))
		}
	}
}

func (s *loss) Backward(x, dx *fused.Values) {
	for i, end := range s.endings {
		dRates, dOut := s.rates(dx.In, i), dx.Out[i*s.rows:]
		clear(s.weighted)
		kernel.AddScaled(s.weighted, end.weight, s.exposure.Row(i, Bins))
		kernel.Product(dRates, kernel.Zero, kernel.Matrix{Data: dOut, Stride: 1}, kernel.Repeat(s.weighted), s.rows, Bins, 1)
		if end.row >= 0 {
			dRates.Row(end.row, Bins)[end.bin] -= dOut[end.row] * end.weight / s.rates(x.In, i).Row(end.row, Bins)[end.bin]
		}
	}
}
