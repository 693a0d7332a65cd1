package attention

import (
	"math"
	"math/bits"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model/internal/attend"
	"github.com/nextwhen/nextwhen/model/internal/fused"
	"github.com/nextwhen/nextwhen/model/internal/kernel"
	"github.com/nextwhen/nextwhen/model/internal/neural"
	"github.com/nextwhen/nextwhen/model/internal/ruler"
)

const (
	// lagKnots covers neural.MaxHistory events: see lagKnot.
	lagKnots = 36
	// Counts have a knot for each power of two.
	countKnots, tieKnots = 10, 6
	// recentGaps is the number of gaps in a context.
	recentGaps = 3
	// contextTerms is the number of table rows that make up a context.
	contextTerms = 2*recentGaps + 9
)

// The rows of the context table. Each recent gap has its knots, and a row for when there is no such gap.
const (
	firstSpan   = recentGaps * (neural.GapKnots + 1)
	firstCount  = firstSpan + neural.AgeKnots
	firstTies   = firstCount + countKnots
	firstHour   = firstTies + tieKnots
	contextRows = firstHour + ruler.CalendarRows
)

// batch holds histories as weighted rows of the network's tables. It implements neural.Batch.
type batch struct {
	*network
	neural.Windows
	capacity int
	learning bool
	tokens   []kernel.Token
	context  []kernel.Term
}

func (n *network) NewBatch(capacity int, learning bool) neural.Batch {
	tokens := capacity * n.frame.History
	return &batch{
		network: n, Windows: neural.NewWindows(capacity, tokens), capacity: capacity, learning: learning,
		tokens: make([]kernel.Token, tokens), context: make([]kernel.Term, capacity*contextTerms),
	}
}

// kept returns room for values that only a backward pass reads. Without one, they go where they are soon overwritten.
func (b *batch) kept(own, overwritten []float32) []float32 {
	if b.learning {
		return own
	}
	return overwritten
}

func (b *batch) tokensOf(site attend.Site) []kernel.Token { return b.tokens[site.First:][:site.Tokens] }

func (b *batch) Stages() []fused.Stage {
	return []fused.Stage{newEmbed(b), newSummarise(b), newHead(b)}
}

func (b *batch) Add(h event.History, typeRows []int32) {
	site := b.Open(&h, typeRows, b.rows)
	tokens := b.tokensOf(site)
	// Small loops, since one that did all would not keep its values in registers.
	for lag, cause := range b.CausesOf(site) {
		tokens[lag].Cause, tokens[lag].Lag = cause.Row, b.lags[lag].Row
	}
	placeAges(tokens, b.frame.Ages, b.firstAge, h.Entries)
	placeGaps(tokens, b.frame.Gaps, b.firstGap, &h)
	b.describe(b.context[site.Slot*contextTerms:][:contextTerms], &h, tokens)
}

func placeAges(tokens []kernel.Token, ages *ruler.Ruler, first int32, entries []event.Entry) {
	now := entries[len(entries)-1].Time
	for i, e := range entries {
		tokens[len(entries)-1-i].Age = ages.Place(uint64(now - e.Time)).Between(first)
	}
}

func placeGaps(tokens []kernel.Token, gaps *ruler.Ruler, first int32, h *event.History) {
	entries, previous := h.Entries, h.Before
	if h.Dropped == 0 { // a user's first event follows an endless gap
		previous = entries[0].Time - math.MaxInt64
	}
	for i, e := range entries {
		tokens[len(entries)-1-i].Gap, previous = gaps.Place(uint64(e.Time-previous)).Between(first), e.Time
	}
}

// describe writes a history's context, which holds no types: the last gaps, the
// age of the oldest event, the user's number of events, the number in the newest
// tick (which tells how much of that tick is gone), and the calendar.
func (b *batch) describe(context []kernel.Term, h *event.History, tokens []kernel.Token) {
	clear(context)
	borrow := func(place kernel.Term, shift int32) {
		place.Row += shift
		context[0], context[1] = ruler.Hats(place)
	}
	for lag := range recentGaps {
		if first := int32(lag * (neural.GapKnots + 1)); lag < len(h.Entries) && uint64(lag+1) < h.Count() {
			borrow(tokens[lag].Gap, first-b.firstGap)
		} else {
			context[0] = kernel.Term{Row: first + neural.GapKnots, Weight: 1}
		}
		context = context[2:]
	}
	borrow(tokens[len(tokens)-1].Age, firstSpan-b.firstAge)
	context[2], context[3] = ruler.CountHats(firstCount, countKnots, h.Count())
	ties := 1
	for ties < len(h.Entries) && h.Entries[len(h.Entries)-1-ties].Time == h.Last().Time {
		ties++
	}
	context[4], context[5] = ruler.CountHats(firstTies, tieKnots, uint64(ties))
	if !b.frame.Domain.Undated {
		ruler.Calendar(context[6:], firstHour, h.Last().Time)
	}
}

// lagKnot gives the eight newest events a knot each, and each octave after them four.
func lagKnot(lag int) int32 {
	shift := max(0, bits.Len(uint(lag))-3)
	return int32(4*shift + lag>>shift)
}
