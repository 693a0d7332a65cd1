package codec

import (
	"encoding/binary"
	"math"

	"github.com/nextwhen/nextwhen/event"
)

// A history is its entries, and then what it no longer holds. Offsets are signed, and count from the time that is named.
//
//	history   = entries parts (1 byte) [dropped] [counts] [seen]
//	dropped   = their number, Before (offset from the first entry)
//	counts    = count, Last and First (offsets from Before), decayed (float32), n type…, n attribute…
//	type      = type, count·2 + whether it has an amount, whole seconds before Last, steps of decayed over 1, [amount]
//	attribute = attribute, At (offset from Last), count, [sum]
//	seen      = first id (4 bytes), n span…, WrittenUntil (offset from the newest entry), WrittenFrom (offset from that),
//	            filter, and unless that is empty OlderUntil and Forgotten (offsets from the newest entry), n tie (4 bytes)…, cleared entries
//	span      = route (2 bytes), Until and From (offsets from the newest entry)
const (
	hasDropped = 1 << iota
	hasCounts
	hasSeen
	hasCrossed
)

// AppendHistory appends a history that is no view. types names its types.
func (w *Writer) AppendHistory(dst []byte, h *event.History, types *event.Types) []byte {
	return w.appendPast(w.AppendEntries(dst, h.Entries, types), h, types)
}

// appendPast appends all that follows a history's entries.
func (w *Writer) appendPast(dst []byte, h *event.History, types *event.Types) []byte {
	oldest, newest := ends(h)
	parts := len(dst)
	if dst = append(dst, 0); h.Dropped > 0 {
		dst[parts] |= hasDropped
		dst = appendOffset(binary.AppendUvarint(dst, h.Dropped), oldest, h.Before)
	}
	if s := h.Summary; s != nil && s.Count > 0 {
		dst[parts] |= hasCounts
		dst = w.appendCounts(dst, s, h.Before, types)
	}
	if s := h.Summary; s != nil && len(s.Seen.Spans)+len(s.Seen.Filter) > 0 {
		if dst[parts] |= hasSeen; s.Seen.Crossed {
			dst[parts] |= hasCrossed
		}
		dst = w.AppendEntries(appendSeen(dst, &s.Seen, newest), s.Seen.Cleared, types)
	}
	return dst
}

// History overwrites h with what AppendHistory wrote, and reuses its memory.
func (r *Reader) History(h *event.History) {
	h.Reset()
	h.Entries = r.Entries(h.Entries)
	r.history = r.run
	oldest, newest := ends(h)
	parts := r.Byte()
	if parts&hasDropped != 0 {
		if h.Dropped, h.Before = r.Uvarint(), r.offset(oldest); h.Dropped == 0 {
			r.Fail()
		}
	}
	if parts&(hasCounts|hasSeen) != 0 && h.Summary == nil {
		h.Summary = &event.Summary{}
	}
	if parts&hasCounts != 0 {
		r.counts(h.Summary, h.Before)
	}
	if parts&hasSeen != 0 {
		r.seen(&h.Summary.Seen, newest)
		h.Summary.Seen.Crossed = parts&hasCrossed != 0
	}
}

func ends(h *event.History) (oldest, newest event.Time) {
	if len(h.Entries) == 0 {
		return 0, 0
	}
	return h.Entries[0].Time, h.Last().Time
}

func (w *Writer) appendCounts(dst []byte, s *event.Summary, before event.Time, types *event.Types) []byte {
	dst = appendOffset(appendOffset(binary.AppendUvarint(dst, s.Count), before, s.Last), before, s.First)
	dst = append(binary.LittleEndian.AppendUint32(dst, math.Float32bits(s.Decayed)), byte(len(s.Types)))
	for i := range s.Types {
		t, worth := &s.Types[i], uint64(0)
		if t.Amount != 0 {
			worth = 1
		}
		dst = binary.AppendUvarint(w.appendType(dst, t.Type, types), t.Count<<1|worth)
		dst = binary.AppendUvarint(dst, uint64(s.Last/1e9-t.Last/1e9))
		if dst = binary.AppendUvarint(dst, uint64((float64(t.Decayed)-1)/event.DecayedStep)); worth != 0 {
			dst = appendSum(dst, t.Amount)
		}
	}
	dst = append(dst, byte(len(s.Attributes)))
	for place := range s.Attributes {
		a := &s.Attributes[place]
		dst = appendOffset(w.appendAttribute(dst, a.Attribute, place), s.Last, a.At)
		if dst = binary.AppendUvarint(dst, a.Count); a.Count > 0 {
			dst = appendSum(dst, a.Sum)
		}
	}
	return dst
}

func (r *Reader) counts(s *event.Summary, before event.Time) {
	s.Count, s.Last, s.First, s.Decayed = r.Uvarint(), r.offset(before), r.offset(before), math.Float32frombits(r.Uint32())
	if s.Count == 0 || !(0 <= s.Decayed && s.Decayed <= math.MaxFloat32) {
		r.Fail()
	}
	for range r.atMost(event.MaxSummaryTypes) {
		t, count := event.TypeSummary{Type: r.eventType()}, r.Uvarint()
		t.Tally = event.Tally{Count: count >> 1, Last: (s.Last/1e9 - event.Time(r.Uvarint())) * 1e9, Decayed: float32(1 + float64(r.Uvarint())*event.DecayedStep)}
		if count&1 != 0 {
			t.Amount = r.sum()
		}
		s.Types = append(s.Types, t)
	}
	for range r.atMost(event.MaxAttributes) {
		a := event.AttributeSummary{Attribute: r.attribute(), At: r.offset(s.Last), Count: r.Uvarint()}
		if a.Count > 0 {
			a.Sum = r.sum()
		}
		s.Attributes = append(s.Attributes, a)
	}
}

func appendSeen(dst []byte, s *event.Seen, newest event.Time) []byte {
	dst = append(binary.LittleEndian.AppendUint32(dst, s.FirstID), byte(len(s.Spans)))
	for _, span := range s.Spans {
		dst = appendOffset(appendOffset(append(dst, byte(span.Route), byte(span.Route>>8)), newest, span.Until), newest, span.From)
	}
	dst = appendOffset(appendOffset(dst, newest, s.WrittenUntil), s.WrittenUntil, s.WrittenFrom)
	if dst = append(binary.AppendUvarint(dst, uint64(len(s.Filter))), s.Filter...); len(s.Filter) > 0 {
		dst = appendOffset(appendOffset(dst, newest, s.OlderUntil), newest, s.Forgotten)
	}
	dst = binary.AppendUvarint(dst, uint64(len(s.Ties)))
	for _, id := range s.Ties {
		dst = binary.LittleEndian.AppendUint32(dst, id)
	}
	return dst
}

func (r *Reader) seen(s *event.Seen, newest event.Time) {
	s.FirstID = r.Uint32()
	for range r.atMost(event.MaxSpans) {
		s.Spans = append(s.Spans, event.Span{Route: uint16(r.Byte()) | uint16(r.Byte())<<8, Until: r.offset(newest), From: r.offset(newest)})
	}
	s.WrittenUntil = r.offset(newest)
	s.WrittenFrom = r.offset(s.WrittenUntil)
	if s.Filter = append(s.Filter, r.Bytes()...); len(s.Filter) == event.FilterBytes {
		s.OlderUntil, s.Forgotten = r.offset(newest), r.offset(newest)
	} else if len(s.Filter) != 0 {
		r.Fail()
	}
	for range r.Count() {
		s.Ties = append(s.Ties, r.Uint32())
	}
	s.Cleared = r.Entries(s.Cleared)
}

func (r *Reader) atMost(limit int) int {
	n := int(r.Byte())
	if n > limit {
		r.Fail()
		return 0
	}
	return n
}

// appendOffset writes an even number for whole milliseconds, and otherwise 1 and the nanoseconds.
func appendOffset(dst []byte, from, t event.Time) []byte {
	offset := int64(t - from)
	if offset%1e6 == 0 {
		return binary.AppendVarint(dst, offset/1e6*2)
	}
	return binary.AppendVarint(binary.AppendVarint(dst, 1), offset)
}

func (r *Reader) offset(from event.Time) event.Time {
	if n := r.Varint(); n%2 == 0 {
		return from + event.Time(n/2*1e6)
	}
	return from + event.Time(r.Varint())
}

// appendSum writes an even number for whole hundredths, to within the rounding of a sum, and otherwise 1 and a float64.
func appendSum(dst []byte, x float64) []byte {
	if cents := math.Round(100 * x); math.Abs(cents) < 1<<48 && math.Abs(cents-100*x) <= 1e-12*math.Abs(cents) {
		return binary.AppendVarint(dst, 2*int64(cents))
	}
	return binary.LittleEndian.AppendUint64(binary.AppendVarint(dst, 1), math.Float64bits(x))
}

func (r *Reader) sum() float64 {
	if n := r.Varint(); n%2 == 0 {
		return float64(n/2) / 100
	}
	x := math.Float64frombits(r.Uint64())
	if math.IsNaN(x) || math.IsInf(x, 0) {
		r.Fail()
	}
	return x
}
