package event

import (
	"math"
	"slices"
	"time"
)

// Entry is an event as a history keeps it.
type Entry struct {
	Time       Time
	Type       Type
	ID         uint32
	Attributes *Attributes
}

// Limits bound a history. Serving and training apply the same ones, so that a
// model learns from what it will be shown.
type Limits struct {
	// Events is the number of newest events kept.
	Events int `json:"events"`
	// Idle is the silence, in event time, after which a user starts afresh. 0 means never.
	Idle time.Duration `json:"idle"`
}

// DefaultLimits keeps 64 events, through any silence.
func DefaultLimits() Limits { return Limits{Events: 64} }

// Whole keeps every event.
var Whole = Limits{Events: math.MaxInt32}

// Expires reports whether a history that ends at last is forgotten by next.
func (l Limits) Expires(last, next Time) bool {
	return l.Idle > 0 && next > last && uint64(next-last) > uint64(l.Idle)
}

// History is all that a model knows of one user: the recent events, and a summary
// of those before them. The zero value is a user never seen.
type History struct {
	// Entries are in time order, oldest first; ties are in order of arrival.
	Entries []Entry
	// Dropped counts the events that came before Entries and no longer fit.
	Dropped uint64
	// Before is the time of the newest dropped event, when there is one.
	Before Time
	// Summary is of the dropped events, and may be nil. It lacks those that were dropped
	// by a release that kept none. Models read it through Life and InForce.
	Summary *Summary

	// hidden are the newest dropped events of a view, which Summary does not count. They end where Entries start.
	hidden []Entry
}

// Count returns the number of events in the user's lifetime.
func (h *History) Count() uint64 { return h.Dropped + uint64(len(h.Entries)) }

// Last returns the newest event. The history must not be empty.
func (h *History) Last() Entry { return h.Entries[len(h.Entries)-1] }

// Reset empties the history, and keeps its memory.
func (h *History) Reset() {
	if *h = (History{Entries: h.Entries[:0], Summary: h.Summary}); h.Summary != nil {
		h.Summary.Reset()
	}
}

// Retype changes the table that the history's types are positions in.
func (h *History) Retype(position func(Type) Type) {
	for i := range h.Entries {
		h.Entries[i].Type = position(h.Entries[i].Type)
	}
	if h.Summary != nil {
		h.Summary.retype(position)
	}
}

// Newest returns a view of at most n of the newest events, sharing h's memory. Its Life is h's.
func (h *History) Newest(n int) History {
	view, extra := *h, len(h.Entries)-n
	if extra <= 0 {
		return view
	}
	view.Entries, view.Dropped, view.Before = h.Entries[extra:], h.Dropped+uint64(extra), h.Entries[extra-1].Time
	if view.hidden = h.Entries[:extra]; len(h.hidden) > 0 {
		view.hidden = h.hidden[:len(h.hidden)+extra]
	}
	return view
}

// Within returns a view of what a history with narrower limits would hold.
func (h *History) Within(limits Limits) History {
	for i := len(h.Entries) - 1; i > 0 && limits.Idle > 0; i-- {
		if limits.Expires(h.Entries[i-1].Time, h.Entries[i].Time) {
			return (&History{Entries: h.Entries[i:]}).Newest(limits.Events)
		}
	}
	return h.Newest(limits.Events)
}

// Summarise gives a copy or a view a summary of its own, which counts all that it has dropped, and knows no ids.
func (h *History) Summarise() {
	if h.Summary != nil || len(h.hidden) > 0 {
		own := &Summary{}
		h.summariseInto(own)
		h.Summary, h.hidden = own, nil
	}
}

func (h *History) summariseInto(dst *Summary) {
	dst.copyCounts(h.Summary)
	for _, e := range h.hidden {
		dst.Add(e)
	}
}

// Life overwrites dst with the summary of every event, dropped or held. It allocates only to grow dst.
func (h *History) Life(dst *Summary) {
	h.summariseInto(dst)
	for i := range h.Entries {
		dst.add(&h.Entries[i])
	}
}

// InForce sets values[i] to the newest value of the attribute names[i], or to the zero Attribute if there is none.
func (h *History) InForce(values []Attribute, names []string) {
	clear(values)
	lacking := len(names)
	take := func(a Attribute) {
		if at := slices.Index(names, a.Name()); at >= 0 && values[at] == (Attribute{}) {
			values[at], lacking = a, lacking-1
		}
	}
	for _, entries := range [...][]Entry{h.Entries, h.hidden} {
		for i := len(entries) - 1; i >= 0 && lacking > 0; i-- {
			for _, a := range entries[i].Attributes.All() {
				take(a)
			}
		}
	}
	for i := 0; h.Summary != nil && i < len(h.Summary.Attributes) && lacking > 0; i++ {
		take(h.Summary.Attributes[i].Attribute)
	}
}

// Outcome says what Insert did with an event.
type Outcome uint8

// The outcomes of Insert.
const (
	// Appended is an event that is now the newest.
	Appended Outcome = iota
	// Late is an event older than the newest, put where it belongs.
	Late
	// Repeat is an event whose time and id were taken before. It is not counted again.
	Repeat
)

// Insert adds an event to the history, within limits.
func (h *History) Insert(e Entry, limits Limits) Outcome { return h.InsertFrom(Arrival{}, e, limits) }

// InsertFrom is Insert for an event of which it is known how it came.
func (h *History) InsertFrom(a Arrival, e Entry, limits Limits) Outcome {
	if e.ID == 0 { // equal events without ids are separate events
		return h.place(e, limits)
	}
	if h.holds(e) || h.hasDropped(e, a) {
		h.summary().Seen.noteRepeat(e, a)
		return Repeat
	}
	outcome := h.place(e, limits)
	h.summary().Seen.take(e, a)
	return outcome
}

// TookSince reports whether an event with an id was taken at some time or later. It knows the
// events that are held, and all those of the newest instant.
func (h *History) TookSince(id uint32, since Time) bool {
	recent := h.Entries[h.placeOf(since-1):]
	if id == 0 || len(recent) == 0 {
		return false
	}
	return slices.ContainsFunc(recent, func(e Entry) bool { return e.ID == id }) || h.Summary != nil && slices.Contains(h.Summary.Seen.Ties, id)
}

// Adopt inserts an event from another history of the same user, which is to be Absorbed next.
func (h *History) Adopt(e Entry, limits Limits) Outcome {
	if e.ID != 0 && h.holds(e) {
		return Repeat
	}
	return h.place(e, limits)
}

// Absorb adds what another history of the same user had dropped, and knew of ids.
// Their types must be positions in the same table.
func (h *History) Absorb(other *History) {
	if other.Summary != nil {
		h.summary().Merge(other.Summary)
	}
	if other.Dropped == 0 {
		return
	}
	if h.Dropped == 0 || other.Before > h.Before {
		h.Before = other.Before
	}
	h.Dropped += other.Dropped
	h.dropOldest(min(h.placeOf(h.Before-1), max(0, len(h.Entries)-1)))
}

// AssumeSeen is for a history that was stored with no record of ids. Whatever
// is as old as its dropped events counts as a repeat from now on, if it has an id.
func (h *History) AssumeSeen() {
	if !slices.ContainsFunc(h.Entries, func(e Entry) bool { return e.ID != 0 }) {
		return
	}
	seen, span := &h.summary().Seen, Span{From: h.Entries[0].Time, Until: h.Last().Time}
	if h.Dropped > 0 {
		seen.openFilter()
		seen.Forgotten, span.From = h.Before, math.MinInt64
	}
	seen.addSpan(span)
}

func (h *History) summary() *Summary {
	if h.Summary == nil {
		h.Summary = &Summary{}
	}
	return h.Summary
}

// placeOf returns the position after the last entry that is no later than t.
func (h *History) placeOf(t Time) int {
	at := len(h.Entries)
	for at > 0 && h.Entries[at-1].Time > t {
		at--
	}
	return at
}

func (h *History) holds(e Entry) bool {
	end := h.placeOf(e.Time)
	for i := end - 1; i >= max(0, end-MaxTies) && h.Entries[i].Time == e.Time; i-- {
		if h.Entries[i].ID == e.ID {
			return true
		}
	}
	return false
}

func (h *History) hasDropped(e Entry, a Arrival) bool {
	switch {
	case h.Summary == nil || h.Dropped == 0 || e.Time > h.Before:
		return false
	case len(h.Entries) > 0 && e.Time == h.Last().Time: // a mass of ties that is still arriving must not be left to chance
		return slices.Contains(h.Summary.Seen.Ties, e.ID)
	}
	if h.Summary.Count == h.Dropped && e.Time < h.Before {
		if isNew, isRepeat := h.Summary.judgeByType(e); isNew || isRepeat {
			return isRepeat
		}
	}
	return h.Summary.Seen.repeats(e, a)
}

func (h *History) place(e Entry, limits Limits) Outcome {
	if len(h.hidden) > 0 {
		h.Summarise()
	}
	if len(h.Entries) > 0 && limits.Expires(h.Last().Time, e.Time) {
		h.Reset()
	}
	at, outcome := h.placeOf(e.Time), Appended
	if at < len(h.Entries) {
		outcome = Late
	} else if h.Summary != nil && at > 0 && e.Time > h.Last().Time {
		h.Summary.Seen.Ties = h.Summary.Seen.Ties[:0]
	}
	if h.Dropped > 0 && e.Time < h.Before && len(h.Entries) > 0 {
		h.drop(e)
		return outcome
	}
	h.Entries = slices.Insert(h.Entries, at, e)
	h.dropOldest(len(h.Entries) - limits.Events)
	return outcome
}

func (h *History) dropOldest(n int) {
	if n > 0 {
		for _, e := range h.Entries[:n] {
			h.drop(e)
		}
		h.Entries = h.Entries[:copy(h.Entries, h.Entries[n:])]
	}
}

func (h *History) drop(e Entry) {
	if h.Dropped == 0 || e.Time > h.Before {
		h.Before = e.Time
	}
	if cleared := &h.summary().Seen.Cleared; len(*cleared) > 0 && (*cleared)[0].Time/1e9 == e.Time/1e9 && e.ID != 0 &&
		!slices.ContainsFunc(*cleared, func(c Entry) bool { return c.ID == e.ID }) {
		*cleared = (*cleared)[:0] // it no longer lists all of that second
	}
	h.Dropped++
	if h.summary().Add(e); e.ID != 0 {
		h.Summary.Seen.drop(e, h.Before, h.Last().Time)
	}
}
