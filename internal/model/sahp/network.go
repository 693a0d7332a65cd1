package sahp

import (
	"math"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/attend"
	"github.com/nextwhen/nextwhen/internal/model/fused"
	"github.com/nextwhen/nextwhen/internal/model/kernel"
	"github.com/nextwhen/nextwhen/internal/model/neural"
	"github.com/nextwhen/nextwhen/model"
)

// network places the weights of each stage, for one frame. It implements neural.Network.
type network struct {
	Shape
	frame       *neural.Frame
	layout      fused.Layout
	rows, width int

	types, shift fused.Block
	// values holds each layer's g.
	values []fused.Block
	// For each type, readout holds W_μ, W_η and W_γ, and offsets their biases and a log scale.
	readout, offsets               fused.Block
	embedSize, layerSize, headSize int
}

func (s Shape) network(frame *neural.Frame) neural.Network {
	n := &network{Shape: s, frame: frame, rows: frame.Domain.Vocabulary.Rows(), width: s.Heads * attend.HeadWidth}
	add, unit, names := n.layout.Add, 1/math.Sqrt(float64(n.width)), frame.Domain.Vocabulary.Names()
	n.types = add(fused.Block{RowNames: names, Cols: n.width, Spread: 0.5, Decay: 1})
	n.shift = add(fused.Block{Rows: 1, Cols: n.width, Spread: 0.5})
	n.embedSize = n.layout.EndStage()
	for range s.Layers {
		n.values = append(n.values, add(fused.Block{Rows: n.width, Cols: n.width, Spread: unit / 2, Decay: 1}))
		n.layerSize = n.layout.EndStage()
	}
	n.readout = add(fused.Block{RowNames: names, Cols: outputs * n.width, Spread: unit / 4, Decay: 1})
	n.offsets = add(fused.Block{RowNames: names, Cols: kernel.Lanes})
	n.headSize = n.layout.EndStage()
	return n
}

func (n *network) Layout() *fused.Layout { return &n.layout }

func (n *network) Embeddings() fused.Block { return n.types }

// Start sets μ and η well inside the range where gelu rises.
func (n *network) Start(weights []float32, rates model.Floats) {
	const level = 1.0
	for row, rate := range rates {
		offsets := n.offsets.Of(weights).Row(row, kernel.Lanes)
		offsets[mu], offsets[eta] = level, level
		y, _ := gelu(level)
		offsets[logScale] = float32(math.Log(float64(rate) / softplus(y)))
	}
}

// batch holds a few histories. It implements neural.Batch.
//
// Between stages, each history is a matrix with a row for each of its events,
// newest first, and then a row for each candidate type, which stands at the newest event's place.
type batch struct {
	*network
	neural.Windows
	capacity int
	learning bool
	// causes holds each token's row, and ages its place on the frame's ruler of ages, from 0 to 1.
	causes []kernel.Term
	ages   []float32
}

func (n *network) NewBatch(capacity int, learning bool) neural.Batch {
	tokens := capacity * n.frame.History
	return &batch{
		network: n, Windows: neural.NewWindows(capacity), capacity: capacity, learning: learning,
		causes: make([]kernel.Term, tokens), ages: make([]float32, tokens),
	}
}

func (b *batch) causesOf(site attend.Site) []kernel.Term { return b.causes[site.First:][:site.Tokens] }

func (b *batch) Add(h event.History, typeRows []int32) {
	site := b.Open(len(h.Entries), b.rows)
	for lag := range site.Tokens {
		e := h.Entries[site.Tokens-1-lag]
		b.causes[site.First+lag] = kernel.Whole(typeRows[e.Type])
		b.ages[site.First+lag] = b.frame.Ages.Place(uint64(h.Last().Time-e.Time)).Position() / (neural.AgeKnots - 1)
	}
}

func (b *batch) Stages() []fused.Stage {
	stages := []fused.Stage{newEmbed(b)}
	for i, values := range b.values {
		stages = append(stages, newLayer(b, values, i == b.Layers-1))
	}
	return append(stages, newHead(b))
}

// stateSize returns the number of values between two stages.
func (b *batch) stateSize() int { return b.capacity * (b.frame.History + b.rows) * b.width }

// state views one history's events and candidates among the values between two stages.
func (b *batch) state(site attend.Site, values []float32) (events, candidates kernel.Matrix) {
	events = kernel.Matrix{Data: values, Stride: b.width}.At(site.First+site.Slot*b.rows, 0)
	return events, events.At(site.Tokens, 0)
}
