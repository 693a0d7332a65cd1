package codec

import (
	"encoding/binary"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/wire"
)

// run is the bytes of some entries that define no name or label themselves, so that the first can be cut off.
type run struct {
	// count is 0 if there is no such run.
	count int
	// head is the layout and the list of labels, and labels is the length of that list.
	head   []byte
	labels int
	// from holds the bytes from the first entry on, and from the second.
	from [2][]byte
}

// rewriteEvery is how often a history is encoded anew, which sheds the labels and the layout of events that have left it.
const rewriteEvery = 32

// AppendExtended is AppendHistory for the history that r read, once an event has been appended to it.
// It copies the bytes of the older entries, which are most of the work. Both must be at the start of a container's events.
func (w *Writer) AppendExtended(dst []byte, h *event.History, types *event.Types, r *Reader) []byte {
	old, count := &r.history, len(h.Entries)
	cut := old.count + 1 - count
	if old.count == 0 || count < 2 || uint(cut) >= uint(len(old.from)) || h.Count()%rewriteEvery == 0 {
		return w.AppendHistory(dst, h, types)
	}
	layout, added := old.head[0], &h.Entries[count-1]
	gap := uint64(added.Time - h.Entries[count-2].Time)
	if gap%Units[layout&unitMask] != 0 || partsOf(added.ID, added.Attributes)&^layout != 0 {
		return w.AppendHistory(dst, h, types)
	}
	for _, label := range r.labels[:old.labels] {
		w.number(label)
	}
	spliced := append(binary.AppendUvarint(dst, uint64(count)), old.head...)
	spliced = append(w.AppendTime(spliced, h.Entries[0].Time), old.from[cut]...)
	spliced = w.appendEntry(wire.AppendUvarint(spliced, inUnits(gap, layout)), layout, added, types)
	if len(w.labels) != old.labels { // a new label belongs in the list
		w.Reset()
		return w.AppendHistory(dst, h, types)
	}
	return w.appendPast(spliced, h, types)
}
