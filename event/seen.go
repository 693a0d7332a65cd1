package event

import (
	"cmp"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
)

// Bounds on what a history remembers of ids. FilterBytes is part of the stored format.
const (
	FilterBytes = 160
	MaxSpans    = 128
	// MaxTies is the number of events of one instant among which repeats are found.
	MaxTies = 4096
)

// Arrival says how an event came. The zero value is for one of which that is unknown.
type Arrival struct {
	// Route names a path, such as a partition, that keeps events in the order of their writing.
	Route uint16
	// Written is when its producer wrote it.
	Written Time
}

// Seen finds the repeats of events that a history no longer holds, in bounded memory. It has
// four ways to clear an old event as new, and takes one that none of them clears for a repeat:
//
//  1. no dropped event of its type is as new;
//  2. it is among the newest dropped ones by time, and the Bloom filter of those lacks it;
//  3. its time is outside all the spans that events with ids have covered;
//  4. its route lags: that has not come so far, it was written no later than events that were
//     taken, and no event has ever come by two routes.
type Seen struct {
	// Filter is empty, or has FilterBytes: the newer generation, then the older. The older has no
	// event after OlderUntil, and the two have every dropped event after Forgotten.
	Filter                []byte
	OlderUntil, Forgotten Time
	Spans                 []Span
	// The events that were taken were written from WrittenFrom to WrittenUntil, which are 0 if that is unknown.
	WrittenFrom, WrittenUntil Time
	// FirstID is the id that was taken first. A second copy of a whole feed starts with it.
	FirstID uint32
	// Crossed is set once an event has come by two routes, or the routes are too many. They are then all taken as one.
	Crossed bool
	// Ties holds the ids that were dropped although they are of the newest instant.
	Ties []uint32
	// Cleared holds the events of one second that their types have cleared, so that their ties can be told from their repeats.
	Cleared []Entry
}

// Span is a stretch of event time that one route has covered.
type Span struct {
	Route       uint16
	From, Until Time
}

// A generation of the filter sets hashes bits for each event. It is full at fullBits, or about 70 events, when 1.3% of new ones seem to be in it.
const generationBytes, hashes, fullBits = FilterBytes / 2, 5, 270

// eachBit visits the bits of a generation that stand for an event.
func eachBit(generation []byte, e Entry, visit func(at *byte, bit byte)) {
	for hash, n := mix(mix(uint64(e.Time))+uint64(e.ID)), 0; n < hashes; hash, n = hash>>12, n+1 {
		position := (hash & 0xfff) * (8 * generationBytes) >> 12
		visit(&generation[position/8], 1<<(position%8))
	}
}

func mayHold(generation []byte, e Entry) bool {
	held := true
	eachBit(generation, e, func(at *byte, bit byte) { held = held && *at&bit != 0 })
	return held
}

func (s *Seen) openFilter() {
	if len(s.Filter) == 0 {
		s.Filter, s.OlderUntil, s.Forgotten = append(s.Filter, make([]byte, FilterBytes)...), math.MinInt64, math.MinInt64
	}
}

// drop remembers an event that leaves a history, whose newest dropped event is now at before.
func (s *Seen) drop(e Entry, before, newest Time) {
	if e.Time == newest && len(s.Ties) < MaxTies {
		s.Ties = append(s.Ties, e.ID)
	}
	if s.openFilter(); e.Time <= s.Forgotten {
		return
	}
	newer, set := s.Filter[:generationBytes], 0
	eachBit(newer, e, func(at *byte, bit byte) { *at |= bit })
	for word := range slices.Chunk(newer, 8) {
		set += bits.OnesCount64(binary.LittleEndian.Uint64(word))
	}
	if set >= fullBits {
		copy(s.Filter[generationBytes:], newer)
		clear(newer)
		s.Forgotten, s.OlderUntil = max(s.Forgotten, s.OlderUntil), before
	}
}

// judgeByType reports whether the dropped events of e's type show it to be new, or a repeat. They may show neither.
func (s *Summary) judgeByType(e Entry) (isNew, isRepeat bool) {
	cleared, second := &s.Seen.Cleared, e.Time/1e9
	if len(*cleared) > 0 && (*cleared)[0].Time/1e9 == second && slices.ContainsFunc(*cleared, func(c Entry) bool { return c.Type == e.Type }) {
		isRepeat = slices.ContainsFunc(*cleared, func(c Entry) bool { return c.ID == e.ID && c.Time == e.Time })
	} else if own := s.Type(e.Type); len(s.Types) == MaxSummaryTypes || own != nil && own.Last/1e9 >= second {
		return false, false
	} else if len(*cleared) > 0 && (*cleared)[0].Time/1e9 != second {
		*cleared = (*cleared)[:0]
	}
	if !isRepeat {
		at, _ := slices.BinarySearchFunc(*cleared, e.Time, func(c Entry, t Time) int { return cmp.Compare(c.Time, t) })
		if *cleared = slices.Insert(*cleared, at, Entry{Time: e.Time, Type: e.Type, ID: e.ID}); len(*cleared) > MaxTies {
			*cleared = (*cleared)[:0]
		}
	}
	return !isRepeat, isRepeat
}

// repeats judges an event that is no newer than those that the history has dropped.
func (s *Seen) repeats(e Entry, a Arrival) bool {
	if len(s.Filter) == 0 || e.Time > s.Forgotten && !mayHold(s.Filter[:generationBytes], e) && (e.Time > s.OlderUntil || !mayHold(s.Filter[generationBytes:], e)) {
		return false
	}
	if !slices.ContainsFunc(s.Spans, func(span Span) bool { return span.holds(e.Time) }) {
		return false
	}
	lags := a.Route != 0 && !s.Crossed && e.ID != s.FirstID && !s.covers(a.Route, e.Time) && !s.covers(0, e.Time) &&
		s.WrittenFrom <= a.Written && a.Written <= s.WrittenUntil
	return !lags
}

func (s Span) holds(t Time) bool { return s.From <= t && t <= s.Until }

func (s *Seen) covers(route uint16, t Time) bool {
	return slices.ContainsFunc(s.Spans, func(span Span) bool { return span.Route == route && span.holds(t) })
}

// noteRepeat takes a repeat's arrival.
func (s *Seen) noteRepeat(e Entry, a Arrival) {
	s.Crossed = s.Crossed || a.Route != 0 && !s.covers(a.Route, e.Time) && !s.covers(0, e.Time)
}

// take notes an event that has entered the history. Its route's span grows forwards only:
// one that goes back starts another, so that a backfill does not cover what it has yet to bring.
func (s *Seen) take(e Entry, a Arrival) {
	if s.FirstID == 0 {
		s.FirstID = e.ID
	}
	if s.noteWritten(a.Written, a.Written); s.Crossed {
		a.Route = 0
	}
	var before *Span
	for i := range s.Spans {
		if span := &s.Spans[i]; span.Route == a.Route && span.From <= e.Time && (before == nil || span.Until > before.Until) {
			before = span
		}
	}
	if before != nil {
		before.Until = max(before.Until, e.Time)
	} else {
		s.addSpan(Span{Route: a.Route, From: e.Time, Until: e.Time})
	}
}

func (s *Seen) noteWritten(from, until Time) {
	if from != 0 && (s.WrittenFrom == 0 || from < s.WrittenFrom) {
		s.WrittenFrom = from
	}
	s.WrittenUntil = max(s.WrittenUntil, until)
}

// addSpan keeps a few spans for each route. With too many routes, it stops telling them apart.
func (s *Seen) addSpan(added Span) {
	if s.Spans = append(s.Spans, added); len(s.Spans) > MaxSpans {
		s.Crossed = true
	}
	if s.Crossed {
		added.Route = 0
		for i := range s.Spans {
			s.Spans[i].Route = 0
		}
	}
	for s.joinClosest(added.Route) {
	}
}

// joinClosest joins the two spans of a route that leave the least time between them, if it has too many.
func (s *Seen) joinClosest(route uint16) bool {
	const spansPerRoute = 4
	slices.SortStableFunc(s.Spans, func(a, b Span) int { return cmp.Or(cmp.Compare(a.Route, b.Route), cmp.Compare(a.From, b.From)) })
	gaps, closest, least := 0, 0, math.Inf(1)
	for i := 1; i < len(s.Spans); i++ {
		if before, after := s.Spans[i-1], s.Spans[i]; before.Route == route && after.Route == route {
			if gaps++; after.From.Since(before.Until) < least {
				closest, least = i, after.From.Since(before.Until)
			}
		}
	}
	if gaps < spansPerRoute {
		return false
	}
	s.Spans[closest-1].Until = max(s.Spans[closest-1].Until, s.Spans[closest].Until)
	s.Spans = slices.Delete(s.Spans, closest, closest+1)
	return true
}

func (s *Seen) merge(other *Seen) {
	if s.Cleared = s.Cleared[:0]; len(other.Filter) > 0 {
		s.openFilter()
		for i, set := range other.Filter {
			s.Filter[i] |= set
		}
		s.OlderUntil, s.Forgotten = max(s.OlderUntil, other.OlderUntil), max(s.Forgotten, other.Forgotten)
	}
	for _, span := range other.Spans {
		s.addSpan(span)
	}
	if s.FirstID == 0 {
		s.FirstID = other.FirstID
	}
	s.noteWritten(other.WrittenFrom, other.WrittenUntil)
	s.Crossed = s.Crossed || other.Crossed
}
