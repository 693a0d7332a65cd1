package model

import (
	"math"

	"github.com/nextwhen/nextwhen/event"
)

// Deadline asks for the chance that a type has not come by some seconds after a user's first event.
type Deadline Watch

// Due is the answer to a Deadline.
type Due struct {
	Deadline
	// Miss is the chance of missing it: 0 or 1 once that is known, and NaN if the model cannot tell.
	Miss float64
	// Left is the seconds until the deadline. It is negative once that has passed.
	Left float64
	// Open marks a deadline that is neither met nor passed.
	Open bool
	// AtRisk is the silence since the newest event at which a Miss that is under the threshold would reach it. It
	// is +Inf unless the deadline is open and has a threshold, and the deadline itself if the model cannot tell.
	AtRisk float64
}

// Life reads what needs a user's whole life, and no model. It is for one goroutine.
type Life struct{ dropped event.Summary }

// Dropped returns the summary of the events that a history no longer holds. The next call reuses it.
func (l *Life) Dropped(h *event.History) *event.Summary {
	older := *h
	older.Entries = nil
	older.Life(&l.dropped)
	return &l.dropped
}

// Start returns the time of the oldest event that is known of a history that is not empty.
func (l *Life) Start(h *event.History) event.Time {
	if dropped := l.Dropped(h); dropped.Count > 0 {
		return dropped.First
	}
	return h.Entries[0].Time
}

// First returns when a type of the set first came, if one has. If that event was dropped
// along with a later one of its type, the time is only a bound, and not exact.
func (l *Life) First(h *event.History, set *TypeSet) (at event.Time, came, exact bool) {
	marked := set.Marked()
	at, exact = math.MaxInt64, true
	for _, t := range l.Dropped(h).Types {
		if marked[t.Type] {
			at, came, exact = min(at, t.Last), true, exact && t.Count == 1
		}
	}
	for i := 0; i < len(h.Entries) && !came; i++ {
		if marked[h.Entries[i].Type] {
			at, came = h.Entries[i].Time, true
		}
	}
	return at, came, exact
}

// Had reports whether a type of the set has ever come.
func (l *Life) Had(h *event.History, set *TypeSet) bool {
	if len(set.patterns) == 0 {
		return false
	}
	_, came, _ := l.First(h, set)
	return came
}

// Standing returns what a history alone says of a deadline, whose types are the set. Miss is NaN while it is open.
func (l *Life) Standing(h *event.History, silence float64, d Deadline, set *TypeSet) Due {
	start := l.Start(h)
	due := Due{Deadline: d, Miss: math.NaN(), Left: d.Seconds - h.Last().Time.Since(start) - silence, AtRisk: math.Inf(1)}
	switch at, came, exact := l.First(h, set); {
	case came && at.Since(start) <= d.Seconds:
		due.Miss = 0
	case came && !exact:
	case due.Left < 0:
		due.Miss = 1
	default:
		if due.Open = true; d.Threshold > 0 {
			due.AtRisk = silence + due.Left
		}
	}
	return due
}
