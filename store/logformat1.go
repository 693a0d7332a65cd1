package store

import (
	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/codec"
)

// format1 reads the entries of a chunk of version 1, which have no ids or attributes:
//
//	chunk   = version undated count name… record…
//	entry   = type time                            a position among the names; the change since the last time
//	history = dropped before count entry…
type format1 struct {
	*codec.Reader
	types []event.Type
}

// openFormat1 reads what follows a chunk's version, up to its records.
func openFormat1(r *codec.Reader) (_ *format1, times byte) {
	times = datedTimes + bit(r.Byte() != 0)
	f := &format1{Reader: r, types: make([]event.Type, r.Count())}
	for i := range f.types {
		f.types[i] = r.Types.Intern(r.String())
	}
	if len(f.types) == 0 {
		times = noTimes
	}
	return f, times
}

// Entries appends the one entry of an event's record.
func (f *format1) Entries(dst []event.Entry) []event.Entry {
	position := f.Uvarint()
	if position >= uint64(len(f.types)) {
		f.Fail()
		return dst
	}
	return append(dst, event.Entry{Type: f.types[position], Time: f.Time()})
}

// History reads that of a sequence's record.
func (f *format1) History(h *event.History) {
	*h = event.History{Dropped: f.Uvarint(), Before: f.Time()}
	for range f.Count() {
		h.Entries = f.Entries(h.Entries)
	}
}
