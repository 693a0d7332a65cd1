package attention

import (
	"math"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/fused"
	"github.com/nextwhen/nextwhen/internal/model/kernel"
	"github.com/nextwhen/nextwhen/internal/model/neural"
	"github.com/nextwhen/nextwhen/model"
)

const (
	heads     = 2
	width     = 32
	headWidth = width / heads
	// newestTypes is the number of events whose types reach the head directly.
	newestTypes = 2
	// scoreLimit clamps the logarithm of an attention weight, and rateLimit that of a rate.
	scoreLimit, rateLimit = 20, 30
)

const (
	// Each head casts a vote, and so does the age of the effect's own newest event.
	voteKinds = heads + 1
	// renewalSteps is the number of knots that this age has for each of a token's.
	renewalSteps = 4
	// voteScale multiplies votes at first, so that they are learned sooner than the rest.
	voteScale = 4
)

// network places the weights of each stage, for one frame. It implements neural.Network.
type network struct {
	frame  *neural.Frame
	shape  *shape
	layout fused.Layout
	// rows counts all effects, and mains those with a hidden layer. pad and mainPad are those, in whole vectors.
	rows, pad, mains, mainPad int
	// recent is the number of newest events that have a token each. Older ones share one for each cause.
	recent int
	// A context adds to each bin's rate, and then to the hidden layer.
	hidden, contextWidth int

	// One table holds all of a token's parts, types first.
	types                                                       fused.Block
	firstLag, firstAge, firstGap, firstEarlier, firstRecurrence int32
	// older is the table of older events' lags, and then of their ages.
	older fused.Block
	// amount is the position of the amount among the attributes, or −1.
	amount int

	// renewal holds each effect's vote at each age of its own newest event.
	renewal             fused.Block
	query, lagBias      fused.Block
	edgeBias, edgeVotes fused.Block // [cause][head][effect]

	contextTable, mix, massMix, gate, typeBias, out, outBias, voteOut fused.Block
	newest                                                            [newestTypes]fused.Block
	// firstRows holds where each attribute starts in the table of contexts or, for the amount, of tokens.
	firstRows []int32

	embedSize, attendSize, headSize int
}

// recentEvents gives more events a token of their own where types are few, since tokens then cost less.
func recentEvents(types int) int { return min(max(64/max(types, 1), 4), 16) }

func newNetwork(frame *neural.Frame, s *shape) *network {
	v := frame.Domain.Vocabulary
	n := &network{
		frame: frame, shape: s, rows: v.Rows(), pad: kernel.Pad(v.Rows()), mains: len(s.Main), mainPad: kernel.Pad(len(s.Main)),
		recent: recentEvents(v.Shown()), hidden: s.Hidden, contextWidth: neural.Bins + s.Hidden, amount: -1, firstRows: make([]int32, len(s.Attributes)),
	}
	names, mainNames := v.Names(), make([]string, n.mains)
	for i, row := range s.Main {
		mainNames[i] = names[row]
	}
	add := n.layout.Add
	knots := func(name string, count int, spread float64) (first int32) {
		first = int32(n.layout.Size / width)
		add(fused.Block{Name: name, Rows: count, Cols: width, Spread: spread, Decay: 1, SmoothRows: 0.5})
		return first
	}

	n.types = add(fused.Block{Name: "types", RowNames: names, Cols: width, Spread: 0.3, Decay: 1})
	n.firstLag, n.firstAge, n.firstGap = knots("lag", numberKnots, 0.3), knots("age", neural.AgeKnots, 0.3), knots("gap", neural.GapKnots, 0.3)
	n.firstEarlier, n.firstRecurrence = knots("earlier", numberKnots, 0.05), knots("recurrence", neural.AgeKnots, 0.05)
	for i, a := range s.Attributes {
		if a.Kind == event.Amount {
			n.amount, n.firstRows[i] = i, int32(n.layout.Size/width)
			add(fused.Block{Name: "amount " + a.Name, Rows: 2 * valueKnots, Cols: width, Spread: 0.05, Decay: 1})
		}
	}
	n.older = add(fused.Block{Name: "older lag", Rows: numberKnots, Cols: headWidth, Spread: 0.3, Decay: 1, SmoothRows: 0.5})
	add(fused.Block{Name: "older age", Rows: neural.AgeKnots, Cols: headWidth, Decay: 1, SmoothRows: 0.5})
	n.embedSize = n.layout.EndStage()

	n.query = add(fused.Block{Name: "query", Rows: 1, Cols: width, Spread: 0.3, Decay: 1})
	n.lagBias = add(fused.Block{Name: "lag bias", Rows: heads, Cols: kernel.Pad(numberKnots)})
	n.edgeBias = add(fused.Block{Name: "edge bias", RowNames: names, ColNames: mainNames, Cols: heads * n.mainPad, Decay: 1})
	n.edgeVotes = add(fused.Block{Name: "votes", RowNames: names, ColNames: names, Cols: heads * n.pad, Decay: 1})
	n.renewal = add(fused.Block{Name: "renewal", RowNames: names, Cols: renewalSteps * neural.AgeKnots, Decay: 5, SmoothCols: 5})
	n.attendSize = n.layout.EndStage()

	n.contextTable = add(fused.Block{Name: "context", Rows: contextRows, Cols: n.contextWidth, Spread: 0.05, Decay: 5, SmoothRows: 1})
	first := int32(contextRows)
	for i, a := range s.Attributes {
		table := fused.Block{Name: a.Kind.String() + " " + a.Name, Cols: n.contextWidth, Decay: 20}
		switch a.Kind {
		case event.Amount:
			continue
		case event.Number:
			table.Rows, table.SmoothRows = valueKnots, 1
		case event.Category:
			table.RowNames = append(append([]string{}, a.Categories...), model.OtherName)
		}
		n.firstRows[i], first = first, first+int32(add(table).Rows)
	}
	n.mix = add(fused.Block{Name: "mix", Rows: width, Cols: n.hidden, Spread: 0.1, Decay: 1})
	n.massMix = add(fused.Block{Name: "mass mix", Rows: heads, Cols: n.hidden, Spread: 0.1, Decay: 1})
	for lag := range n.newest {
		n.newest[lag] = add(fused.Block{Name: "newest", RowNames: names, Cols: n.hidden, Spread: 0.1, Decay: 1})
	}
	n.gate = add(fused.Block{Name: "gate", RowNames: mainNames, Cols: n.hidden, Decay: 1})
	n.typeBias = add(fused.Block{Name: "type bias", RowNames: mainNames, Cols: n.hidden, Spread: 0.3, Decay: 1})
	n.out = add(fused.Block{Name: "out", Rows: n.hidden, Cols: neural.Bins, Spread: 0.03, Decay: 1, SmoothCols: 2})
	n.outBias = add(fused.Block{Name: "out bias", RowNames: names, Cols: neural.Bins, SmoothCols: 2})
	n.voteOut = add(fused.Block{Name: "vote out", Rows: voteKinds, Cols: neural.Bins, SmoothCols: 2})
	n.headSize = n.layout.EndStage()
	return n
}

func (n *network) Layout() *fused.Layout { return &n.layout }

func (n *network) Embeddings() fused.Block { return n.types }

func (n *network) Inputs() int { return len(n.shape.Attributes) }

// Start also points the first head at the newest events, and the second at all alike.
func (n *network) Start(weights []float32, rates model.Floats) {
	for row, rate := range rates {
		kernel.Fill(n.outBias.Of(weights).Row(row, neural.Bins), float32(math.Log(float64(rate))))
	}
	kernel.Fill(n.voteOut.Of(weights).Data, voteScale)
	for h, slope := range [heads]float64{2, 0} {
		biases := n.lagBias.Of(weights).Row(h, numberKnots)
		for lag := range neural.MaxHistory {
			biases[knotOf(lag)] = float32(0.5 - slope*math.Log1p(float64(lag)))
		}
	}
}

// edges views a mask, or its gradient, as [cause][effect].
func (n *network) edges(mask []float32) kernel.Matrix {
	return kernel.Matrix{Data: mask, Stride: n.pad}
}
