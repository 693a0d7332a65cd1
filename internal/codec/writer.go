package codec

import (
	"encoding/binary"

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
	layout := layoutOf(entries)
	dst = w.AppendTime(append(dst, layout), entries[0].Time)
	for i := range entries {
		e := &entries[i]
		if i > 0 {
			dst = wire.AppendUvarint(dst, inUnits(uint64(e.Time-entries[i-1].Time), layout))
		}
		if w.Table != nil && w.Table.position(e.Type)-1 < 0x7f {
			dst = append(dst, byte(w.Table.position(e.Type)))
		} else {
			dst = w.appendType(dst, e.Type, types)
		}
		if layout&(hasIDs|hasAttributes) != 0 {
			dst = w.appendParts(dst, layout, e.ID, e.Attributes)
		}
	}
	return dst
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
	decimals := min(uint64(uint8(a.Decimals)), otherDecimals)
	dst = binary.AppendUvarint(dst, recent.number<<decimalBits|decimals)
	if recent.number == 0 {
		dst = wire.AppendString(wire.AppendString(append(dst, byte(a.Kind())), a.Name()), a.Category())
		if !w.Standalone {
			if w.labels == nil {
				w.labels = map[event.Label]uint64{}
			}
			recent.number = uint64(len(w.labels) + 1)
			w.labels[a.Label] = recent.number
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
