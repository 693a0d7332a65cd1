package model

import (
	"math"

	"github.com/nextwhen/nextwhen/event"
)

// Surprise says how unlikely an event was, given those before it.
type Surprise struct {
	// Type is −ln of the chance of its type, given when it came.
	Type float64
	// Timing is −ln of the chance of a wait as far out in either tail.
	Timing float64
	// Quantile is the share of predicted waits that are shorter: near 0 is early, near 1 late.
	Quantile float64
}

// Surprise judges the newest event of a history by the others. A user's first
// event gives nil. The next call reuses the result.
func (o *Oracle) Surprise(h *event.History) *Surprise {
	if len(h.Entries) < 2 {
		return nil
	}
	e, vocabulary := h.Last(), o.domain.Vocabulary
	o.before = *h
	o.before.Entries = h.Entries[:len(h.Entries)-1]
	forecast, gap := o.Forecast(&o.before), e.Time.Since(o.before.Last().Time)

	// A recorded gap stands for the whole tick that starts there. Each tail includes that tick.
	from, until := forecast.Hazard(gap), forecast.Hazard(gap+o.domain.Tick)
	early, late := -math.Log(max(math.SmallestNonzeroFloat64, -math.Expm1(-until))), from
	middle, row := gap+o.domain.Tick/2, vocabulary.Row(o.types.Name(e.Type))
	share := forecast.Intensity(row, middle) / forecast.Total(middle)
	if row == vocabulary.Other() {
		share /= float64(max(1, vocabulary.Pooled()))
	}
	o.surprise = Surprise{
		Type:     max(0, -math.Log(share)),
		Timing:   max(0, max(early, late)-math.Ln2),
		Quantile: -(math.Expm1(-from) + math.Expm1(-until)) / 2,
	}
	return &o.surprise
}
