package store

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/wire"
)

// User is all that is stored under one id.
type User struct {
	event.History
	// Undated marks times with no calendar.
	Undated bool
	// LinkedTo, if set, is the user that this anonymous id turned out to be.
	LinkedTo string
	// Aliases are the anonymous ids that are linked to this user, oldest first.
	Aliases []string
	Alerts  AlertState
}

// A packed user is, in varints unless a size is given:
//
//	version (1 byte), flags (1 byte)
//	if linked: LinkedTo, the number of aliases, each alias (strings start with their length)
//	the number of entries, and if there are any:
//	    Dropped, the oldest time (8 bytes), and if Dropped > 0 the gap before it
//	    for each entry: its gap in units, its type, and if any has one its id (4 bytes)
//	in version 2:
//	    the number of watches, and for each its key (4 bytes), time (8 bytes) and whether it is above (1 byte)
//	    the id of the deadline's prediction, and unless that is empty the deadline (8 bytes) and model
//
// The two low flags choose the unit, so that whole seconds take few bytes. A user with
// no alert state is written as version 1, which every release reads.
const (
	plainVersion  = 1
	alertsVersion = 2

	unitMask    = 3
	flagUndated = 1 << 2
	flagIDs     = 1 << 3
	flagLinked  = 1 << 4
)

var units = [...]uint64{1, 1e3, 1e6, 1e9}

var (
	// ErrDamaged is a stored user that cannot be read.
	ErrDamaged = errors.New("the stored history is damaged")
	// ErrTooNew is state that a later release wrote.
	ErrTooNew = errors.New("a newer nextwhen wrote this: upgrade")
)

// isLater reports whether a first byte is that of a later format. Text that someone else stored starts with a larger one.
func isLater(version, newest byte) bool { return version > newest && version < ' ' }

// Pack appends the stored form of u.
func (u *User) Pack(dst []byte) []byte {
	if u.Alerts.empty() {
		return u.packHistory(append(dst, plainVersion))
	}
	return u.Alerts.pack(u.packHistory(append(dst, alertsVersion)))
}

func (u *User) packHistory(dst []byte) []byte {
	flags := entryFlags(u.Entries)
	if u.Undated {
		flags |= flagUndated
	}
	if u.LinkedTo != "" || len(u.Aliases) > 0 {
		flags |= flagLinked
	}
	dst = append(dst, flags)
	if flags&flagLinked != 0 {
		dst = binary.AppendUvarint(wire.AppendString(dst, u.LinkedTo), uint64(len(u.Aliases)))
		for _, alias := range u.Aliases {
			dst = wire.AppendString(dst, alias)
		}
	}
	if len(u.Entries) == 0 {
		return append(dst, 0)
	}
	return packEntries(u.packStart(dst), u.Entries, u.Entries[0].Time, flags)
}

// PackAppended is Pack for a user that was unpacked from before, and has had one event
// appended since. It copies the entries that stay, which is several times faster.
func (u *User) PackAppended(dst, before []byte) []byte {
	// Now and then the whole is packed, so that a larger unit comes back once it fits.
	const renewal = 64
	r, n := wire.NewReader(before), len(u.Entries)
	version, flags, count, dropped := r.Byte(), r.Byte(), r.Uvarint(), r.Uvarint()
	if version != plainVersion || flags&flagLinked != 0 || !u.Alerts.empty() || u.Undated != (flags&flagUndated != 0) ||
		n < 2 || u.Count() != count+dropped+1 || u.Count()%renewal == 0 {
		return u.Pack(dst)
	}
	if needs := entryFlags(u.Entries[n-2:]); needs&unitMask < flags&unitMask || needs&flagIDs > flags&flagIDs {
		return u.Pack(dst)
	}
	if r.Uint64(); dropped > 0 {
		r.Uvarint()
	}
	for range u.Dropped - dropped + 1 { // those that are gone, and the first to stay, whose gap becomes 0
		r.Uvarint()
		if r.Uvarint(); flags&flagIDs != 0 {
			r.Uint32()
		}
	}
	dst = packEntries(u.packStart(append(dst, version, flags)), u.Entries[:1], u.Entries[0].Time, flags)
	return packEntries(append(dst, r.Rest()...), u.Entries[n-1:], u.Entries[n-2].Time, flags)
}

// packStart appends what comes before the first entry, from their number on.
func (u *User) packStart(dst []byte) []byte {
	first := u.Entries[0].Time
	dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(len(u.Entries))), u.Dropped)
	if dst = binary.LittleEndian.AppendUint64(dst, uint64(first)); u.Dropped > 0 {
		dst = binary.AppendUvarint(dst, uint64(first-u.Before))
	}
	return dst
}

func packEntries(dst []byte, entries []event.Entry, previous event.Time, flags byte) []byte {
	for _, e := range entries {
		dst = binary.AppendUvarint(wire.AppendUvarint(dst, inUnits(uint64(e.Time-previous), flags)), uint64(e.Type))
		if flags&flagIDs != 0 {
			dst = binary.LittleEndian.AppendUint32(dst, e.ID)
		}
		previous = e.Time
	}
	return dst
}

// inUnits divides by the unit that flags choose. Dividing by a constant is several times faster.
func inUnits(gap uint64, flags byte) uint64 {
	switch flags & unitMask {
	case 1:
		return gap / 1e3
	case 2:
		return gap / 1e6
	case 3:
		return gap / 1e9
	}
	return gap
}

// entryFlags returns the largest unit that divides every gap, and whether any entry has an id.
func entryFlags(entries []event.Entry) byte {
	unit, ids := byte(unitMask), uint32(0)
	for i, e := range entries {
		ids |= e.ID
		for gap := uint64(e.Time - entries[max(0, i-1)].Time); inUnits(gap, unit)*units[unit] != gap; {
			unit--
		}
	}
	if ids != 0 {
		return unit | flagIDs
	}
	return unit
}

// Unpack overwrites u, reusing its memory. Types must be positions in a table of
// the given size. No data is a user never seen, as is u after an error.
func (u *User) Unpack(data []byte, types int) error {
	u.reset()
	if len(data) == 0 {
		return nil
	}
	r := wire.NewReader(data)
	version, flags := r.Byte(), r.Byte()
	if isLater(version, alertsVersion) {
		return fmt.Errorf("a history has format %d: %w", version, ErrTooNew)
	}
	u.Undated = flags&flagUndated != 0
	if flags&flagLinked != 0 {
		u.LinkedTo = r.String()
		for range r.Count() {
			u.Aliases = append(u.Aliases, r.String())
		}
	}
	sound := u.unpackEntries(&r, flags, types)
	if version == alertsVersion {
		u.Alerts.unpack(&r)
	}
	if !sound || version != plainVersion && version != alertsVersion || r.Failed() || r.More() {
		u.reset()
		return ErrDamaged
	}
	return nil
}

func (u *User) reset() {
	*u = User{History: event.History{Entries: u.Entries[:0]}, Alerts: AlertState{Watches: u.Alerts.Watches[:0], Prediction: u.Alerts.Prediction[:0]}}
}

func (u *User) unpackEntries(r *wire.Reader, flags byte, types int) bool {
	count := r.Count()
	if count == 0 {
		return true
	}
	u.Dropped = r.Uvarint()
	at, unit := event.Time(r.Uint64()), units[flags&unitMask]
	if u.Dropped > 0 {
		u.Before = at - event.Time(r.Uvarint())
	}
	u.Entries = slices.Grow(u.Entries, count)[:count]
	for i, entries := 0, u.Entries; i < len(entries); i++ {
		if n := unpackUsual(r, entries[i:], at, unit, types, flags&flagIDs != 0); n > 0 {
			if i, at = i+n, entries[i+n-1].Time; i == len(entries) {
				break
			}
		}
		gap, position := r.Uvarint(), r.Uvarint()
		e := event.Entry{Time: at + event.Time(gap*unit), Type: event.Type(position)}
		if e.Time < at || position >= uint64(types) {
			return false
		}
		if flags&flagIDs != 0 {
			e.ID = r.Uint32()
		}
		entries[i], at = e, e.Time
	}
	return true
}

// unpackUsual reads the entries after a time for as long as they are sound and each fits a word, and returns how many.
// It makes no calls, and so keeps its place in a register.
func unpackUsual(r *wire.Reader, entries []event.Entry, at event.Time, unit uint64, types int, ids bool) (n int) {
	data, from := r.Rest(), 0
	for ; n < len(entries) && from+12 <= len(data); n++ {
		gap, position, size := wire.Pair(binary.LittleEndian.Uint64(data[from : from+8]))
		next := at + event.Time(wire.Squeeze(gap)*unit)
		if size == 0 || next < at || position >= uint64(types) {
			break
		}
		entries[n], at, from = event.Entry{Time: next, Type: event.Type(position)}, next, from+size
		if ids {
			entries[n].ID, from = binary.LittleEndian.Uint32(data[from:from+4]), from+4
		}
	}
	r.Skip(from)
	return n
}

// User reads what a partition holds under an id, and a table of just the types in its history.
func (s *Store) User(ctx context.Context, partition int, id string) (*User, *event.Types, error) {
	data, err := s.client.Get(ctx, s.partitionKey(partition, userPrefix+id)).Bytes()
	if err != nil && !errors.Is(err, redis.Nil) {
		return nil, nil, fmt.Errorf("read a history: %w", err)
	}
	u, types := &User{}, event.NewTypes()
	if err := u.Unpack(data, math.MaxInt32); err != nil {
		return u, types, err
	}
	// The partition's table only grows, so a later read names every type.
	pipe, key, names := s.client.Pipeline(), s.partitionKey(partition, typesKey), map[event.Type]*redis.StringCmd{}
	for _, e := range u.Entries {
		if names[e.Type] == nil {
			names[e.Type] = pipe.LIndex(ctx, key, int64(e.Type))
		}
	}
	if _, err := pipe.Exec(ctx); errors.Is(err, redis.Nil) {
		return &User{}, types, ErrDamaged
	} else if err != nil {
		return nil, nil, fmt.Errorf("read the names of types: %w", err)
	}
	for i, e := range u.Entries {
		u.Entries[i].Type = types.Intern(names[e.Type].Val())
	}
	return u, types, nil
}
