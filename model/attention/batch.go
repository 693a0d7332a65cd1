package attention

import (
	"math"
	"math/bits"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model/internal/kernel"
	"github.com/nextwhen/nextwhen/model/internal/ruler"
)

// The number of table rows that make up a token, its scores' bias and a context.
const (
	tokenTerms   = 6
	biasTerms    = 2
	contextTerms = 2*recentGaps + 2 + 2 + 3
)

// The rows of the context table.
var (
	firstSpan    = int32(recentGaps * (gapKnots + 1))
	firstCount   = firstSpan + int32(ageKnots)
	firstHour    = firstCount + countKnots
	firstWeekday = firstHour + 24
	contextRows  = int(firstWeekday + 7)
)

// batch holds histories as rows of the network's tables. Each history's tokens
// lie newest first, after those of the history before.
type batch struct {
	p        *parameters
	n        *network
	capacity int
	// noise names the dropout pattern; 0 is none.
	noise   uint64
	dropped kernel.Matrix
	// ends holds the number of tokens up to the end of each history.
	ends                        []int
	token, bias, cause, context []kernel.Term
}

func newBatch(p *parameters, n *network, capacity int) *batch {
	tokens := capacity * p.History
	return &batch{
		p: p, n: n, capacity: capacity, ends: make([]int, 0, capacity),
		token: make([]kernel.Term, tokens*tokenTerms), bias: make([]kernel.Term, tokens*biasTerms),
		cause: make([]kernel.Term, tokens), context: make([]kernel.Term, capacity*contextTerms),
	}
}

func (b *batch) reset(noise uint64) { b.ends, b.noise = b.ends[:0], noise }

func (b *batch) samples() int { return len(b.ends) }

// span returns the first token of a history, and their number.
func (b *batch) span(sample int) (first, count int) {
	if sample > 0 {
		first = b.ends[sample-1]
	}
	return first, b.ends[sample] - first
}

func (b *batch) tokens() int {
	if len(b.ends) == 0 {
		return 0
	}
	return b.ends[len(b.ends)-1]
}

// add appends a history, whose types rows translates.
func (b *batch) add(whole *event.History, rows []int32) {
	h, n, ages, gaps := whole.Newest(b.p.History), b.n, b.p.Ages, b.p.Gaps
	first, now := b.tokens(), h.Last().Time
	token, bias, cause := b.token[first*tokenTerms:], b.bias[first*biasTerms:], b.cause[first:]
	for lag := range h.Entries {
		at := len(h.Entries) - 1 - lag
		e, t := &h.Entries[at], (*[tokenTerms]kernel.Term)(token[lag*tokenTerms:])
		typ, knot := kernel.Term{Row: rows[e.Type], Weight: 1}, lagKnot(lag)
		t[0], t[1] = typ, kernel.Term{Row: n.firstLag + knot, Weight: 1}
		t[2], t[3] = ruler.Hats(n.firstAge, ages.Position(uint64(now-e.Time)))
		before := uint64(math.MaxInt64) // a user's first event follows an endless gap
		if at > 0 {
			before = uint64(e.Time - h.Entries[at-1].Time)
		} else if h.Dropped > 0 {
			before = uint64(e.Time - h.Before)
		}
		t[4], t[5] = ruler.Hats(n.firstGap, gaps.Position(before))
		cause[lag], bias[lag*biasTerms], bias[lag*biasTerms+1] = typ, typ, t[1]
	}
	b.addContext(&h, token)
	b.ends = append(b.ends, first+len(h.Entries))
}

// addContext describes a history without its types, so that the mask hides all
// that it claims to: the last gaps, the age of the oldest event, the user's
// number of events, and the calendar.
func (b *batch) addContext(h *event.History, token []kernel.Term) {
	context := b.context[b.samples()*contextTerms:][:0]
	moved := func(t kernel.Term, by int32) kernel.Term { return kernel.Term{Row: t.Row + by, Weight: t.Weight} }
	for lag := range recentGaps {
		first := int32(lag * (gapKnots + 1))
		if lag < len(h.Entries) && uint64(lag+1) < h.Count() {
			t := token[lag*tokenTerms:]
			context = append(context, moved(t[4], first-b.n.firstGap), moved(t[5], first-b.n.firstGap))
		} else {
			context = append(context, kernel.Term{Row: first + int32(gapKnots), Weight: 1}, kernel.Term{})
		}
	}
	oldest := token[(len(h.Entries)-1)*tokenTerms:]
	context = append(context, moved(oldest[2], firstSpan-b.n.firstAge), moved(oldest[3], firstSpan-b.n.firstAge))
	fewer, more := ruler.Hats(firstCount, min(float32(math.Log2(float64(h.Count()))), countKnots-1.001))
	context = append(context, fewer, more)
	if b.p.Domain.Undated {
		clear(context[len(context) : len(context)+3])
		return
	}
	const week = int64(7 * 24 * time.Hour)
	hours := float64((int64(h.Last().Time)%week+week)%week) / float64(time.Hour)
	hour, part := int32(hours)%(7*24), float32(hours-math.Floor(hours))
	_ = append(context,
		kernel.Term{Row: firstHour + hour%24, Weight: 1 - part}, kernel.Term{Row: firstHour + (hour+1)%24, Weight: part},
		kernel.Term{Row: firstWeekday + hour/24, Weight: 1})
}

// lagKnot gives the eight newest events a knot each, and each octave after them four.
func lagKnot(lag int) int32 {
	shift := max(0, bits.Len(uint(lag))-3)
	return int32(4*shift + lag>>shift)
}
