package profile

import (
	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/codec"
	"github.com/nextwhen/nextwhen/internal/wire"
)

// readFormat1 reads the history of a profile of version 1, or of version 2, which adds the state of alerts:
//
//	the number of entries, and if there are any:
//	    Dropped, the oldest time (8 bytes), and if Dropped > 0 the gap before it
//	    for each entry: its gap in the unit of the two low flags, its type, and if flagged its id (4 bytes)
func readFormat1(r *wire.Reader, h *event.History, flags byte, table *codec.Table) {
	const unitMask, flagIDs = 3, 1 << 3
	count := r.Count()
	if count == 0 {
		return
	}
	h.Dropped = r.Uvarint()
	at := event.Time(r.Uint64())
	if h.Dropped > 0 {
		h.Before = at - event.Time(r.Uvarint())
	}
	for range count {
		gap := r.Uvarint()
		listed, ok := table.At(r.Uvarint())
		e := event.Entry{Time: at + event.Time(gap*codec.Units[flags&unitMask]), Type: listed}
		if e.Time < at || !ok {
			r.Fail()
		}
		if flags&flagIDs != 0 {
			e.ID = r.Uint32()
		}
		h.Entries, at = append(h.Entries, e), e.Time
	}
	h.AssumeSeen()
}
