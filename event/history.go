package event

import (
	"slices"
	"time"
)

// Entry is an event as a history keeps it.
type Entry struct {
	Time Time
	Type Type
	ID   uint32
}

// Limits bound a history. Serving and training apply the same ones, so that a
// model learns from what it will be shown.
type Limits struct {
	// Events is the number of newest events kept.
	Events int `json:"events"`
	// Idle is the silence, in event time, after which a user starts afresh. 0 means never.
	Idle time.Duration `json:"idle"`
}

// DefaultLimits keeps 64 events, through silences of up to 90 days.
func DefaultLimits() Limits { return Limits{Events: 64, Idle: 90 * 24 * time.Hour} }

// Expires reports whether a history that ends at last is forgotten by next.
func (l Limits) Expires(last, next Time) bool {
	return l.Idle > 0 && next > last && uint64(next-last) > uint64(l.Idle)
}

// History is one user's recent events. The zero value is a user never seen.
type History struct {
	// Entries are in time order, oldest first; ties are in order of arrival.
	Entries []Entry
	// Dropped counts the events that came before Entries and no longer fit.
	Dropped uint64
	// Before is the time of the newest dropped event, when there is one.
	Before Time
}

// Count returns the number of events in the user's lifetime.
func (h *History) Count() uint64 { return h.Dropped + uint64(len(h.Entries)) }

// Last returns the newest event. The history must not be empty.
func (h *History) Last() Entry { return h.Entries[len(h.Entries)-1] }

// Newest returns a view of at most n of the newest events, sharing h's memory.
func (h *History) Newest(n int) History {
	extra := len(h.Entries) - n
	if extra <= 0 {
		return *h
	}
	return History{Entries: h.Entries[extra:], Dropped: h.Dropped + uint64(extra), Before: h.Entries[extra-1].Time}
}

// Outcome says what Insert did with an event.
type Outcome uint8

// The outcomes of Insert.
const (
	// Appended is an event that is now the newest.
	Appended Outcome = iota
	// Late is an event older than the newest, put where it belongs.
	Late
	// Repeat is an event whose time and id are already stored. Nothing changed.
	Repeat
)

// Insert adds an event to the history, within limits.
func (h *History) Insert(e Entry, limits Limits) Outcome {
	if len(h.Entries) > 0 && limits.Expires(h.Last().Time, e.Time) {
		*h = History{Entries: h.Entries[:0]}
	}
	at := len(h.Entries)
	for at > 0 && h.Entries[at-1].Time > e.Time {
		at--
	}
	if endsWithRepeat(h.Entries[:at], e) {
		return Repeat
	}
	outcome := Appended
	if at < len(h.Entries) {
		outcome = Late
	}
	if h.Dropped > 0 && e.Time < h.Before {
		h.Dropped++
		return outcome
	}
	h.Entries = slices.Insert(h.Entries, at, e)
	kept := h.Newest(limits.Events)
	h.Entries, h.Dropped, h.Before = h.Entries[:copy(h.Entries, kept.Entries)], kept.Dropped, kept.Before
	return outcome
}

// endsWithRepeat reports whether e is among the last entries that share its time.
// Equal events without ids are separate events.
func endsWithRepeat(entries []Entry, e Entry) bool {
	if e.ID == 0 {
		return false
	}
	for i := len(entries) - 1; i >= 0 && entries[i].Time == e.Time; i-- {
		if entries[i].ID == e.ID {
			return true
		}
	}
	return false
}
