package store

import (
	"encoding/binary"
	"hash/crc32"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/codec"
	"github.com/nextwhen/nextwhen/internal/wire"
)

// A chunk of the training log stands alone. Entries and histories are as package codec writes them, with types by name.
//
//	chunk  = version times record… CRC-32     times is 1 byte: 0 if there are none, 1 for dates, 2 for undated ones
//	record = 'e' user earlier entries         one more event, after that many earlier ones
//	       | 's' user partial history         the user's whole sequence so far
//	       | 'f' user                         the user is forgotten
const (
	logVersion = 2

	noTimes, datedTimes, undatedTimes = 0, 1, 2

	eventRecord    = 'e'
	sequenceRecord = 's'
	forgetRecord   = 'f'
)

// LogChunk gathers what one batch adds to its partition's training log. The zero value is empty and ready.
type LogChunk struct {
	writer  codec.Writer
	records []byte
	entries int
	forgets bool
	// undatedLead is the number of undated events less that of dated ones. The greater decides, so that strays do not.
	undatedLead int
}

// Emptied returns an empty chunk that takes over c's memory.
func (c *LogChunk) Emptied() LogChunk {
	c.writer.Reset()
	return LogChunk{writer: c.writer, records: c.records[:0]}
}

// Add logs an event that has just entered a history, if the rule keeps it. previous is the time of what
// was the history's newest event. If the log lacks that one, the whole history is logged, as the event's context.
func (c *LogChunk) Add(rule LogRule, user string, h *event.History, previous event.Time, e event.Entry, undated bool, types *event.Types) {
	from, kept := rule.from(user)
	logged := h.Count() > 1 && previous >= from
	switch {
	case !kept || !logged && e.Time < from:
	case !logged && h.Count() > 1:
		c.sequence(user, h, false, undated, types)
	default:
		c.begin(eventRecord, user)
		c.records = c.writer.AppendEntries(binary.AppendUvarint(c.records, h.Count()-1), []event.Entry{e}, types)
		c.entries, c.undatedLead = c.entries+1, c.undatedLead+vote(undated)
	}
}

// Restate replaces what the log holds of a user by its history, which has gained a past that the log lacks.
func (c *LogChunk) Restate(rule LogRule, user string, h *event.History, undated bool, types *event.Types) {
	if from, kept := rule.from(user); kept && len(h.Entries) > 0 && h.Last().Time >= from {
		c.sequence(user, h, false, undated, types)
	}
}

func vote(undated bool) int { return 2*int(bit(undated)) - 1 }

// Forget drops all that the log holds of a user so far. No reader sees it from
// then on, and the next rewrite of the log erases it.
func (c *LogChunk) Forget(user string) {
	c.begin(forgetRecord, user)
	c.forgets = true
}

func (c *LogChunk) sequence(user string, h *event.History, partial, undated bool, types *event.Types) {
	own := *h
	own.Summarise() // which also leaves out what it knows of ids
	c.begin(sequenceRecord, user)
	c.records = c.writer.AppendHistory(append(c.records, bit(partial)), &own, types)
	c.entries, c.undatedLead = c.entries+len(h.Entries), c.undatedLead+vote(undated)
}

func (c *LogChunk) begin(kind byte, user string) {
	c.records = wire.AppendString(append(c.records, kind), user)
}

// encode returns nothing for a chunk without records.
func (c *LogChunk) encode() []byte {
	if len(c.records) == 0 {
		return []byte{}
	}
	times := byte(noTimes)
	if c.entries > 0 {
		times = datedTimes + bit(c.undatedLead > 0)
	}
	chunk := append(append(make([]byte, 0, len(c.records)+2+crc32.Size), logVersion, times), c.records...)
	return binary.LittleEndian.AppendUint32(chunk, crc32.ChecksumIEEE(chunk))
}

func bit(set bool) byte {
	if set {
		return 1
	}
	return 0
}
