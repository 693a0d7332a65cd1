package store

import (
	"encoding/binary"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/wire"
)

// A chunk of the training log stands alone. Numbers are varints, and text has its length first.
//
//	chunk    = version undated count name… record…
//	record   = 'e' user earlier entry                         one more event, after that many earlier ones
//	         | 's' user partial dropped before count entry…   the user's whole sequence so far
//	         | 'f' user                                       the user is forgotten
//	entry    = type time                                      a position among the names; the change since the last time
const (
	logVersion = 1

	eventRecord    = 'e'
	sequenceRecord = 's'
	forgetRecord   = 'f'
)

// LogChunk gathers what one batch adds to its partition's training log. All its
// calls must use one type table. The zero value is empty and ready.
type LogChunk struct {
	// Undated marks times with no calendar.
	Undated bool

	// named lists the types in names. positions holds, by type, its place there counted from 1.
	names       []byte
	named       []event.Type
	positions   []uint32
	forgets     bool
	undatedLead int
	state       LogMark
}

// Emptied returns an empty chunk that takes over c's memory.
func (c *LogChunk) Emptied() LogChunk {
	for _, t := range c.named {
		c.positions[t] = 0
	}
	return LogChunk{names: c.names[:0], named: c.named[:0], positions: c.positions, state: LogMark{records: c.state.records[:0]}}
}

// LogMark is a state of a chunk, to return to.
type LogMark struct {
	records []byte
	entries int
	time    event.Time
}

// Add logs an event, if the rule keeps it. before is the user's history without
// the event: it is logged too if the log lacks it, as the event's context.
func (c *LogChunk) Add(rule LogRule, user string, before *event.History, e event.Entry, types *event.Types) LogMark {
	mark := c.state
	from, kept := rule.from(user)
	logged := len(before.Entries) > 0 && before.Last().Time >= from
	if !kept || !logged && e.Time < from {
		return mark
	}
	if !logged && len(before.Entries) > 0 {
		c.sequence(user, before, false, types)
	}
	c.begin(eventRecord, user)
	c.number(before.Count())
	c.entry(e, types)
	return mark
}

// Vote counts an event's kind of time, and sets Undated to that of most, so that strays do not decide it.
func (c *LogChunk) Vote(undated bool) {
	c.undatedLead += vote(undated)
	c.Undated = c.undatedLead > 0
}

func vote(undated bool) int { return 2*int(bit(undated)) - 1 }

// Undo takes back the last Add, whose event turned out to be a repeat.
func (c *LogChunk) Undo(mark LogMark) { c.state = mark }

// Forget drops all that the log holds of a user so far. No reader sees it from
// then on, and the next rewrite of the log erases it.
func (c *LogChunk) Forget(user string) {
	c.begin(forgetRecord, user)
	c.forgets = true
}

func (c *LogChunk) sequence(user string, h *event.History, partial bool, types *event.Types) {
	c.begin(sequenceRecord, user)
	c.number(bit(partial))
	c.number(h.Dropped)
	c.instant(h.Before)
	c.number(uint64(len(h.Entries)))
	for _, e := range h.Entries {
		c.entry(e, types)
	}
}

func (c *LogChunk) begin(kind byte, user string) {
	c.state.records = wire.AppendString(append(c.state.records, kind), user)
}

func (c *LogChunk) number(n uint64) { c.state.records = binary.AppendUvarint(c.state.records, n) }

func (c *LogChunk) instant(t event.Time) {
	c.state.records, c.state.time = binary.AppendVarint(c.state.records, int64(t-c.state.time)), t
}

func (c *LogChunk) entry(e event.Entry, types *event.Types) {
	if lacking := int(e.Type) + 1 - len(c.positions); lacking > 0 {
		c.positions = append(c.positions, make([]uint32, lacking)...)
	}
	if c.positions[e.Type] == 0 {
		c.named, c.names = append(c.named, e.Type), wire.AppendString(c.names, types.Name(e.Type))
		c.positions[e.Type] = uint32(len(c.named))
	}
	c.number(uint64(c.positions[e.Type] - 1))
	c.instant(e.Time)
	c.state.entries++
}

// encode returns nothing for a chunk without records.
func (c *LogChunk) encode() []byte {
	if len(c.state.records) == 0 {
		return []byte{}
	}
	chunk := make([]byte, 0, 2+binary.MaxVarintLen64+len(c.names)+len(c.state.records))
	chunk = binary.AppendUvarint(append(chunk, logVersion, byte(bit(c.Undated))), uint64(len(c.named)))
	return append(append(chunk, c.names...), c.state.records...)
}

func bit(set bool) uint64 {
	if set {
		return 1
	}
	return 0
}
