package watch

import (
	"math"

	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/internal/clock"
	"github.com/nextwhen/nextwhen/model/internal/fused"
	"github.com/nextwhen/nextwhen/model/internal/kernel"
)

// loss is the weighted negative log-likelihood of the time to each type: ∫rate,
// less ln rate where it occurred. It is the last stage of a bilevel.Pass, and the pass itself.
type loss struct {
	*summary
	questions         *questions
	typeRows          []int32
	capacity, targets int
	// These have a row of bins for each type, and within it for each sample.
	exposure, rates []float32
	// occurrences holds, for each type, the places among its rates where it occurred.
	occurrences [][]int
	// weights has a row of bins for each sample.
	weights, hazards []float32
	edges            clock.Edges
	outT             kernel.Matrix
}

func newLoss(h *Head, q *questions, typeRows []int32, capacity int) *loss {
	targets := h.Vocabulary.Other()
	size := targets * capacity * bins
	return &loss{
		summary: newSummary(h, capacity), questions: q, typeRows: typeRows, capacity: capacity, targets: targets,
		exposure: kernel.Alloc(size), occurrences: make([][]int, targets), rates: kernel.Alloc(size), hazards: kernel.Alloc(kernel.Pad(targets * capacity)),
		weights: kernel.Alloc(capacity * bins), outT: kernel.NewMatrix(bins, width),
	}
}

func (s *loss) Stages() []fused.Stage { return []fused.Stage{s.summary, s} }

func (s *loss) Hazards() []float32 { return s.hazards }

func (s *loss) of(values []float32, row int) []float32 {
	return values[row*s.capacity*bins:][:len(s.terms)*bins]
}

func (s *loss) Load(samples []*model.Sample, noise uint64, _ bool) {
	s.reset(noise)
	for row := range s.occurrences {
		s.occurrences[row] = s.occurrences[row][:0]
	}
	for i, sample := range samples {
		s.add(&sample.History, sample.Gap, s.typeRows)
		start := sample.Start()
		s.edges = s.Clock.After(s.edges, start, sample.Gap)
		kernel.Fill(binRows(s.weights).Row(i, bins), sample.Weight)
		for row := range s.targets {
			seconds, occurs := s.questions.answer(sample, row)
			z, _ := s.Clock.At(start, seconds)
			if bin := s.edges.Expose(binRows(s.exposure).Row(row*s.capacity+i, bins), z); occurs {
				s.occurrences[row] = append(s.occurrences[row], i*bins+bin)
			}
		}
	}
}

func (s *loss) Shape() fused.Shape {
	return fused.Shape{Name: "loss", Weights: s.ratesSize, Out: len(s.hazards)}
}

func (s *loss) Forward(x *fused.Values) {
	clear(x.Out)
	count := len(s.terms)
	for row := range s.targets {
		rates, hazards := s.of(s.rates, row), s.hazards[row*s.capacity:][:count]
		s.ratesOf(rates, x.In, count, row, x.Weights)
		kernel.Dots(hazards, binRows(rates), binRows(s.of(s.exposure, row)), bins)
		out := x.Out[row*s.capacity:][:count]
		for i, hazard := range hazards {
			out[i] = s.weights[i*bins] * hazard
		}
		for _, at := range s.occurrences[row] {
			out[at/bins] -= s.weights[at] * float32(math.Log(float64(rates[at])))
		}
	}
}

// Backward takes every output's gradient to be 1, as it is for a last stage.
func (s *loss) Backward(x, dx *fused.Values) {
	count, dHidden := len(s.terms), hiddenRows(dx.In)
	clear(dx.In)
	for row := range s.targets {
		d := binRows(s.of(s.rates, row)) // becomes the gradient of their logarithms
		kernel.Mul(d, d, binRows(s.of(s.exposure, row)), count, bins)
		for _, at := range s.occurrences[row] {
			d.Data[at]--
		}
		kernel.Mul(d, d, binRows(s.weights), count, bins)
		dBias, dOut := s.outBias.In(dx.Weights).Row(row, bins), s.out.In(dx.Weights).At(row*width, 0)
		kernel.SumRows(dBias, dBias, d, count)
		kernel.ProductT(dOut, dOut, hiddenRows(x.In), d, width, bins, count)
		kernel.Transpose(s.outT, s.out.In(x.Weights).At(row*width, 0), width, bins)
		kernel.Product(dHidden, dHidden, d, s.outT, count, width, bins)
	}
}

func binRows(values []float32) kernel.Matrix { return kernel.Matrix{Data: values, Stride: bins} }
