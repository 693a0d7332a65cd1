package watch

import (
	"math"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model/internal/fused"
	"github.com/nextwhen/nextwhen/model/internal/kernel"
	"github.com/nextwhen/nextwhen/model/internal/ruler"
)

const (
	width, bins = 64, 16
	// reach is the number of newest events that the head reads.
	reach                = 64
	ageKnots, countKnots = 12, 10
	// rateLimit clamps the logarithm of a rate.
	rateLimit = 30
	dropout   = 0.1
	// eventWeight keeps the sum over a full history about as large as the rest.
	eventWeight = 0.25
)

// The first rows of the table, which hold no types.
const (
	firstSilence  = 0
	firstGap      = firstSilence + ageKnots
	firstCount    = firstGap + ageKnots
	firstCalendar = firstCount + countKnots
	contextRows   = firstCalendar + ruler.CalendarRows
)

// After those, each type has rows for its age as the newest event, and for being each of the
// newest two. Last come each type's rows for its age as any event.
const (
	newestTypes = 2
	newestRows  = ageKnots + newestTypes
)

// network places the weights of the two stages.
type network struct {
	layout                 fused.Layout
	table, out, outBias    fused.Block
	summarySize, ratesSize int
	firstAny               int32
}

func newNetwork(rows int) (n network) {
	n.table = n.layout.Add(fused.Block{Rows: contextRows, Cols: width, Spread: 0.1, Decay: 4})
	n.layout.Add(fused.Block{Rows: rows * newestRows, Cols: width, Spread: 0.1, Decay: 1.5})
	n.layout.Add(fused.Block{Rows: rows * ageKnots, Cols: width, Spread: 0.1, Decay: 0.5, SmoothRows: 0.15})
	n.firstAny = int32(contextRows + rows*newestRows)
	n.summarySize = n.layout.EndStage()
	n.out = n.layout.Add(fused.Block{Rows: (rows - 1) * width, Cols: bins, Spread: 0.01, Decay: 1.5, SmoothCols: 2})
	n.outBias = n.layout.Add(fused.Block{Rows: rows - 1, Cols: bins, SmoothCols: 1})
	n.ratesSize = n.layout.EndStage()
	return n
}

// ratesOf writes one type's rate in each bin, for each of some hidden vectors.
func (n *network) ratesOf(dst, hidden []float32, count, row int, weights []float32) {
	bias := kernel.Repeat(n.outBias.In(weights).Row(row, bins))
	kernel.Product(kernel.Matrix{Data: dst, Stride: bins}, bias, hiddenRows(hidden), n.out.In(weights).At(row*width, 0), count, bins, width)
	kernel.Exp(dst, dst[:count*bins], rateLimit)
}

func hiddenRows(values []float32) kernel.Matrix { return kernel.Matrix{Data: values, Stride: width} }

// summary is the stage that turns each history and silence into a hidden vector.
type summary struct {
	*Head
	// terms holds the table rows that each history names.
	terms [][]kernel.Term
	// zeros are the gain and the bias of the activation.
	slope, zeros []float32
	dropout      *fused.Dropout
	noise        uint64
}

func newSummary(h *Head, capacity int) *summary {
	return &summary{
		Head: h, terms: make([][]kernel.Term, 0, capacity), dropout: fused.NewDropout(dropout, capacity*width),
		slope: kernel.Alloc(capacity * width), zeros: kernel.Alloc(capacity * width),
	}
}

func (s *summary) reset(noise uint64) { s.terms, s.noise = s.terms[:0], noise }

// add appends a history, whose types rows translates.
func (s *summary) add(h *event.History, silence float64, rows []int32) {
	s.terms = s.terms[:len(s.terms)+1]
	terms, last := s.terms[len(s.terms)-1][:0], h.Last().Time
	hats := func(first int32, age uint64, weight float32) {
		below, above := ruler.Hats(s.Ages.Place(min(age, math.MaxInt64)).Between(first))
		terms = append(terms, kernel.Term{Row: below.Row, Weight: weight * below.Weight}, kernel.Term{Row: above.Row, Weight: weight * above.Weight})
	}
	quiet := uint64(min(silence*1e9, 1<<62))
	hats(firstSilence, quiet, 1)
	entries := h.Newest(reach).Entries
	for lag := range entries {
		e := &entries[len(entries)-1-lag]
		first := contextRows + rows[e.Type]*newestRows
		hats(s.firstAny+rows[e.Type]*ageKnots, uint64(last-e.Time)+quiet, eventWeight)
		switch lag {
		case 0:
			hats(first, quiet, 1)
		case 1:
			hats(firstGap, uint64(last-e.Time), 1)
		}
		if lag < newestTypes {
			terms = append(terms, kernel.Whole(first+ageKnots+int32(lag)))
		}
	}
	fewer, more := ruler.CountHats(firstCount, countKnots, h.Count())
	var calendar [ruler.CalendarTerms]kernel.Term
	if !s.Undated {
		ruler.Calendar(calendar[:], firstCalendar, last+event.Time(quiet))
	}
	s.terms[len(s.terms)-1] = append(append(terms, fewer, more), calendar[:]...)
}

func (s *summary) Shape() fused.Shape {
	return fused.Shape{Name: "summary", Weights: s.summarySize, Out: len(s.slope)}
}

func (s *summary) Forward(x *fused.Values) {
	for i, terms := range s.terms {
		kernel.Gather(hiddenRows(x.Out).At(i, 0), s.table.In(x.Weights), terms, len(terms), width)
	}
	out := x.Out[:len(s.terms)*width]
	kernel.SiLU(out, s.slope, out, s.zeros, s.zeros)
	s.dropout.Apply(out, out, s.noise)
}

func (s *summary) Backward(_, dx *fused.Values) {
	dOut := hiddenRows(dx.Out)
	s.dropout.Apply(dx.Out, dx.Out[:len(s.terms)*width], s.noise)
	kernel.Mul(dOut, dOut, hiddenRows(s.slope), len(s.terms), width)
	for i, terms := range s.terms {
		kernel.Scatter(s.table.In(dx.Weights), dOut.At(i, 0), terms, len(terms), width)
	}
}
