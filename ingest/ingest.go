// Package ingest turns records and files into events.
//
// Every format is first read as a row of named cells: a CSV line, the members
// of a JSON object, the attributes of an XES event. The fields of an event are
// then found by those names, so that topics and files follow the same rules.
package ingest

import (
	"errors"
	"time"

	"github.com/nextwhen/nextwhen/event"
)

// Limits on input. Anything past them is refused.
const (
	// MaxRecordBytes bounds a record, a line or a row.
	MaxRecordBytes = 16 << 20
	// MaxDepth bounds the nesting of a record.
	MaxDepth = 100
	// MaxFields bounds the columns of a table and the top-level members of a record.
	MaxFields = 20_000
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
)

// ErrUnavailable marks a failure that is not the record's fault. The caller
// should wait, and decode the same record again.
var ErrUnavailable = errors.New("the schema registry is unavailable")
