package sahp

import (
	"math"

	"github.com/nextwhen/nextwhen/internal/model/attend"
	"github.com/nextwhen/nextwhen/internal/model/fused"
	"github.com/nextwhen/nextwhen/internal/model/kernel"
)

// embed adds a type's embedding to a sinusoidal position that time shifts:
//
//	x_jk = E[type_j, k] + sin(ω_k·lag_j + 2π·w_k·age_j)
//
// with a cosine in each odd place. A candidate has lag and age 0, so nothing of
// the event to be predicted enters it.
type embed struct {
	*batch
	// positions holds ω_k·lag for each lag, and waves is scratch. Angles are in turns.
	positions, waves kernel.Matrix
	quarter          []float32
}

func newEmbed(b *batch) *embed {
	s := &embed{
		batch: b, positions: kernel.NewMatrix(b.frame.History, b.width), waves: kernel.NewMatrix(b.frame.History, b.width),
		quarter: kernel.Fill(kernel.Alloc(b.width), 0.25),
	}
	for lag := range b.frame.History {
		for k := range b.width {
			frequency := math.Pow(10_000, -float64(k-k%2)/float64(b.width))
			// Pairs are dealt to the heads in turn, so that each has fast and slow ones.
			pair := k / 2
			place := pair%b.Heads*attend.HeadWidth + pair/b.Heads*2 + k%2
			s.positions.Row(lag, b.width)[place] = float32(float64(lag)*frequency/(2*math.Pi) + float64(k%2)/4)
		}
	}
	return s
}

func (s *embed) Shape() fused.Shape {
	return fused.Shape{Name: "embed", Weights: s.embedSize, Out: s.stateSize()}
}

func (s *embed) agesOf(site attend.Site) kernel.Matrix {
	return kernel.Matrix{Data: s.ages[site.First:], Stride: 1}
}

// angles sets waves to the angle of each token and place.
func (s *embed) angles(site attend.Site, weights []float32) {
	kernel.Product(s.waves, s.positions, s.agesOf(site), s.shift.In(weights), site.Tokens, s.width, 1)
}

func (s *embed) Forward(x *fused.Values) {
	types := s.types.In(x.Weights)
	for _, site := range s.Sites {
		events, candidates := s.state(site, x.Out)
		s.angles(site, x.Weights)
		kernel.Sin(s.waves.Data, s.waves.Data[:site.Tokens*s.width])
		kernel.Gather(events, types, s.causesOf(site), 1, s.width)
		kernel.Add(events, events, s.waves, site.Tokens, s.width)
		kernel.Add(candidates, types, kernel.Repeat(s.waves.Data), s.rows, s.width)
	}
}

func (s *embed) Backward(x, dx *fused.Values) {
	dTypes, dShift := s.types.In(dx.Weights), s.shift.In(dx.Weights)
	for _, site := range s.Sites {
		dEvents, dCandidates := s.state(site, dx.Out)
		kernel.Scatter(dTypes, dEvents, s.causesOf(site), 1, s.width)
		kernel.Add(dTypes, dTypes, dCandidates, s.rows, s.width)
		s.angles(site, x.Weights)
		kernel.Add(s.waves, s.waves, kernel.Repeat(s.quarter), site.Tokens, s.width)
		kernel.Sin(s.waves.Data, s.waves.Data[:site.Tokens*s.width])
		kernel.Mul(s.waves, s.waves, dEvents, site.Tokens, s.width)
		kernel.ProductT(dShift, dShift, s.agesOf(site), s.waves, 1, s.width, site.Tokens)
	}
	kernel.Scale(dShift.Row(0, s.width), 2*math.Pi)
}
