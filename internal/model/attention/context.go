package attention

import (
	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/kernel"
	"github.com/nextwhen/nextwhen/internal/model/neural"
	"github.com/nextwhen/nextwhen/internal/model/ruler"
)

const (
	// Counts have a knot for each power of two.
	countKnots, tieKnots = 10, 6
	// recentGaps is the number of gaps in a context.
	recentGaps = 3
	// contextTerms is the number of table rows that make up a context, attributes aside.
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

// describe writes a history's context, which holds no types: the last gaps, the time
// since a start, the user's number of events, the number in the newest tick (which
// tells how much of that tick is gone), and the calendar.
func describe(context []kernel.Term, frame *neural.Frame, h *event.History, start event.Time) {
	clear(context)
	for lag := range recentGaps {
		if first := int32(lag * (neural.GapKnots + 1)); lag < len(h.Entries) && uint64(lag+1) < h.Count() {
			context[0], context[1] = ruler.Hats(frame.Gaps.Place(gapBefore(h, len(h.Entries)-1-lag)).Between(first))
		} else {
			context[0] = kernel.Whole(first + neural.GapKnots)
		}
		context = context[2:]
	}
	context[0], context[1] = ruler.Hats(frame.Ages.Place(uint64(h.Last().Time - start)).Between(firstSpan))
	context[2], context[3] = ruler.CountHats(firstCount, countKnots, h.Count())
	ties := 1
	for ties < len(h.Entries) && h.Entries[len(h.Entries)-1-ties].Time == h.Last().Time {
		ties++
	}
	context[4], context[5] = ruler.CountHats(firstTies, tieKnots, uint64(ties))
	if !frame.Domain.Undated {
		ruler.Calendar(context[6:], firstHour, h.Last().Time)
	}
}
