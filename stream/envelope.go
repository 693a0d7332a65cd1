package stream

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/codec"
	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/internal/profile"
	"github.com/nextwhen/nextwhen/internal/wire"
	"github.com/nextwhen/nextwhen/store"
)

// A record on the internal topic is "nw", a version, a kind, and from version 2 a checksum of its deployment's group (4 bytes).
// A request to forget goes on as JSON, and tombstones as a list of those. An envelope of events goes on as follows, in varints unless a size is given. Strings start with their
// length, and messages and histories are as package codec writes them.
//
//	the sender's log, then to the end of the record, for each item:
//	    flags (1 byte), the hop's position, and if relayed the origin's log and position
//	    if resolved, the links that it has followed (1 byte)
//	    the message, and if that has an id, its route and the milliseconds of its writing
//	    if it is a handover: the history, the number of aliases, each alias
const (
	internalMagic   = "nw"
	internalVersion = 2

	eventsKind     = 'e'
	forgetKind     = 'f'
	tombstonesKind = 't'

	// envelopeBytes is the size past which an envelope is sealed.
	envelopeBytes = 64 << 10
)

// The flags of an item in an envelope.
const (
	flagBackfilled = 1 << iota
	flagMoved
	flagResolved
	flagUndated // only in version 1
	flagRelayed // its origin is not its hop
	flagHandover
	flagStale
	flagStamped
)

func internalHeader(kind byte, group uint32) []byte {
	return binary.LittleEndian.AppendUint32(append([]byte(internalMagic), internalVersion, kind), group)
}

var errForeign = errors.New("the record is damaged, or nextwhen did not write it: only nextwhen may write to the internal topic")

// internalRecord is a record of the internal topic, past its header.
type internalRecord struct {
	version, kind byte
	// group is 0 in version 1.
	group   uint32
	content []byte
}

func openInternal(value []byte) (internalRecord, error) {
	const size = len(internalMagic) + 2
	if len(value) < size || string(value[:len(internalMagic)]) != internalMagic {
		return internalRecord{}, errForeign
	}
	switch record := (internalRecord{version: value[size-2], kind: value[size-1], content: value[size:]}); {
	case wire.IsLater(record.version, internalVersion):
		return internalRecord{}, fmt.Errorf("a record on the internal topic has format %d: %w", record.version, store.ErrTooNew)
	case record.version == internalVersion && len(record.content) >= 4:
		record.group, record.content = binary.LittleEndian.Uint32(record.content), record.content[4:]
		return record, nil
	case record.version == 1:
		return record, nil
	}
	return internalRecord{}, errForeign
}

// outbox gathers items into envelopes for their homes, in order.
type outbox struct {
	group    uint32
	messages []kafka.Message
	sender   string
	open     map[int]*openEnvelope // by home
}

// openEnvelope is one that has room.
type openEnvelope struct {
	message int
	writer  codec.Writer
}

func (o *outbox) add(home int, hop logPosition, it *item) {
	if o.sender != hop.log || o.open == nil {
		o.sender, o.open = hop.log, map[int]*openEnvelope{}
	}
	open := o.open[home]
	if open == nil || len(o.messages[open.message].Value) > envelopeBytes {
		open = &openEnvelope{message: len(o.messages)}
		o.open[home] = open
		o.messages = append(o.messages, kafka.Message{Partition: home, Value: wire.AppendString(internalHeader(eventsKind, o.group), hop.log)})
	}
	value := &o.messages[open.message].Value
	*value = it.appendTo(*value, hop, &open.writer)
}

// envelopeItems returns those of a message to the internal topic. It fails unless there are some.
func envelopeItems(m kafka.Message) ([]item, error) {
	record, err := openInternal(m.Value)
	if err != nil || record.kind != eventsKind {
		return nil, errForeign
	}
	items, err := record.appendItems(nil, new(codec.Reader))
	if len(items) == 0 {
		return nil, errForeign
	}
	return items, err
}

// splitEnvelope is a kafka.Shrink that puts each half of an envelope's items in one of its own.
func splitEnvelope(m kafka.Message) (halves []kafka.Message, ok bool) {
	items, _ := envelopeItems(m) // any other record has none
	if len(items) < 2 {
		return nil, false
	}
	record, _ := openInternal(m.Value) // it has items, so it opens
	for half := range slices.Chunk(items, (len(items)+1)/2) {
		o := outbox{group: record.group}
		for i := range half {
			o.add(m.Partition, half[i].hop, &half[i])
		}
		halves = append(halves, o.messages...)
	}
	return halves, true
}

func flagIf(set bool, flag byte) byte {
	if set {
		return flag
	}
	return 0
}

func (it *item) appendTo(dst []byte, hop logPosition, w *codec.Writer) []byte {
	flags := flagIf(it.backfilled, flagBackfilled) | flagIf(it.Moved, flagMoved) | flagIf(it.Resolved, flagResolved) |
		flagIf(it.origin != hop, flagRelayed) | flagIf(it.Handover != nil, flagHandover) | flagIf(it.stale, flagStale) | flagIf(it.Stamped, flagStamped)
	if dst = appendPosition(append(dst, flags), hop.Position); it.origin != hop {
		dst = appendPosition(wire.AppendString(dst, it.origin.log), it.origin.Position)
	}
	if it.Resolved {
		dst = append(dst, it.Followed)
	}
	if dst = w.AppendMessage(dst, &it.Message.Message); it.ID != 0 {
		dst = binary.AppendUvarint(binary.AppendUvarint(dst, uint64(it.Arrival.Route)), uint64(it.Arrival.Written/1e6))
	}
	if from := it.Handover; from != nil {
		dst = binary.AppendUvarint(w.AppendHistory(dst, &from.History, from.Types), uint64(len(from.Aliases)))
		for _, alias := range from.Aliases {
			dst = wire.AppendString(dst, alias)
		}
	}
	return dst
}

func appendPosition(dst []byte, p store.Position) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(binary.AppendUvarint(dst, uint64(p.Epoch)), uint64(p.Offset)), uint64(p.Index))
}

func readPosition(r *codec.Reader) store.Position {
	return store.Position{Epoch: int(r.Uvarint()), Offset: int64(r.Uvarint()), Index: int(r.Uvarint())}
}

// appendItems appends those of an envelope, or none if it is damaged.
func (record internalRecord) appendItems(dst []item, r *codec.Reader) ([]item, error) {
	r.Open(record.content)
	sender, before := r.String(), len(dst)
	for r.More() {
		flags := r.Byte()
		it := item{backfilled: flags&flagBackfilled != 0, stale: flags&flagStale != 0, hop: logPosition{sender, readPosition(r)}, to: here}
		if it.Moved, it.Resolved, it.origin = flags&flagMoved != 0, flags&flagResolved != 0, it.hop; flags&flagRelayed != 0 {
			it.origin = logPosition{r.String(), readPosition(r)}
		}
		if record.version == 1 {
			readMessage1(r, &it.Message, flags)
		} else {
			readMessage(r, &it.Message, flags)
		}
		dst = append(dst, it)
	}
	if r.Failed() || sender == "" {
		return dst[:before], errForeign
	}
	return dst, nil
}

func readMessage(r *codec.Reader, m *profile.Message, flags byte) {
	if m.Resolved {
		m.Followed = r.Byte()
	}
	if r.Message(&m.Message); m.ID != 0 {
		m.Arrival = event.Arrival{Route: uint16(r.Uvarint()), Written: event.Time(r.Uvarint() * 1e6)}
	}
	if m.Stamped = flags&flagStamped != 0; flags&flagHandover == 0 {
		return
	}
	m.Handover = &profile.Handover{Types: event.NewTypes()}
	r.Types = m.Handover.Types
	r.History(&m.Handover.History)
	for range r.Count() {
		m.Handover.Aliases = append(m.Handover.Aliases, r.String())
	}
}

// readMessage1 reads what follows an item's origin in version 1: if it is a handover, the number of dropped
// events and the newest one's time (8 bytes); then user, type, anonymous id, time (8 bytes) and id (4 bytes).
func readMessage1(r *codec.Reader, m *profile.Message, flags byte) {
	if flags&flagHandover != 0 {
		m.Handover = &profile.Handover{History: event.History{Dropped: r.Uvarint(), Before: event.Time(r.Uint64())}}
	}
	m.User, m.Type, m.Anonymous = r.String(), r.String(), r.String()
	m.Time, m.ID, m.Undated = event.Time(r.Uint64()), r.Uint32(), flags&flagUndated != 0
}
