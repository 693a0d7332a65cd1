package outcome

import (
	"github.com/nextwhen/nextwhen/internal/model/boost"
	"github.com/nextwhen/nextwhen/internal/model/fused"
	"github.com/nextwhen/nextwhen/internal/model/kernel"
)

const (
	width = 64
	// A target's outputs are its log-odds, then the logarithms of its repeats, and last the correction of its amounts.
	firstRepeats, outputs = boost.Width, 2 * boost.Width
	worthAt               = outputs - 1
	// categoryWeight makes the network slower to learn categories, which are the easiest to learn by heart.
	categoryWeight = 0.6
)

// network places the weights:
//
//	hidden  = silu(Σ_features the table's row for its level)
//	outputs = hidden·W_target + b_target + c_target·ln(1 + silence / the end of the bin)
//
// The last term lets a short bin's odds fall by many powers of ten once a session is over, which the first is slow to learn.
// A number has a row for each knot, and lies on the line between two of them.
type network struct {
	layout fused.Layout
	table  fused.Block
	// out has a block for each target, whose last rows are b and c. inverseEnds has a row for each.
	out         []fused.Block
	inverseEnds kernel.Matrix
}

// placeWeights follows listFeatures, once the cuts and the edges are known.
func (h *Head) placeWeights() {
	rows := 0
	for i := range h.features {
		f := &h.features[i]
		if f.firstRow = int32(rows); f.categories > 0 {
			rows += f.levels
			continue
		}
		f.knots = max(2, min(f.knots, f.levels-1))
		f.knotStep = (float32(f.knots) - 1.001) / float32(max(1, f.levels-2))
		rows += 1 + f.knots
	}
	h.network = network{}
	h.table = h.layout.Add(fused.Block{Rows: rows, Cols: width, Spread: 0.05})
	h.inverseEnds = kernel.NewMatrix(len(h.Targets), outputs)
	for at, t := range h.Targets {
		h.out = append(h.out, h.layout.Add(fused.Block{Rows: width + 2, Cols: outputs, Spread: 0.01}))
		for bin, end := range t.Edges {
			if end == 0 {
				end = t.Edges[1] / 16
			}
			row := h.inverseEnds.Row(at, outputs)
			row[bin], row[firstRepeats+bin] = float32(1/end), float32(1/end)
		}
	}
}

// pass runs the network on a batch of rows.
type pass struct {
	*Head
	weights []float32
	// terms names the table's rows for each row of the batch, up to its place in ends.
	terms []kernel.Term
	ends  []int
	// silences has each row's, and quiet the logarithms that c multiplies.
	silences, quiet []float32
	// zeros are the gain and the bias of the activation.
	hidden, slope, zeros []float32
}

func (h *Head) newPass(weights []float32, capacity int) *pass {
	return &pass{
		Head: h, weights: weights, terms: make([]kernel.Term, 0, 2*capacity*len(h.features)), ends: make([]int, 0, capacity),
		hidden: kernel.Alloc(capacity * width), slope: kernel.Alloc(capacity * width), zeros: kernel.Alloc(capacity * width),
		silences: make([]float32, capacity), quiet: kernel.Alloc(capacity * outputs),
	}
}

func (p *pass) reset() { p.terms, p.ends = p.terms[:0], p.ends[:0] }

func (p *pass) add(row []uint8, silence float64) {
	p.silences[len(p.ends)] = float32(min(silence, 1e12))
	terms := p.terms
	for i, level := range row {
		switch f := &p.features[i]; {
		case level == 0 && f.sparse:
		case level == 0 || f.categories > 0:
			terms = append(terms, kernel.Term{Row: f.firstRow + int32(level), Weight: categoryWeight})
		default:
			place := float32(level-1) * f.knotStep
			knot := int32(place)
			part := place - float32(knot)
			terms = append(terms, kernel.Term{Row: f.firstRow + 1 + knot, Weight: 1 - part}, kernel.Term{Row: f.firstRow + 2 + knot, Weight: part})
		}
	}
	p.terms, p.ends = terms, append(p.ends, len(terms))
}

func hiddenRows(values []float32) kernel.Matrix { return kernel.Matrix{Data: values, Stride: width} }
func outputRows(values []float32) kernel.Matrix { return kernel.Matrix{Data: values, Stride: outputs} }

// forward sets and returns the hidden vectors of the rows that were added.
func (p *pass) forward() []float32 {
	from, table := 0, p.table.Of(p.weights)
	for i, end := range p.ends {
		kernel.Gather(hiddenRows(p.hidden).At(i, 0), table, p.terms[from:end], end-from, width)
		from = end
	}
	hidden := p.hidden[:len(p.ends)*width]
	kernel.SiLU(hidden, p.slope, hidden, p.zeros, p.zeros)
	return hidden
}

var ones = kernel.Fill(kernel.Alloc(outputs), 1)

// outputsOf writes a target's outputs for each hidden vector.
func (p *pass) outputsOf(dst []float32, target int) {
	out := p.out[target].Of(p.weights)
	kernel.Product(outputRows(dst), kernel.Repeat(out.Row(width, outputs)), hiddenRows(p.hidden), out, len(p.ends), outputs, width)
	quiet := p.quiet[:len(p.ends)*outputs]
	kernel.Product(outputRows(quiet), kernel.Repeat(ones), kernel.Matrix{Data: p.silences, Stride: 1}, p.inverseEnds.At(target, 0), len(p.ends), outputs, 1)
	kernel.Log(quiet, quiet)
	kernel.MulAdd(outputRows(dst), outputRows(quiet), kernel.Repeat(out.Row(width+1, outputs)), len(p.ends), outputs)
}
