package attention

import (
	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model/internal/attend"
	"github.com/nextwhen/nextwhen/model/internal/fused"
	"github.com/nextwhen/nextwhen/model/internal/kernel"
	"github.com/nextwhen/nextwhen/model/internal/neural"
	"github.com/nextwhen/nextwhen/model/internal/ruler"
)

const (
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
	tokeniser tokeniser
	capacity  int
	learning  bool
	tokens    []kernel.Token
	context   []kernel.Term
}

func (n *network) NewBatch(capacity int, learning bool) neural.Batch {
	tokens := capacity * n.frame.History
	return &batch{
		network: n, Windows: neural.NewWindows(capacity), tokeniser: newTokeniser(n), capacity: capacity, learning: learning,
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
	tokens := b.tokeniser.write(b.tokens[b.Tokens:], &h, typeRows, b.Abridged)
	site := b.Open(len(tokens), b.rows)
	b.describe(b.context[site.Slot*contextTerms:][:contextTerms], &h, tokens)
}

// describe writes a history's context, which holds no types: the last gaps, the
// age of the oldest event, the user's number of events, the number in the newest
// tick (which tells how much of that tick is gone), and the calendar.
func (b *batch) describe(context []kernel.Term, h *event.History, tokens []kernel.Token) {
	clear(context)
	for lag := range recentGaps {
		if first := int32(lag * (neural.GapKnots + 1)); lag < len(h.Entries) && uint64(lag+1) < h.Count() {
			gap := tokens[lag].Gap
			gap.Row += first - b.firstGap
			context[0], context[1] = ruler.Hats(gap)
		} else {
			context[0] = kernel.Whole(first + neural.GapKnots)
		}
		context = context[2:]
	}
	context[0], context[1] = ruler.Hats(b.frame.Ages.Place(uint64(h.Last().Time - h.Entries[0].Time)).Between(firstSpan))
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
