package store

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/wire"
)

var errDamagedChunk = errors.New("a chunk of the training log is damaged")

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
	damaged int
	// undatedLead is the bytes of undated chunks less those of dated ones.
	undatedLead int
}

// chunkReader reads the times and entries of one chunk.
type chunkReader struct {
	wire.Reader
	// undatedVote is 1 for undated times and −1 for dates. It is 0 for a chunk that only forgets users.
	undatedVote int
	types       []event.Type
	time        event.Time
	unnamed     bool
}

// openChunk reads a chunk's header. The names come next, and types has room for them.
func openChunk(chunk []byte) (*chunkReader, error) {
	r := &chunkReader{Reader: wire.NewReader(chunk)}
	if version := r.Byte(); isLater(version, logVersion) {
		return nil, fmt.Errorf("it has format %d: %w", version, ErrTooNew)
	} else if version != logVersion {
		return nil, errDamagedChunk
	}
	undated := r.Byte() != 0
	if r.types = make([]event.Type, r.Count()); len(r.types) > 0 {
		r.undatedVote = vote(undated)
	}
	return r, nil
}

func (r *chunkReader) instant() event.Time {
	zigzag := r.Uvarint()
	r.time += event.Time(zigzag>>1) ^ -event.Time(zigzag&1)
	return r.time
}

func (r *chunkReader) entry() event.Entry {
	position := r.Uvarint()
	if position >= uint64(len(r.types)) {
		r.unnamed = true
		return event.Entry{}
	}
	return event.Entry{Type: r.types[position], Time: r.instant()}
}

// fold takes the next chunk. A damaged one takes all before it along, since a hole would look like silence.
func (f *logFolder) fold(chunk []byte) error {
	err := f.read(chunk)
	if errors.Is(err, errDamagedChunk) {
		*f = logFolder{types: f.types, index: map[string]int{}, damaged: f.damaged + 1}
		return nil
	}
	return err
}

func (f *logFolder) read(chunk []byte) error {
	r, err := openChunk(chunk)
	if err != nil {
		return err
	}
	f.undatedLead += r.undatedVote * len(chunk)
	for i := range r.types {
		r.types[i] = f.types.Intern(r.String())
	}
	for r.More() {
		switch kind, u := r.Byte(), f.user(r.Bytes()); kind {
		case eventRecord:
			u.add(r.Uvarint(), r.entry())
		case sequenceRecord:
			u.partial, u.Dropped, u.Before = r.Byte() != 0, r.Uvarint(), r.instant()
			u.Entries = make([]event.Entry, r.Count())
			for i := range u.Entries {
				u.Entries[i] = r.entry()
			}
		case forgetRecord:
			u.History = event.History{}
		default:
			return errDamagedChunk
		}
	}
	if r.Failed() || r.unnamed {
		return errDamagedChunk
	}
	return nil
}

// add takes an event that found earlier events in its user's history.
func (u *loggedUser) add(earlier uint64, e event.Entry) {
	switch {
	case len(u.Entries) == 0:
		u.Dropped, u.Before, u.partial = earlier, 0, earlier > 0
	case len(u.Entries) == 1 && u.partial && earlier == 1:
		u.Dropped, u.partial = 0, false // the first event ended a long silence, and began the history afresh
	}
	u.Entries = append(u.Entries, e)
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
