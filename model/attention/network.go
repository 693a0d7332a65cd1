package attention

import (
	"math"

	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/internal/attend"
	"github.com/nextwhen/nextwhen/model/internal/fused"
	"github.com/nextwhen/nextwhen/model/internal/kernel"
	"github.com/nextwhen/nextwhen/model/internal/neural"
)

const (
	heads  = 2
	width  = kernel.TokenWidth // which is attend.HeadWidth for each head
	hidden = 64
	// An effect's summary is a mean token, a log mass and a mean vote for each head.
	summaryWidth  = width + 2*heads
	summaryStride = width + kernel.Lanes
	// newestTypes is the number of events whose types reach the head directly.
	newestTypes = 2
	dropout     = 0.1
	// voteScale multiplies votes at first, so that they are learned sooner than the rest.
	voteScale = 4
)

// network places the weights of each stage, for one frame. It implements neural.Network.
type network struct {
	frame     *neural.Frame
	layout    fused.Layout
	rows, pad int // pad is rows, padded
	// recent is the number of newest events that an abridged history keeps.
	recent int

	// One table holds all of a token's parts, types first. Lags have the same rows in the table of biases.
	types                                                       fused.Block
	firstLag, firstAge, firstGap, firstEarlier, firstRecurrence int32
	knots                                                       []int32 // numberKnot, tabulated
	tokensSize                                                  int

	query             fused.Block // [width][effect]
	edgeBias, lagBias fused.Block // one table, with columns [head][effect]
	edgeVotes         fused.Block
	summariseSize     int

	contextTable, mix, newest, gate, typeBias, out, outBias, voteOut fused.Block
	headSize                                                         int
}

func newNetwork(frame *neural.Frame) *network {
	rows := frame.Domain.Vocabulary.Rows()
	n := &network{frame: frame, rows: rows, pad: kernel.Pad(rows), recent: max(leastRecent, usualTokens-rows)}
	add := n.layout.Add
	knots := func(count int, spread float64) (first int32) {
		first = int32(n.layout.Size / width)
		add(fused.Block{Rows: count, Cols: width, Spread: spread, Decay: 1, SmoothRows: 0.5})
		return first
	}

	n.types = add(fused.Block{Rows: rows, Cols: width, TypeRows: true, Spread: 0.3, Decay: 1})
	n.firstLag, n.firstAge, n.firstGap = knots(numberKnots, 0.3), knots(neural.AgeKnots, 0.3), knots(neural.GapKnots, 0.3)
	n.firstEarlier, n.firstRecurrence = knots(numberKnots, 0.05), knots(neural.AgeKnots, 0.05)
	for number := range frame.History {
		n.knots = append(n.knots, numberKnot(number))
	}
	n.tokensSize = n.layout.EndStage()

	n.query = add(fused.Block{Rows: width, Cols: n.pad, TypeCols: true, Spread: 0.3, Decay: 1})
	n.edgeBias = add(fused.Block{Rows: rows, Cols: heads * n.pad, TypeRows: true, TypeCols: true, Decay: 1})
	n.lagBias = add(fused.Block{Rows: numberKnots, Cols: heads * n.pad, TypeCols: true})
	n.edgeVotes = add(fused.Block{Rows: rows, Cols: heads * n.pad, TypeRows: true, TypeCols: true, Decay: 1})
	n.summariseSize = n.layout.EndStage()

	n.contextTable = add(fused.Block{Rows: contextRows, Cols: hidden, Spread: 0.05, Decay: 20, SmoothRows: 1})
	n.mix = add(fused.Block{Rows: summaryWidth, Cols: hidden, Spread: 0.1, Decay: 1})
	n.newest = add(fused.Block{Rows: rows, Cols: newestTypes * hidden, TypeRows: true, Spread: 0.1, Decay: 1})
	n.gate = add(fused.Block{Rows: rows, Cols: hidden, TypeRows: true, Decay: 1})
	n.typeBias = add(fused.Block{Rows: rows, Cols: hidden, TypeRows: true, Spread: 0.3, Decay: 1})
	n.out = add(fused.Block{Rows: hidden, Cols: neural.Bins, Spread: 0.03, Decay: 1, SmoothCols: 2})
	n.outBias = add(fused.Block{Rows: rows, Cols: neural.Bins, TypeRows: true, SmoothCols: 2})
	n.voteOut = add(fused.Block{Rows: heads, Cols: neural.Bins, SmoothCols: 2})
	n.headSize = n.layout.EndStage()
	return n
}

func (n *network) Layout() *fused.Layout { return &n.layout }

func (n *network) Embeddings() fused.Block { return n.types }

func (n *network) Abridgeable() bool { return n.frame.History > n.recent }

// Start also points the first head at the newest events, and the second further back.
func (n *network) Start(weights []float32, rates model.Floats) {
	for row, rate := range rates {
		kernel.Fill(n.outBias.Of(weights).Row(row, neural.Bins), float32(math.Log(float64(rate))))
	}
	kernel.Fill(n.voteOut.Of(weights).Data, voteScale)
	for lag := range neural.MaxHistory {
		for h, slope := range [heads]float64{2, 0.67} {
			kernel.Fill(n.lagBias.Of(weights).At(int(numberKnot(lag)), h*n.pad).Data[:n.pad], float32(0.5-slope*math.Log1p(float64(lag))))
		}
	}
}

// edges views a mask, or its gradient, as [cause][effect].
func (n *network) edges(mask []float32) kernel.Matrix {
	return kernel.Matrix{Data: mask, Stride: n.pad}
}

// rowsOf views one history's part of values that have a row for each history and effect.
func (n *network) rowsOf(site attend.Site, values []float32, stride int) kernel.Matrix {
	return kernel.Matrix{Data: values[site.Slot*n.rows*stride:], Stride: stride}
}
