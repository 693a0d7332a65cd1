package event

import (
	"cmp"
	"iter"
	"slices"
	"strings"
)

// Log is the whole sequences of many users: what models learn from and are scored on.
type Log struct {
	Types     *Types
	Sequences []Sequence
	// Undated marks times with no calendar.
	Undated bool
}

// Sequence is one user's events, with no bound on their number.
type Sequence struct {
	User string
	History
	// Context counts leading entries that are only there to be remembered by
	// later ones: no interval that starts at one of them is learned or scored.
	Context int
}

// Windows yields the position of each event past the context, with the history
// that serving holds just after it. The histories share the sequence's memory.
func (s *Sequence) Windows(limits Limits) iter.Seq2[int, History] {
	// Windows share a summary until this many more events have left them.
	const summaryEvery = 64
	return func(yield func(int, History) bool) {
		life, first := s.History, 0
		life.Summarise()
		for i, e := range s.Entries {
			if i > 0 && limits.Expires(s.Entries[i-1].Time, e.Time) {
				life, first = History{}, i
			}
			life.Entries = s.Entries[first : i+1 : i+1]
			window := life.Newest(limits.Events)
			if len(window.hidden) >= summaryEvery {
				window.Summarise()
				life, first = window, i+1-len(window.Entries)
			}
			if i >= s.Context && !yield(i, window) {
				return
			}
		}
	}
}

// Events returns the number of events past each sequence's context.
func (l *Log) Events() int {
	total := 0
	for i := range l.Sequences {
		total += len(l.Sequences[i].Entries) - l.Sequences[i].Context
	}
	return total
}

// End returns the time of the newest event, and false if there is none.
func (l *Log) End() (end Time, ok bool) {
	for i := range l.Sequences {
		if s := &l.Sequences[i]; len(s.Entries) > 0 && (!ok || s.Last().Time > end) {
			end, ok = s.Last().Time, true
		}
	}
	return end, ok
}

// LogBuilder gathers events, in any order, into a Log.
type LogBuilder struct {
	log   Log
	users map[string]int
}

// NewLogBuilder returns a builder that names types in the given table, so
// that several logs can share one.
func NewLogBuilder(types *Types) *LogBuilder {
	return &LogBuilder{log: Log{Types: types}, users: map[string]int{}}
}

// Add takes one event.
func (b *LogBuilder) Add(e Event) {
	at, ok := b.users[e.User]
	if !ok {
		user := strings.Clone(e.User) // it may be a slice of a large input buffer
		at = len(b.log.Sequences)
		b.users[user] = at
		b.log.Sequences = append(b.log.Sequences, Sequence{User: user})
	}
	s := &b.log.Sequences[at]
	s.Entries = append(s.Entries, b.log.Types.Entry(e))
	b.log.Undated = b.log.Undated || e.Undated
}

// Log ends the building. Users are sorted by name and events by time, ties in
// the order added; repeats are dropped.
func (b *LogBuilder) Log() *Log {
	slices.SortFunc(b.log.Sequences, func(x, y Sequence) int { return strings.Compare(x.User, y.User) })
	for i := range b.log.Sequences {
		s := &b.log.Sequences[i]
		slices.SortStableFunc(s.Entries, func(x, y Entry) int { return cmp.Compare(x.Time, y.Time) })
		sorted := s.Entries
		s.Entries = sorted[:0]
		for _, e := range sorted {
			s.Insert(e, Whole)
		}
		s.Summary = nil
	}
	b.users = nil
	return &b.log
}
