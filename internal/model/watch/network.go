package watch

import (
	"math"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/fused"
	"github.com/nextwhen/nextwhen/internal/model/kernel"
	"github.com/nextwhen/nextwhen/internal/model/ruler"
)

const (
	width, bins = 64, 16
	// reach is the number of newest events that the head reads.
	reach                = 64
	ageKnots, countKnots = 12, 10
	// rateLimit clamps the logarithm of a rate.
	rateLimit = 30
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

// network places the weights.
type network struct {
	layout              fused.Layout
	table, out, outBias fused.Block
	firstAny            int32
}

func newNetwork(rows int) (n network) {
	n.firstAny = int32(contextRows + rows*newestRows)
	n.table = n.layout.Add(fused.Block{Rows: int(n.firstAny) + rows*ageKnots, Cols: width})
	n.out = n.layout.Add(fused.Block{Rows: (rows - 1) * width, Cols: bins})
	n.outBias = n.layout.Add(fused.Block{Rows: rows - 1, Cols: bins})
	return n
}

// appendTerms adds the table rows that a history names. rows translates its types.
func (h *Head) appendTerms(terms []kernel.Term, history *event.History, silence float64, rows []int32) []kernel.Term {
	last := history.Last().Time
	hats := func(first int32, age uint64, weight float32) {
		below, above := ruler.Hats(h.Ages.Place(min(age, math.MaxInt64)).Between(first))
		terms = append(terms, kernel.Term{Row: below.Row, Weight: weight * below.Weight}, kernel.Term{Row: above.Row, Weight: weight * above.Weight})
	}
	quiet := uint64(min(silence*1e9, 1<<62))
	hats(firstSilence, quiet, 1)
	entries := history.Newest(reach).Entries
	for lag := range entries {
		e := &entries[len(entries)-1-lag]
		first := contextRows + rows[e.Type]*newestRows
		hats(h.firstAny+rows[e.Type]*ageKnots, uint64(last-e.Time)+quiet, eventWeight)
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
	fewer, more := ruler.CountHats(firstCount, countKnots, history.Count())
	var calendar [ruler.CalendarTerms]kernel.Term
	if !h.Undated {
		ruler.Calendar(calendar[:], firstCalendar, last+event.Time(quiet))
	}
	return append(append(terms, fewer, more), calendar[:]...)
}
