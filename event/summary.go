package event

import (
	"math"
	"slices"
	"time"
)

const (
	// MaxSummaryTypes bounds the types that a stored summary tells apart.
	MaxSummaryTypes = 32
	// ShortHalfLife is that of a summary's own decayed count. It is part of the stored format, as are the next two.
	ShortHalfLife = 24 * time.Hour
	// LongHalfLife is that of each type's decayed count.
	LongHalfLife = 30 * 24 * time.Hour
	// DecayedStep is the precision of a type's stored decayed count.
	DecayedStep = 1. / 256
)

// Summary is a bounded account of some events of one user. It owes nothing to a model,
// and takes events and other summaries in any order. The zero value is empty.
type Summary struct {
	// Tally is of all the events, and decays by ShortHalfLife.
	Tally
	// First is the time of the oldest.
	First      Time
	Types      []TypeSummary
	Attributes []AttributeSummary
	// Seen is what the history that has this summary knows of ids.
	Seen Seen
}

// Tally counts some events.
type Tally struct {
	Count uint64
	// Last is the time of the newest.
	Last Time
	// Decayed counts each event as 2^(−its age at Last / a half-life).
	Decayed float32
}

// TypeSummary is of the events of one type. Its tally decays by LongHalfLife. To be small, that
// of dropped events has its time in whole seconds, and its decayed count in steps of DecayedStep.
type TypeSummary struct {
	Tally
	Type Type
	// Amount is the sum of their amounts.
	Amount float64
}

// AttributeSummary is of the values of one attribute, or of the amounts.
type AttributeSummary struct {
	// Attribute is the value in force: that of the newest event that had one, at the time At.
	Attribute
	At Time
	// Count and Sum are those of the values that were numbers.
	Count uint64
	Sum   float64
}

// DecayedAt returns the decayed count at a time from Last on.
func (t *Tally) DecayedAt(at Time, halfLife time.Duration) float32 {
	if at <= t.Last {
		return t.Decayed
	}
	return t.Decayed * halve(float64(uint64(at-t.Last))/float64(halfLife))
}

// halve returns 2^−x to seven digits, for x ≥ 0. A prediction needs a hundred, and math.Exp2 takes five times as long.
func halve(x float64) float32 {
	if x >= 100 {
		return 0
	}
	whole := int32(x) + 1
	f := float32(float64(whole) - x)
	return (1 + f*(0.693151312+f*(0.24016445+f*(0.0557999134+f*(0.00901702996+f*0.00186713021))))) * math.Float32frombits(uint32(127-whole)<<23)
}

func (t *Tally) merge(other Tally, halfLife time.Duration) {
	if t.Count == 0 {
		*t = other
		return
	}
	if other.Last > t.Last {
		*t, other = other, *t
	}
	t.Count, t.Decayed = t.Count+other.Count, t.Decayed+other.DecayedAt(t.Last, halfLife)
}

// Type returns the summary of a type, or nil if there is none.
func (s *Summary) Type(t Type) *TypeSummary {
	for i := range s.Types {
		if s.Types[i].Type == t {
			return &s.Types[i]
		}
	}
	return nil
}

// Attribute returns the summary of a field's values, or nil if there is none.
func (s *Summary) Attribute(name string) *AttributeSummary {
	for i := range s.Attributes {
		if s.Attributes[i].Name() == name {
			return &s.Attributes[i]
		}
	}
	return nil
}

// Add counts one more event.
func (s *Summary) Add(e Entry) {
	s.add(&e).coarsen()
	s.bound()
}

func (t *TypeSummary) coarsen() {
	t.Last -= t.Last % 1e9
	t.Decayed = float32(math.RoundToEven(float64(t.Decayed)/DecayedStep) * DecayedStep)
}

func (s *Summary) add(e *Entry) *TypeSummary {
	one := TypeSummary{Tally: Tally{Count: 1, Last: e.Time, Decayed: 1}, Type: e.Type}
	for _, a := range e.Attributes.All() {
		values := AttributeSummary{Attribute: a, At: e.Time}
		if a.Kind() != Category {
			values.Count, values.Sum = 1, a.Value()
		}
		if s.mergeAttribute(&values); a.Kind() == Amount {
			one.Amount = values.Sum
		}
	}
	s.mergeTotal(one.Tally, e.Time)
	return s.mergeType(&one)
}

// Merge adds the events of another summary, whose types are positions in the same table.
func (s *Summary) Merge(other *Summary) {
	if other.Count > 0 {
		s.mergeTotal(other.Tally, other.First)
	}
	for i := range other.Types {
		s.mergeType(&other.Types[i]).coarsen()
	}
	for i := range other.Attributes {
		s.mergeAttribute(&other.Attributes[i])
	}
	s.bound()
	s.Seen.merge(&other.Seen)
}

func (s *Summary) mergeTotal(tally Tally, first Time) {
	if s.Count == 0 || first < s.First {
		s.First = first
	}
	s.merge(tally, ShortHalfLife)
}

func (s *Summary) mergeType(other *TypeSummary) *TypeSummary {
	own := s.Type(other.Type)
	if own == nil {
		s.Types = append(s.Types, *other)
		return &s.Types[len(s.Types)-1]
	}
	own.merge(other.Tally, LongHalfLife)
	own.Amount += other.Amount
	return own
}

func (s *Summary) mergeAttribute(other *AttributeSummary) {
	own := s.Attribute(other.Name())
	if own == nil {
		s.Attributes = append(s.Attributes, *other)
		return
	}
	if own.Count, own.Sum = own.Count+other.Count, own.Sum+other.Sum; other.At >= own.At {
		own.Attribute, own.At = other.Attribute, other.At
	}
}

// bound drops the types and attributes that were seen longest ago. Types with amounts go last:
// a purchase matters long after the views around it.
func (s *Summary) bound() {
	for len(s.Types) > MaxSummaryTypes {
		least := 0
		for i := range s.Types {
			if t, l := &s.Types[i], &s.Types[least]; t.Amount == 0 && l.Amount != 0 || (t.Amount == 0) == (l.Amount == 0) && t.Last < l.Last {
				least = i
			}
		}
		s.Types = slices.Delete(s.Types, least, least+1)
	}
	for len(s.Attributes) > MaxAttributes {
		least := 0
		for i := range s.Attributes {
			if s.Attributes[i].At < s.Attributes[least].At {
				least = i
			}
		}
		s.Attributes = slices.Delete(s.Attributes, least, least+1)
	}
}

// Reset empties the summary, and keeps its memory.
func (s *Summary) Reset() {
	*s = Summary{Types: s.Types[:0], Attributes: s.Attributes[:0], Seen: Seen{Spans: s.Seen.Spans[:0], Filter: s.Seen.Filter[:0], Ties: s.Seen.Ties[:0], Cleared: s.Seen.Cleared[:0]}}
}

// retype joins the types that get the same position.
func (s *Summary) retype(position func(Type) Type) {
	old := s.Types
	s.Types, s.Seen.Cleared = old[:0], s.Seen.Cleared[:0]
	for _, t := range old {
		t.Type = position(t.Type)
		s.mergeType(&t).coarsen()
	}
}

// copyCounts overwrites s with another summary, which may be nil, but for what that knows of ids.
func (s *Summary) copyCounts(other *Summary) {
	if s.Reset(); other != nil {
		s.Tally, s.First = other.Tally, other.First
		s.Types, s.Attributes = append(s.Types, other.Types...), append(s.Attributes, other.Attributes...)
	}
}
