package codec

import (
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/wire"
)

// Reader decodes what a Writer wrote. What cannot be right makes it Fail. The zero value is ready to Open.
type Reader struct {
	wire.Reader
	// Types takes the names of types, and Table, if not nil, gives those of positions.
	Types *event.Types
	Table *Table

	time   event.Time
	names  []string
	labels []event.Label
	// known finds labels by their bytes, which is several times quicker than making them again.
	known map[string]event.Label
	// Attributes are cut from these.
	values []event.Attribute
	lists  []event.Attributes
	// run is of the entries that were read last, and history of the last history's.
	run, history run
}

// Bounds on a reader's memory: the labels that it knows, and the attributes that it allocates at once.
const maxKnown, slab = 4096, 512

// Open starts on a container.
func (r *Reader) Open(data []byte) {
	r.Reader, r.time, r.names, r.labels = wire.NewReader(data), 0, r.names[:0], r.labels[:0]
	r.history.count = 0
}

// Recycle lets the reader overwrite the attributes that it has returned so far.
func (r *Reader) Recycle() { r.values, r.lists = r.values[:0], r.lists[:0] }

// Time reads what AppendTime wrote.
func (r *Reader) Time() event.Time {
	r.time += event.Time(r.Varint())
	return r.time
}

// Entries appends to dst what AppendEntries wrote.
func (r *Reader) Entries(dst []event.Entry) []event.Entry {
	count := r.Count()
	if r.run.count = 0; count == 0 {
		return dst
	}
	head, layout := r.Rest(), r.Byte()
	if layout&hasLabels != 0 {
		for r.More() && r.Rest()[0] != endOfLabels {
			r.labels = append(r.labels, r.label())
		}
		r.Byte()
	}
	head, listed := r.Since(head), len(r.labels)
	at, starts := r.Time(), [2][]byte{}
	dst = slices.Grow(dst, count)[:len(dst)+count]
	entries, unit := dst[len(dst)-count:], Units[layout&unitMask]
	for i := range entries {
		e := &entries[i]
		if i > 0 {
			next := at + event.Time(r.Uvarint()*unit)
			if next < at {
				r.Fail()
			}
			at = next
		}
		if i < len(starts) {
			starts[i] = r.Rest()
		}
		*e = event.Entry{Time: at, Type: r.eventType()}
		if layout&(hasIDs|hasAttributes) != 0 {
			e.ID, e.Attributes = r.parts(layout)
		}
	}
	if count >= len(starts) && len(r.labels) == listed && len(r.names) == 0 && !r.Failed() {
		r.run = run{count: count, head: head, labels: listed, from: [2][]byte{r.Since(starts[0]), r.Since(starts[1])}}
	}
	return dst
}

// Message reads what AppendMessage wrote.
func (r *Reader) Message(m *event.Message) {
	layout := r.Byte()
	m.User, m.Anonymous, m.Undated = r.String(), "", layout&isUndated != 0
	if layout&isAnonymous != 0 {
		m.Anonymous = m.User
	} else if layout&hasAnonymous != 0 {
		m.Anonymous = r.String()
	}
	m.Time, m.Type = r.Time(), r.name()
	m.ID, m.Attributes = r.parts(layout)
}

func (r *Reader) eventType() event.Type {
	if r.Table != nil {
		if position := r.Uvarint(); position > 0 {
			listed, ok := r.Table.At(position - 1)
			if !ok {
				r.Fail()
			}
			return listed
		}
	}
	name := r.name()
	if r.Failed() {
		return 0
	}
	return r.Types.Intern(name)
}

func (r *Reader) name() string {
	number := r.Uvarint()
	if number == 0 {
		r.names = append(r.names, r.String())
		return r.names[len(r.names)-1]
	}
	if number > uint64(len(r.names)) {
		r.Fail()
		return ""
	}
	return r.names[number-1]
}

func (r *Reader) parts(layout byte) (id uint32, attributes *event.Attributes) {
	if layout&hasIDs != 0 {
		id = r.Uint32()
	}
	if layout&hasAttributes == 0 {
		return id, nil
	}
	count := int(r.Byte())
	if count > event.MaxAttributes {
		r.Fail()
	}
	if count == 0 || r.Failed() {
		return id, nil
	}
	if cap(r.values)-len(r.values) < count {
		r.values = make([]event.Attribute, 0, slab)
	}
	if len(r.lists) == cap(r.lists) {
		r.lists = make([]event.Attributes, 0, slab/4)
	}
	start := len(r.values)
	for range count {
		r.values = append(r.values, r.attribute())
	}
	r.lists = append(r.lists, r.values[start:len(r.values):len(r.values)])
	return id, &r.lists[len(r.lists)-1]
}

// unreadable stands for a label in input that has failed, so that none is nil.
var unreadable = event.NewLabel(event.Number, "", "")

func (r *Reader) attribute() event.Attribute {
	tag := r.Uvarint()
	a := event.Attribute{Label: unreadable}
	switch number := tag >> decimalBits; {
	case number == 0:
		a.Label = r.label()
		r.labels = append(r.labels, a.Label)
	case number <= uint64(len(r.labels)):
		a.Label = r.labels[number-1]
	default:
		r.Fail()
	}
	if a.Kind() != event.Category {
		if a.Decimals = int8(tag & otherDecimals); a.Decimals == otherDecimals {
			a.Decimals = int8(r.Byte())
		}
		a.Digits = int32(r.Varint())
	}
	return a
}

func (r *Reader) label() event.Label {
	start := r.Rest()
	kind, name, category := event.Kind(r.Byte()), r.Bytes(), r.Bytes()
	if kind > event.Amount || r.Failed() {
		r.Fail()
		return unreadable
	}
	written := r.Since(start)
	label, ok := r.known[string(written)]
	if !ok {
		if r.known == nil || len(r.known) >= maxKnown {
			r.known = map[string]event.Label{}
		}
		label = event.NewLabel(kind, string(name), string(category))
		r.known[string(written)] = label
	}
	return label
}
