package stream

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/internal/wire"
	"github.com/nextwhen/nextwhen/store"
)

// position is the place of an event in a named log.
type position struct {
	log string
	store.Mark
}

// appendID appends topic/partition/offset, then @epoch and #index unless they are 0.
func (p position) appendID(dst []byte) []byte {
	dst = strconv.AppendInt(append(append(dst, p.log...), '/'), p.Offset, 10)
	if p.Epoch > 0 {
		dst = strconv.AppendInt(append(dst, '@'), int64(p.Epoch), 10)
	}
	if p.Index > 0 {
		dst = strconv.AppendInt(append(dst, '#'), int64(p.Index), 10)
	}
	return dst
}

// item is an event on the way to its history, or a request to forget.
type item struct {
	ingest.Event
	flags byte
	// origin is where the event entered the system.
	origin position
	// hop is where its sender read it, if it came through the internal topic. Each
	// sender's hops only rise, so a home knows a resent item by its mark.
	hop position
	// at is its place in the log that is being read.
	at store.Mark
	// to is the home that it must be sent on to, or here.
	to int
	// muted marks an item whose outputs went out before: it is read again only to rebuild state.
	muted  bool
	forget *forgetting
	// dropped is, for a new link, what the anonymous history knew of the events that it no longer held.
	dropped *event.History
}

const here = -1

// The flags of an item. They are stored.
const (
	// backfilled is a past event, which gets no prediction.
	backfilled = 1 << iota
	// moved is an event from an anonymous history, which has had its prediction.
	moved
	// resolved is an item whose anonymous id has been looked up.
	resolved
	// The next three are set only in an envelope.
	undated
	relayed  // its origin is not its hop
	inherits // it has dropped
	// stale is an event that waited in a backlog, and raises no watch alert.
	stale
)

// unresolved reports whether the item must first visit the home of its anonymous id.
func (it *item) unresolved() bool { return it.Anonymous != "" && it.flags&resolved == 0 }

// subject returns the id whose stored state the item needs next.
func (it *item) subject() string {
	if it.unresolved() {
		return it.Anonymous
	}
	return it.User
}

// A record on the internal topic is "nw", a version and a kind, and then for a
// request to forget its JSON. An envelope of events goes on as follows, in
// varints unless a size is given. Strings start with their length.
//
//	the sender's log, then to the end of the record, for each event:
//	    flags (1 byte), the hop's mark, and if relayed the origin's log and mark
//	    if it inherits, the number of dropped events and the newest one's time (8 bytes)
//	    user, type, anonymous id, time (8 bytes), id (4 bytes)
const (
	internalMagic   = "nw"
	internalVersion = 1

	eventsKind = 'e'
	forgetKind = 'f'

	// envelopeBytes is the size past which an envelope is sealed.
	envelopeBytes = 64 << 10
)

func internalHeader(kind byte) []byte { return append([]byte(internalMagic), internalVersion, kind) }

var errForeign = errors.New("the record is damaged, or nextwhen did not write it: only nextwhen may write to the internal topic")

// openInternal returns the kind and content of a record on the internal topic.
func openInternal(value []byte) (kind byte, content []byte, err error) {
	const size = len(internalMagic) + 2
	if len(value) < size || string(value[:len(internalMagic)]) != internalMagic {
		return 0, nil, errForeign
	}
	switch version := value[size-2]; {
	case version == internalVersion:
		return value[size-1], value[size:], nil
	case version > internalVersion && version < ' ':
		return 0, nil, fmt.Errorf("a record on the internal topic has format %d: %w", version, store.ErrTooNew)
	}
	return 0, nil, errForeign
}

// mailbag gathers items into envelopes for their homes, in order.
type mailbag struct {
	messages []kafka.Message
	sender   string
	open     map[int]int // by home, the message that has room
}

func (m *mailbag) add(home int, hop position, it *item) {
	if m.sender != hop.log || m.open == nil {
		m.sender, m.open = hop.log, map[int]int{}
	}
	at, ok := m.open[home]
	if !ok || len(m.messages[at].Value) > envelopeBytes {
		at = len(m.messages)
		m.open[home] = at
		m.messages = append(m.messages, kafka.Message{Partition: home, Value: wire.AppendString(internalHeader(eventsKind), hop.log)})
	}
	flags := it.flags
	if it.Undated {
		flags |= undated
	}
	if it.origin != hop {
		flags |= relayed
	}
	if it.dropped != nil {
		flags |= inherits
	}
	dst := appendMark(append(m.messages[at].Value, flags), hop.Mark)
	if flags&relayed != 0 {
		dst = appendMark(wire.AppendString(dst, it.origin.log), it.origin.Mark)
	}
	if flags&inherits != 0 {
		dst = binary.LittleEndian.AppendUint64(binary.AppendUvarint(dst, it.dropped.Dropped), uint64(it.dropped.Before))
	}
	dst = wire.AppendString(wire.AppendString(wire.AppendString(dst, it.User), it.Type), it.Anonymous)
	m.messages[at].Value = binary.LittleEndian.AppendUint32(binary.LittleEndian.AppendUint64(dst, uint64(it.Time)), it.ID)
}

func appendMark(dst []byte, m store.Mark) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(binary.AppendUvarint(dst, uint64(m.Epoch)), uint64(m.Offset)), uint64(m.Index))
}

func readMark(r *wire.Reader) store.Mark {
	return store.Mark{Epoch: int(r.Uvarint()), Offset: int64(r.Uvarint()), Index: int(r.Uvarint())}
}

// openEnvelope appends the items of an envelope's content, or none if it is damaged.
func openEnvelope(dst []item, content []byte) ([]item, error) {
	r, before := wire.NewReader(content), len(dst)
	sender := r.String()
	for r.More() {
		flags := r.Byte()
		it := item{flags: flags &^ (undated | relayed | inherits), hop: position{sender, readMark(&r)}, to: here}
		if it.origin = it.hop; flags&relayed != 0 {
			it.origin = position{r.String(), readMark(&r)}
		}
		if flags&inherits != 0 {
			it.dropped = &event.History{Dropped: r.Uvarint(), Before: event.Time(r.Uint64())}
		}
		it.User, it.Type, it.Anonymous = r.String(), r.String(), r.String()
		it.Time, it.ID, it.Undated = event.Time(r.Uint64()), r.Uint32(), flags&undated != 0
		dst = append(dst, it)
	}
	if r.Failed() || sender == "" {
		return dst[:before], errForeign
	}
	return dst, nil
}
