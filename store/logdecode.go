package store

import (
	"cmp"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/codec"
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
	reader  codec.Reader
	users   []loggedUser
	index   map[string]int
	damaged int
	// undatedLead is the bytes of undated chunks less those of dated ones.
	undatedLead int
}

// entryReader reads the events of one version of chunks.
type entryReader interface {
	Entries(dst []event.Entry) []event.Entry
	History(h *event.History)
}

// openChunk reads a chunk's header. Its vote is 1 for undated times, −1 for dates, and 0 if it only forgets users.
func openChunk(r *codec.Reader, chunk []byte) (entries entryReader, undatedVote int, err error) {
	r.Open(chunk)
	var times byte
	switch version, end := r.Byte(), len(chunk)-crc32.Size; {
	case version == logVersion && end > 1 && binary.LittleEndian.Uint32(chunk[end:]) == crc32.ChecksumIEEE(chunk[:end]):
		r.Open(chunk[1:end])
		entries, times = r, r.Byte()
	case version == 1:
		entries, times = openFormat1(r)
	default:
		return nil, 0, errDamagedChunk
	}
	if times != noTimes {
		undatedVote = vote(times == undatedTimes)
	}
	return entries, undatedVote, nil
}

// fold takes the next chunk. A damaged one takes all before it along, since a hole would look like silence.
func (f *logFolder) fold(chunk []byte) {
	if f.read(chunk) != nil {
		*f = logFolder{types: f.types, index: map[string]int{}, damaged: f.damaged + 1}
	}
}

func (f *logFolder) read(chunk []byte) error {
	r := &f.reader
	r.Types = f.types
	entries, undatedVote, err := openChunk(r, chunk)
	if err != nil {
		return err
	}
	f.undatedLead += undatedVote * len(chunk)
	for r.More() {
		switch kind, u := r.Byte(), f.user(r.Bytes()); kind {
		case eventRecord:
			u.expect(r.Uvarint())
			u.Entries = entries.Entries(u.Entries)
		case sequenceRecord:
			u.partial = r.Byte() != 0
			entries.History(&u.History)
		case forgetRecord:
			u.History = event.History{}
		default:
			r.Fail()
		}
	}
	if r.Failed() {
		return errDamagedChunk
	}
	return nil
}

// expect prepares for an event that found earlier events in its user's history.
func (u *loggedUser) expect(earlier uint64) {
	switch {
	case len(u.Entries) == 0:
		u.Dropped, u.Before, u.partial = earlier, 0, earlier > 0
	case len(u.Entries) == 1 && u.partial && earlier == 1:
		u.Dropped, u.partial = 0, false // the first event ended a long silence, and began the history afresh
	}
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
		if u.Summary == nil {
			u.Summary = &event.Summary{}
		}
		u.Summary.Add(u.Entries[0])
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
		seen.Summarise()
		seen.Entries = u.Entries[needed:]
		u.History, u.Context, u.partial = seen, i-needed, false
		return true
	}
	u.Context = len(u.Entries)
	return true
}
