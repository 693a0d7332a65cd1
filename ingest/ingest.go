// Package ingest turns records and files into events.
//
// Every format is first read as a row of named cells: a CSV line, the members
// of a JSON object, the attributes of an XES event. The fields of an event are
// then found by those names, so that topics and files follow the same rules.
//
// The packages under internal each do one step: format and registry make rows,
// role and field find the parts in them, survey checks that against the values,
// clock and numeral read those, and timeline and spool put events in order.
package ingest

import (
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest/internal/registry"
	"github.com/nextwhen/nextwhen/ingest/internal/row"
)

// Limits on input. Anything past them is refused.
const (
	// MaxRecordBytes bounds a record, a line or a row.
	MaxRecordBytes = row.MaxBytes
	// MaxDepth bounds the nesting of a record.
	MaxDepth = row.MaxDepth
	// MaxFields bounds the columns of a table and the top-level members of a record.
	MaxFields = row.MaxFields
	// MaxRecordEvents bounds the events in one record of a topic.
	MaxRecordEvents = 10_000
	// MaxNameBytes bounds a user id and the name of a type.
	MaxNameBytes = 1024
)

// Event is an event as it was read, with the link that it may carry.
type Event = event.Message

// Record is a message from a topic.
type Record struct {
	Key, Value []byte
	Headers    []Header
	// Time is the record's own timestamp, or zero if it has none.
	Time time.Time
}

// Header is one of a record's headers.
type Header struct {
	Key   string
	Value []byte
}

// Skip is the reason why a sound record was left out on purpose.
type Skip string

// The kinds of Skip.
const (
	// Tombstone is a record with no value.
	Tombstone Skip = "tombstone"
	// Filtered is a type that the include and exclude rules leave out.
	Filtered Skip = "filtered"
	// Bookkeeping is a record that is nobody's action: a profile update, a snapshot read, an empty batch.
	Bookkeeping Skip = "bookkeeping"
	// Debounced is a repeat that Debounce folds into an earlier event.
	Debounced Skip = "debounced"
	// Repeated is an event with the user, time and id of an earlier one.
	Repeated Skip = "repeat"
	// Placeholder is an event whose only id is one that strangers share.
	Placeholder Skip = "placeholder"
	// Rowless is a database's change that does not say whose row it was.
	Rowless Skip = "rowless"
	// OrderLine is a line that has joined the event of its order.
	OrderLine Skip = "order line"
	// Stray is an event whose date is too far from all others to be believed.
	Stray Skip = "stray"
)

// Why explains a kind of skip to people. It is empty for a kind that another package made.
func (s Skip) Why() string { return skipReasons[s] }

var skipReasons = map[Skip]string{
	Tombstone:   "the record has no value",
	Filtered:    "--include or --exclude leaves its type out",
	Bookkeeping: "it is nobody's action, as an $identify, a snapshot read or an empty list is",
	Debounced:   "--debounce folds it into an earlier event",
	Repeated:    "an earlier event has its user, time and id; --id-field none keeps it",
	Placeholder: "its only id is a placeholder that strangers share, such as a UUID of zeros",
	Rowless:     "the change does not say whose row it was; set REPLICA IDENTITY FULL in PostgreSQL, or turn on pre-images and full updates in MongoDB",
	OrderLine:   "it is part of its order's event, with its amount added; --order-field none keeps it apart",
	Stray:       "its date is over ten years from all others; --keep-strays keeps it",
}

// ErrUnavailable marks a failure that is not the record's fault. The caller
// should wait, and decode the same record again.
var ErrUnavailable = registry.ErrUnavailable
