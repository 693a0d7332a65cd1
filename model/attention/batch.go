package attention

import (
	"math"
	"math/bits"

	"github.com/nextwhen/nextwhen/event"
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
	// The numbers of table rows that make up a token, the bias of its scores, and a context.
	tokenTerms, biasTerms, contextTerms = 6, 2, 2*recentGaps + 9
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
	capacity             int
	token, bias, context []kernel.Term
	durations            []uint64
}

func (n *network) NewBatch(capacity int) neural.Batch {
	tokens := capacity * n.frame.History
	return &batch{
		network: n, Windows: neural.NewWindows(capacity, tokens), capacity: capacity,
		token: make([]kernel.Term, tokens*tokenTerms), bias: make([]kernel.Term, tokens*biasTerms),
		context: make([]kernel.Term, capacity*contextTerms), durations: make([]uint64, 2*n.frame.History),
	}
}

func (b *batch) Stages() []fused.Stage {
	return []fused.Stage{newTokens(b), newSummarise(b), newHead(b)}
}

func (b *batch) Add(h event.History, typeRows []int32) {
	site := b.Open(&h, typeRows, b.rows)
	token, bias := b.token[site.First*tokenTerms:], b.bias[site.First*biasTerms:]
	before := uint64(math.MaxInt64) // a user's first event follows an endless gap
	if h.Dropped > 0 {
		before = uint64(h.Entries[0].Time - h.Before)
	}
	// Small loops, since one that did all would not keep its values in registers.
	for lag, cause := range b.CausesOf(site) {
		place := kernel.Term{Row: b.firstLag + lagKnot(lag), Weight: 1}
		// The bias table, too, has a row for each type and then for each lag.
		t, s := (*[tokenTerms]kernel.Term)(token[lag*tokenTerms:]), (*[biasTerms]kernel.Term)(bias[lag*biasTerms:])
		t[0], t[1], s[0], s[1] = cause, place, cause, place
	}
	ages, gaps, now := b.durations[:len(h.Entries)], b.durations[len(h.Entries):][:len(h.Entries)], h.Last().Time
	previous := h.Entries[0].Time - event.Time(before)
	for i, e := range h.Entries {
		lag := len(ages) - 1 - i
		ages[lag], gaps[lag], previous = uint64(now-e.Time), uint64(e.Time-previous), e.Time
	}
	b.frame.Ages.Spread(token[2:], tokenTerms, b.firstAge, ages)
	b.frame.Gaps.Spread(token[4:], tokenTerms, b.firstGap, gaps)
	b.describe(b.context[site.Slot*contextTerms:][:contextTerms], &h, token)
}

// describe writes a history's context, which holds no types: the last gaps, the
// age of the oldest event, the user's number of events, the number in the newest
// tick (which tells how much of that tick is gone), and the calendar.
func (b *batch) describe(context []kernel.Term, h *event.History, token []kernel.Term) {
	clear(context)
	borrow := func(hats []kernel.Term, shift int32) {
		for i := range 2 {
			context[i] = kernel.Term{Row: hats[i].Row + shift, Weight: hats[i].Weight}
		}
	}
	for lag := range recentGaps {
		if first := int32(lag * (neural.GapKnots + 1)); lag < len(h.Entries) && uint64(lag+1) < h.Count() {
			borrow(token[lag*tokenTerms+4:], first-b.firstGap)
		} else {
			context[0] = kernel.Term{Row: first + neural.GapKnots, Weight: 1}
		}
		context = context[2:]
	}
	borrow(token[(len(h.Entries)-1)*tokenTerms+2:], firstSpan-b.firstAge)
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
