package sahp

import (
	"github.com/nextwhen/nextwhen/internal/model/attend"
	"github.com/nextwhen/nextwhen/internal/model/fused"
	"github.com/nextwhen/nextwhen/internal/model/kernel"
)

const (
	// scoreScale is 1/√attend.HeadWidth.
	scoreScale = 0.25
	// massFloor makes h zero, and not 0/0, where every token is masked.
	massFloor = 0.01
	dropout   = 0.1
)

// layer is causal attention under the mask. For each head and each row i of the state,
//
//	h_i = Σ_j G[type_j, type_i]·exp(x_i·x_j/4)·g(x_j) / Σ_j G[type_j, type_i]·exp(x_i·x_j/4)
//
// over the events j that are no newer than i, with g linear. A lower layer adds
// h to the events and the candidates; the last layer replaces the candidates by it.
type layer struct {
	*batch
	g         fused.Block
	last      bool
	attention *attend.Attention
	dropout   *fused.Dropout
	// For each history: g(x) of its events, and the result of attention for its queries.
	valueRows, results []float32
	// Scratch for one history.
	queries, queriesT, dQueriesT, open, dValues, dResults, gT kernel.Matrix
}

func newLayer(b *batch, g fused.Block, last bool) *layer {
	history, most := b.frame.History, b.rows
	if !last {
		most += history
	}
	pad, wide := kernel.Pad(most), b.width+kernel.Lanes
	return &layer{
		batch: b, g: g, last: last, attention: attend.New(b.Heads, massFloor, b.capacity, history, most, b.learning),
		dropout:   fused.NewDropout(dropout, most*wide),
		valueRows: kernel.Alloc(b.stateSize()), results: kernel.Alloc(b.capacity * most * wide),
		queries: kernel.NewMatrix(most, b.width), queriesT: kernel.NewMatrix(b.width, pad), dQueriesT: kernel.NewMatrix(b.width, pad),
		open: kernel.NewMatrix(history, pad), dValues: kernel.NewMatrix(history, b.width), dResults: kernel.NewMatrix(most, wide),
		gT: kernel.NewMatrix(b.width, b.width),
	}
}

func (s *layer) Shape() fused.Shape {
	return fused.Shape{Name: "layer", Weights: s.layerSize, Out: s.stateSize(), Masked: true}
}

// asking returns the site with this layer's queries, and the state's row at which they start.
func (s *layer) asking(site attend.Site) (_ attend.Site, first int) {
	if s.last {
		return site, site.Tokens
	}
	site.Queries += site.Tokens
	return site, 0
}

// operands also sets queries and queriesT.
func (s *layer) operands(site attend.Site, first int, in []float32) attend.Operands {
	events, _ := s.state(site, in)
	values, _ := s.state(site, s.valueRows)
	queries := s.queries.Data[:site.Queries*s.width]
	copy(queries, events.At(first, 0).Data)
	kernel.Scale(queries, scoreScale)
	kernel.Transpose(s.queriesT, s.queries, site.Queries, s.width)
	results := kernel.Matrix{Data: s.results[site.Slot*len(s.dResults.Data):], Stride: s.dResults.Stride}
	return attend.Operands{Keys: events, Values: values, QueriesT: s.queriesT, Lookups: s.attention.ByToken(site, s.open), Out: results}
}

// eachEdge visits each token with its type's row of a mask and its row of open.
// Of the queries that are events, a token is seen by itself and the newer ones: those that come first.
func (s *layer) eachEdge(site attend.Site, mask []float32, visit func(edges, open []float32, seenBy []kernel.Term)) {
	causes := s.causesOf(site)
	for j, cause := range causes {
		seenBy := causes[:j+1]
		if s.last {
			seenBy = nil
		}
		visit(mask[int(cause.Row)*kernel.Pad(s.rows):][:s.rows], s.open.Row(j, site.Queries), seenBy)
	}
}

func (s *layer) noise(site attend.Site) uint64 {
	if s.Noise == 0 {
		return 0
	}
	return s.Noise + uint64(97*site.Slot)
}

func (s *layer) Forward(x *fused.Values) {
	for _, site := range s.Sites {
		site, first := s.asking(site)
		operands := s.operands(site, first, x.In)
		kernel.Product(operands.Values, kernel.Zero, operands.Keys, s.g.In(x.Weights), site.Tokens, s.width, s.width)
		s.eachEdge(site, x.Mask, func(edges, open []float32, seenBy []kernel.Term) {
			clear(open)
			for i, effect := range seenBy {
				open[i] = edges[effect.Row]
			}
			copy(open[len(open)-len(edges):], edges)
		})
		s.attention.Forward(site, &operands)

		dropped := s.dResults
		s.dropout.Apply(dropped.Data, operands.Out.Data[:site.Queries*dropped.Stride], s.noise(site))
		out, _ := s.state(site, x.Out)
		kept := operands.Keys
		if s.last {
			kept = kernel.Repeat(zeros)
		}
		kernel.Add(out.At(first, 0), kept, dropped, site.Queries, s.width)
	}
}

var zeros = kernel.Alloc(MaxHeads * attend.HeadWidth)

func (s *layer) Backward(x, dx *fused.Values) {
	kernel.Transpose(s.gT, s.g.In(x.Weights), s.width, s.width)
	for _, site := range s.Sites {
		site, first := s.asking(site)
		operands := s.operands(site, first, x.In)
		dIn, _ := s.state(site, dx.In)
		dOut, _ := s.state(site, dx.Out)
		if all := dIn.Data[:(site.Tokens+s.rows)*s.width]; s.last {
			clear(all)
		} else {
			copy(all, dOut.Data)
		}
		dResults := s.dResults.Data[:site.Queries*s.dResults.Stride]
		clear(dResults)
		kernel.Add(s.dResults, s.dResults, dOut.At(first, 0), site.Queries, s.width)
		s.dropout.Apply(dResults, dResults, s.noise(site))

		clear(s.dValues.Data[:site.Tokens*s.width])
		clear(s.dQueriesT.Data)
		gradients := attend.Operands{Keys: dIn, Values: s.dValues, QueriesT: s.dQueriesT, Out: s.dResults}
		if dx.Mask != nil {
			gradients.Open = s.open
		}
		s.attention.Backward(site, &operands, &gradients, s.queries)

		kernel.Transpose(s.queries, s.dQueriesT, s.width, site.Queries)
		kernel.AddScaled(dIn.At(first, 0).Data, scoreScale, s.queries.Data[:site.Queries*s.width])
		kernel.Product(dIn, dIn, s.dValues, s.gT, site.Tokens, s.width, s.width)
		kernel.ProductT(s.g.In(dx.Weights), s.g.In(dx.Weights), operands.Keys, s.dValues, s.width, s.width, site.Tokens)
		if dx.Mask != nil {
			s.eachEdge(site, dx.Mask, func(dEdges, dOpen []float32, seenBy []kernel.Term) {
				for i, effect := range seenBy {
					dEdges[effect.Row] += dOpen[i]
				}
				for u, d := range dOpen[len(dOpen)-len(dEdges):] {
					dEdges[u] += d
				}
			})
		}
	}
}
