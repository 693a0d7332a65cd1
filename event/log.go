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
	types   *Types
	undated bool
	// places gives each user's position in users, and last is that of the last event's.
	places map[string]uint32
	users  []userEvents
	last   uint32
	// Events wait in blocks with no pointers, which the collector need not scan. attributes ends at the last that has any.
	blocks     [][]added
	attributes []*Attributes
	count      int
}

type userEvents struct {
	name   string
	count  int
	hasIDs bool
}

type added struct {
	time     Time
	kind     Type
	id, user uint32
}

// NewLogBuilder returns a builder that names types in the given table, so
// that several logs can share one.
func NewLogBuilder(types *Types) *LogBuilder {
	return &LogBuilder{types: types, places: map[string]uint32{}}
}

// Add takes one event.
func (b *LogBuilder) Add(e Event) {
	if len(b.users) == 0 || b.users[b.last].name != e.User {
		var known bool
		if b.last, known = b.places[e.User]; !known {
			name := strings.Clone(e.User) // it may be a slice of a large input buffer
			b.last, b.users = uint32(len(b.users)), append(b.users, userEvents{name: name})
			b.places[name] = b.last
		}
	}
	user := &b.users[b.last]
	user.count, user.hasIDs, b.undated = user.count+1, user.hasIDs || e.ID != 0, b.undated || e.Undated
	if n := len(b.blocks); n == 0 || len(b.blocks[n-1]) == cap(b.blocks[n-1]) {
		b.blocks = append(b.blocks, make([]added, 0, min(max(16, b.count), 1<<15)))
	}
	block := &b.blocks[len(b.blocks)-1]
	*block = append(*block, added{e.Time, b.types.Entry(e).Type, e.ID, b.last})
	if e.Attributes != nil {
		b.attributes = append(append(b.attributes, make([]*Attributes, b.count-len(b.attributes))...), e.Attributes)
	}
	b.count++
}

// Log ends the building. Users are sorted by name and events by time, ties in
// the order added; repeats are dropped.
func (b *LogBuilder) Log() *Log {
	log := &Log{Types: b.types, Undated: b.undated, Sequences: make([]Sequence, len(b.users))}
	for i, user := range b.users {
		log.Sequences[i] = Sequence{User: user.name, History: History{Entries: make([]Entry, 0, user.count)}}
	}
	nth := 0
	for i, block := range b.blocks {
		for _, e := range block {
			s := &log.Sequences[e.user]
			if s.Entries = append(s.Entries, Entry{Time: e.time, Type: e.kind, ID: e.id}); nth < len(b.attributes) {
				s.Entries[len(s.Entries)-1].Attributes = b.attributes[nth]
			}
			nth++
		}
		b.blocks[i] = nil
	}
	for i := range log.Sequences {
		log.Sequences[i].settle(b.users[i].hasIDs)
	}
	slices.SortFunc(log.Sequences, func(x, y Sequence) int { return strings.Compare(x.User, y.User) })
	*b = LogBuilder{}
	return log
}

// settle sorts the entries by time, and drops the repeats.
func (s *Sequence) settle(hasIDs bool) {
	slices.SortStableFunc(s.Entries, func(x, y Entry) int { return cmp.Compare(x.Time, y.Time) })
	if sorted := s.Entries; hasIDs {
		s.Entries = sorted[:0]
		for _, e := range sorted {
			s.Insert(e, Whole)
		}
		s.Summary = nil
	}
}
