package attention

import (
	"github.com/nextwhen/nextwhen/model/internal/fused"
	"github.com/nextwhen/nextwhen/model/internal/kernel"
)

const (
	headWidth = kernel.Lanes
	// lagKnots covers maxHistory events: see lagKnot.
	lagKnots   = 36
	maxHistory = 1024
	countKnots = 10
	recentGaps = 3
	// scoreLimit and rateLimit clamp the logarithms of attention weights and of rates.
	scoreLimit, rateLimit = 20, 30
)

var (
	heads = 2
	width = heads * headWidth
	// summary is what an effect gathers: a mean token and a log mass for each head.
	summary       = width + heads
	summaryStride = width + kernel.Lanes
	hidden        = 64
	bins          = 32
	ageKnots      = 16
	gapKnots      = 12
	dropout       = float32(0.1)
	spread        = 0.3
)

// network is the placing of the weights for some number of vocabulary rows.
type network struct {
	fused.Layout
	rows, pad int // pad is rows, padded

	// One table holds a token's parts: its type, lag, age and the gap before it.
	types                           fused.Block
	firstLag, firstAge, firstGap    int32
	query                           fused.Block // transposed: [width][effect]
	edgeBias, lagBias               fused.Block // one table, with columns [head][effect]
	context, mix, typeBias, gate    fused.Block
	out, outBias                    fused.Block
	tokenSize, attendSize, headSize int
}

func newNetwork(rows int) *network {
	n := &network{rows: rows, pad: kernel.Pad(rows)}
	n.types = n.Add(fused.Block{Rows: rows, Cols: width, TypeRows: true, Spread: spread})
	n.Add(fused.Block{Rows: lagKnots + ageKnots + gapKnots, Cols: width, Spread: 0.3})
	n.firstLag = int32(rows)
	n.firstAge = n.firstLag + lagKnots
	n.firstGap = n.firstAge + int32(ageKnots)
	n.tokenSize = n.EndStage()

	n.query = n.Add(fused.Block{Rows: width, Cols: n.pad, TypeCols: true, Spread: 0.3})
	n.edgeBias = n.Add(fused.Block{Rows: rows, Cols: heads * n.pad, TypeRows: true, TypeCols: true})
	n.lagBias = n.Add(fused.Block{Rows: lagKnots, Cols: heads * n.pad, TypeCols: true, Steady: true})
	n.attendSize = n.EndStage()

	n.context = n.Add(fused.Block{Rows: contextRows, Cols: hidden, Spread: 0.05})
	n.mix = n.Add(fused.Block{Rows: summary, Cols: hidden, Spread: 0.1})
	n.typeBias = n.Add(fused.Block{Rows: rows, Cols: hidden, TypeRows: true, Spread: spread})
	n.gate = n.Add(fused.Block{Rows: rows, Cols: hidden, TypeRows: true})
	n.out = n.Add(fused.Block{Rows: hidden, Cols: bins, Spread: 0.007})
	n.outBias = n.Add(fused.Block{Rows: rows, Cols: bins, TypeRows: true, Steady: true})
	n.headSize = n.EndStage()
	return n
}

// stages returns the forward pass over a batch, which ends in the rate of each
// sample, type and bin.
func (n *network) stages(b *batch) []fused.Stage {
	return []fused.Stage{newTokens(n, b), newAttend(n, b), newHead(n, b)}
}

func matrix(rows, cols int) kernel.Matrix {
	return kernel.Matrix{Data: kernel.Alloc(rows * cols), Stride: cols}
}
