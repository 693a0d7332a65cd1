package codec

import (
	"encoding/binary"
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/wire"
)

// Writer encodes the content of one container, which must be read in the same order. The zero value is ready.
type Writer struct {
	// Standalone makes every message readable alone, and so in any order. It writes names out each time.
	Standalone bool
	// Table, if not nil, gives types their positions.
	Table *Table

	time   event.Time
	names  map[string]uint64
	labels map[event.Label]uint64
	// recent holds the label that was last written at each place in a list of attributes. The next list usually has the same.
	recent [event.MaxAttributes]numberedLabel
	// While listing is set, new labels go in list, to stand before their entries.
	listing bool
	list    []byte
}

type numberedLabel struct {
	event.Label
	number uint64
}

// Reset starts another container.
func (w *Writer) Reset() {
	if w.time = 0; len(w.labels) > 0 {
		clear(w.labels)
		clear(w.recent[:])
	}
	clear(w.names)
}

// AppendTime appends a time as its change since the last.
func (w *Writer) AppendTime(dst []byte, t event.Time) []byte {
	if dst = binary.AppendVarint(dst, int64(t-w.time)); !w.Standalone {
		w.time = t
	}
	return dst
}

// AppendEntries appends entries that are in time order. types names their types.
func (w *Writer) AppendEntries(dst []byte, entries []event.Entry, types *event.Types) []byte {
	if dst = binary.AppendUvarint(dst, uint64(len(entries))); len(entries) == 0 {
		return dst
	}
	layout, layoutAt := layoutOf(entries), len(dst)
	w.listing, w.list = !w.Standalone, w.list[:0]
	dst = w.AppendTime(append(dst, layout), entries[0].Time)
	for i := range entries {
		if i > 0 {
			dst = wire.AppendUvarint(dst, inUnits(uint64(entries[i].Time-entries[i-1].Time), layout))
		}
		dst = w.appendEntry(dst, layout, &entries[i], types)
	}
	if w.listing = false; len(w.list) > 0 {
		dst[layoutAt] |= hasLabels
		dst = slices.Insert(dst, layoutAt+1, append(w.list, endOfLabels)...)
	}
	return dst
}

func (w *Writer) appendEntry(dst []byte, layout byte, e *event.Entry, types *event.Types) []byte {
	return w.appendParts(w.appendType(dst, e.Type, types), layout, e.ID, e.Attributes)
}

// AppendMessage appends an event with its users.
func (w *Writer) AppendMessage(dst []byte, m *event.Message) []byte {
	layout := partsOf(m.ID, m.Attributes)
	if m.Undated {
		layout |= isUndated
	}
	switch m.Anonymous {
	case "":
		dst = wire.AppendString(append(dst, layout), m.User)
	case m.User:
		dst = wire.AppendString(append(dst, layout|isAnonymous), m.User)
	default:
		dst = wire.AppendString(wire.AppendString(append(dst, layout|hasAnonymous), m.User), m.Anonymous)
	}
	return w.appendParts(w.appendName(w.AppendTime(dst, m.Time), m.Type), layout, m.ID, m.Attributes)
}

func (w *Writer) appendType(dst []byte, t event.Type, types *event.Types) []byte {
	if w.Table != nil {
		if dst = binary.AppendUvarint(dst, uint64(w.Table.position(t))); w.Table.Lists(t) {
			return dst
		}
	}
	return w.appendName(dst, types.Name(t))
}

func (w *Writer) appendName(dst []byte, name string) []byte {
	if number := w.names[name]; number != 0 {
		return binary.AppendUvarint(dst, number)
	}
	if !w.Standalone {
		if w.names == nil {
			w.names = map[string]uint64{}
		}
		w.names[name] = uint64(len(w.names) + 1)
	}
	return wire.AppendString(append(dst, 0), name)
}

func (w *Writer) appendParts(dst []byte, layout byte, id uint32, attributes *event.Attributes) []byte {
	if layout&hasIDs != 0 {
		dst = binary.LittleEndian.AppendUint32(dst, id)
	}
	if layout&hasAttributes != 0 {
		all := attributes.All()
		all = all[:min(len(all), event.MaxAttributes)]
		dst = append(dst, byte(len(all)))
		for place, a := range all {
			dst = w.appendAttribute(dst, a, place)
		}
	}
	return dst
}

func (w *Writer) appendAttribute(dst []byte, a event.Attribute, place int) []byte {
	recent := &w.recent[place]
	if recent.Label != a.Label {
		*recent = numberedLabel{a.Label, w.labels[a.Label]}
	}
	if recent.number == 0 && w.listing {
		w.list, recent.number = appendLabel(w.list, a.Label), w.number(a.Label)
	}
	decimals := min(uint64(uint8(a.Decimals)), otherDecimals)
	dst = binary.AppendUvarint(dst, recent.number<<decimalBits|decimals)
	if recent.number == 0 {
		if dst = appendLabel(dst, a.Label); !w.Standalone {
			recent.number = w.number(a.Label)
		}
	}
	if a.Kind() == event.Category {
		return dst
	}
	if decimals == otherDecimals {
		dst = append(dst, byte(a.Decimals))
	}
	return binary.AppendVarint(dst, int64(a.Digits))
}

func appendLabel(dst []byte, l event.Label) []byte {
	return wire.AppendString(wire.AppendString(append(dst, byte(l.Kind())), l.Name()), l.Category())
}

// number gives a label the next number.
func (w *Writer) number(l event.Label) uint64 {
	if w.labels == nil {
		w.labels = map[event.Label]uint64{}
	}
	next := uint64(len(w.labels) + 1)
	w.labels[l] = next
	return next
}
