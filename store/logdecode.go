package store

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/nextwhen/nextwhen/event"
)

// ErrDamagedLog says that the training log holds something that cannot be read.
var ErrDamagedLog = errors.New("the training log is damaged or too new")

// loggedUser is a user's sequence while a log is being read.
type loggedUser struct {
	event.Sequence
	// partial marks a sequence whose context was lost.
	partial bool
}

// logFolder turns one partition's chunks back into sequences.
type logFolder struct {
	types   *event.Types
	users   []loggedUser
	index   map[string]int
	undated bool
}

// chunkReader yields zeros once it has failed.
type chunkReader struct {
	rest   []byte
	failed bool
	types  []event.Type
	time   event.Time
}

func (r *chunkReader) fail() { r.rest, r.failed = nil, true }

func (r *chunkReader) number() uint64 {
	n, size := binary.Uvarint(r.rest)
	if size <= 0 {
		r.fail()
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

// count reads a number of things that each take at least a byte.
func (r *chunkReader) count() int {
	n := r.number()
	if n > uint64(len(r.rest)) {
		r.fail()
		return 0
	}
	return int(n)
}

func (r *chunkReader) text() (text []byte) {
	size := r.count()
	text, r.rest = r.rest[:size], r.rest[size:]
	return text
}

func (r *chunkReader) instant() event.Time {
	zigzag := r.number()
	r.time += event.Time(zigzag>>1) ^ -event.Time(zigzag&1)
	return r.time
}

func (r *chunkReader) entry() event.Entry {
	position := r.number()
	if position >= uint64(len(r.types)) {
		r.fail()
		return event.Entry{}
	}
	return event.Entry{Type: r.types[position], Time: r.instant()}
}

func (f *logFolder) fold(chunk []byte) error {
	r := &chunkReader{rest: chunk}
	if version := r.number(); version != logVersion {
		return fmt.Errorf("%w: it has format %d, and this nextwhen reads format %d", ErrDamagedLog, version, logVersion)
	}
	f.undated = r.number() != 0 || f.undated
	r.types = make([]event.Type, r.count())
	for i := range r.types {
		r.types[i] = f.types.Intern(string(r.text()))
	}
	for len(r.rest) > 0 {
		kind, u := r.number(), f.user(r.text())
		switch kind {
		case eventRecord:
			if earlier := r.number(); len(u.Entries) == 0 {
				u.Dropped, u.partial = earlier, earlier > 0
			}
			u.Entries = append(u.Entries, r.entry())
		case sequenceRecord:
			u.partial, u.Dropped, u.Before = r.number() != 0, r.number(), r.instant()
			u.Entries = make([]event.Entry, r.count())
			for i := range u.Entries {
				u.Entries[i] = r.entry()
			}
		case forgetRecord:
			u.History = event.History{}
		default:
			r.fail()
		}
	}
	if r.failed {
		return ErrDamagedLog
	}
	return nil
}

func (f *logFolder) user(name []byte) *loggedUser {
	at, known := f.index[string(name)]
	if !known {
		user := string(name)
		at, f.users = len(f.users), append(f.users, loggedUser{Sequence: event.Sequence{User: user}})
		f.index[user] = at
	}
	return &f.users[at]
}

// sort puts late events where a history puts them.
func (u *loggedUser) sort() {
	byTime := func(a, b event.Entry) int { return cmp.Compare(a.Time, b.Time) }
	if !slices.IsSortedFunc(u.Entries, byTime) {
		slices.SortStableFunc(u.Entries, byTime)
	}
	for u.Dropped > 0 && !u.partial && len(u.Entries) > 0 && u.Entries[0].Time < u.Before {
		u.Entries, u.Dropped = u.Entries[1:], u.Dropped+1
	}
}

// trim cuts a sequence down to the events that a rule keeps and the context that
// they need. It reports whether any event is kept.
func (u *loggedUser) trim(rule LogRule, limits event.Limits) bool {
	from, kept := rule.from(u.User)
	first, _ := slices.BinarySearchFunc(u.Entries, from, func(e event.Entry, t event.Time) int { return cmp.Compare(e.Time, t) })
	if !kept || first == len(u.Entries) {
		return false
	}
	u.Context = first
	for i, seen := range u.Windows(limits) {
		needed := i + 1 - len(seen.Entries)
		if seen.Dropped > 0 && len(seen.Entries) < limits.Events || u.partial && needed == 0 {
			continue // serving saw more than the log can tell
		}
		seen.Entries = u.Entries[needed:]
		u.History, u.Context, u.partial = seen, i-needed, false
		return true
	}
	u.Context = len(u.Entries)
	return true
}
