package attention

import (
	"slices"

	"github.com/nextwhen/nextwhen/event"
	attending "github.com/nextwhen/nextwhen/internal/model/attend"
	"github.com/nextwhen/nextwhen/internal/model/fused"
	"github.com/nextwhen/nextwhen/internal/model/kernel"
	"github.com/nextwhen/nextwhen/internal/model/neural"
	"github.com/nextwhen/nextwhen/internal/model/ruler"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/bilevel"
)

// format2 is the network of model files 1 and 2, which is served and never trained. Each effect has its
// own query and attends to every token, all effects have a hidden layer, and SiLU stands for the ramp:
//
//	w_ju    = G[type_j, u]·exp(q_u·x_j + B[type_j, u] + b[lag_j, u]),  m_u = 1 + Σ_j w_ju
//	h_u     = [Σ_j w_ju·x_j / m_u, ln(m_u)/2, Σ_j w_ju·V[type_j, u] / m_u]
//	mixed_u = W₁·h_u + context + Σ_{newest j} G[type_j, u]·N_j[type_j]
//	rate_u  = exp(W₂·silu((1 + g_u)∘mixed_u + c_u) + W₃·(the V part of h_u) + d_u)
type format2 struct {
	frame                                                       *neural.Frame
	layout                                                      fused.Layout
	firstLag, firstAge, firstGap, firstEarlier, firstRecurrence int32
	rows, pad                                                   int
	// recent is the number of newest events that get a token. Of older ones, only each row's newest does.
	recent int

	query, edgeBias, edgeVotes, context, mix, newest, gate, typeBias, out, outBias, voteOut fused.Block
}

const format2Hidden, format2Summary = 64, width + 2*heads

func newFormat2(frame *neural.Frame, abridged bool) *format2 {
	rows := frame.Domain.Vocabulary.Rows()
	n := &format2{frame: frame, rows: rows, pad: kernel.Pad(rows), recent: frame.History}
	if abridged {
		n.recent = max(8, 32-rows)
	}
	add := func(rows, cols int) fused.Block { return n.layout.Add(fused.Block{Rows: rows, Cols: cols}) }
	part := func(count int) int32 {
		add(count, width)
		return int32(n.layout.Size/width - count)
	}
	part(rows)
	n.firstLag, n.firstAge, n.firstGap = part(numberKnots), part(neural.AgeKnots), part(neural.GapKnots)
	n.firstEarlier, n.firstRecurrence = part(numberKnots), part(neural.AgeKnots)
	n.query, n.edgeBias, n.edgeVotes = add(width, n.pad), add(rows+numberKnots, heads*n.pad), add(rows, heads*n.pad)
	n.context, n.mix, n.newest = add(contextRows, format2Hidden), add(format2Summary, format2Hidden), add(rows, newestTypes*format2Hidden)
	n.gate, n.typeBias = add(rows, format2Hidden), add(rows, format2Hidden)
	n.out, n.outBias, n.voteOut = add(format2Hidden, neural.Bins), add(rows, neural.Bins), add(heads, neural.Bins)
	return n
}

// upgradeFormat1 gives weights of format 1 zeros for the parts that its tokens lacked, so that they predict the same.
func upgradeFormat1(weights model.Floats, domain model.Domain) model.Floats {
	const lacking = (numberKnots + neural.AgeKnots) * width
	if n := newFormat2(&neural.Frame{Domain: domain}, false); len(weights)+lacking == n.layout.Size {
		return slices.Insert(weights, int(n.firstEarlier)*width, make(model.Floats, lacking)...)
	}
	return weights
}

func (n *format2) Layout() *fused.Layout { return &n.layout }

// format2Batch holds one history, and is its own only stage.
type format2Batch struct {
	*format2
	causes []tally
	// tallies holds that of each event's cause, just after it.
	tallies   []tally
	attention *attending.Attention
	tokens    []kernel.Token
	terms     []kernel.Term
	described [contextTerms]kernel.Term

	zeros, contextRow        []float32
	embedded, summary, layer kernel.Matrix
}

func (n *format2) NewBatch(int, bool) neural.Batch {
	history := n.frame.History
	return &format2Batch{
		format2: n, causes: make([]tally, n.rows), tallies: make([]tally, history), attention: attending.New(heads, 1, 1, history, n.rows, false),
		tokens: make([]kernel.Token, history), terms: make([]kernel.Term, history*plainTerms), zeros: kernel.Alloc(history * width), contextRow: kernel.Alloc(format2Hidden),
		embedded: kernel.NewMatrix(history, width), summary: kernel.NewMatrix(n.rows, kernel.Pad(format2Summary)), layer: kernel.NewMatrix(n.rows, format2Hidden),
	}
}

func (*format2Batch) Reset(uint64, bilevel.Hidden) {}

func (b *format2Batch) Add(h event.History, typeRows []int32) {
	describe(b.described[:], b.frame, &h, h.Entries[0].Time)
	clear(b.causes)
	for i, e := range h.Entries {
		c := &b.causes[typeRows[e.Type]]
		c.add(i, e.Time)
		b.tallies[i] = *c
	}
	b.tokens, b.terms = b.tokens[:0], b.terms[:0]
	for i, e := range slices.Backward(h.Entries) {
		row, lag, t := typeRows[e.Type], len(h.Entries)-1-i, &b.tallies[i]
		if lag >= b.recent && int(b.causes[row].newest) != i+1 {
			continue
		}
		b.tokens = append(b.tokens, kernel.Token{Cause: row, Lag: b.firstLag + knotOf(lag)})
		b.terms = append(b.terms, kernel.Whole(row), kernel.Whole(b.firstLag+knotOf(lag)), kernel.Whole(b.firstEarlier+knotOf(int(t.count-1))))
		for _, between := range [...]kernel.Term{
			b.frame.Ages.Place(uint64(h.Last().Time - e.Time)).Between(b.firstAge),
			b.frame.Gaps.Place(gapBefore(&h, i)).Between(b.firstGap), b.frame.Ages.Place(t.recurrence()).Between(b.firstRecurrence),
		} {
			below, above := ruler.Hats(between)
			b.terms = append(b.terms, below, above)
		}
	}
}

func (b *format2Batch) Stages() []fused.Stage { return []fused.Stage{b} }

func (b *format2Batch) Shape() fused.Shape {
	return fused.Shape{Name: "format 2", Weights: b.layout.Size, Out: b.rows * neural.Bins, Masked: true}
}

func (b *format2Batch) Forward(x *fused.Values) {
	w, mask, embedded := x.Weights, kernel.Matrix{Data: x.Mask, Stride: b.pad}, b.embedded.Data[:len(b.tokens)*width]
	kernel.Gather(b.embedded, wide(w), b.terms, plainTerms, width)
	kernel.SiLU(embedded, embedded, embedded, b.zeros, b.zeros)
	b.attention.Forward(attending.Site{Tokens: len(b.tokens), Queries: b.rows}, &attending.Operands{
		Keys: b.embedded, Values: b.embedded, QueriesT: b.query.In(w), Voting: true, Out: b.summary,
		Lookups: kernel.Lookups{Tokens: b.tokens, Open: mask, Bias: b.edgeBias.In(w), Votes: b.edgeVotes.In(w)},
	})
	kernel.Gather(kernel.Repeat(b.contextRow), b.context.In(w), b.described[:], contextTerms, format2Hidden)
	kernel.Product(b.layer, kernel.Repeat(b.contextRow), b.summary, b.mix.In(w), b.rows, format2Hidden, format2Summary)
	for lag, token := range b.tokens[:min(len(b.tokens), newestTypes)] {
		kernel.ProductT(b.layer, b.layer, mask.At(int(token.Cause), 0), b.newest.In(w).At(int(token.Cause), lag*format2Hidden), b.rows, format2Hidden, 1)
	}
	kernel.SiLU(b.layer.Data, b.layer.Data, b.layer.Data, b.gate.In(w).Data, b.typeBias.In(w).Data)
	out := kernel.Matrix{Data: x.Out, Stride: neural.Bins}
	kernel.Product(out, b.outBias.In(w), b.layer, b.out.In(w), b.rows, neural.Bins, format2Hidden)
	kernel.Product(out, out, b.summary.At(0, width+heads), b.voteOut.In(w), b.rows, neural.Bins, heads)
	kernel.Exp(x.Out, x.Out, rateLimit)
}

func (*format2Batch) Backward(_, _ *fused.Values) {
	panic("attention: a network of format 2 is never trained")
}
