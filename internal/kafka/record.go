package kafka

import (
	"fmt"
	"hash/crc32"
	"time"

	"github.com/segmentio/kafka-go/protocol"
)

const (
	// maxRecordBytes has room for a key and headers beside the largest value that can be decoded.
	maxValueBytes  = 16 << 20
	maxRecordBytes = maxValueBytes + 1<<20
	maxHeaders     = 1000
	// keptBytes is how much is kept of the key, and of the value, of a record that is too large.
	keptBytes = 32 << 10
)

var (
	errLargeRecord = fmt.Errorf("the record is over the limit of %d MiB", maxValueBytes>>20)
	errManyHeaders = fmt.Errorf("the record is over the limit of %d headers", maxHeaders)
)

// Header is one of a record's headers.
type Header = protocol.Header

// Record is a message that was read. A null key or value is nil.
type Record struct {
	Offset int64
	// Time is the broker's on a topic with LogAppendTime, and otherwise the producer's.
	Time       time.Time
	Key, Value []byte
	Headers    []Header
	// Err, if not nil, says why the record could not be read whole. Key and Value may then be cut short.
	Err error
	// Leader is the epoch of the partition's leader that wrote it.
	Leader int32
	// Hidden marks a transaction's marker or a record that it aborted: it fills an offset, but is no message.
	Hidden bool

	// created is the producer's timestamp, in milliseconds and cut to 32 bits.
	created uint32
	// sum is set for a record that was cut short.
	sum uint32
}

// Size returns the bytes of the key, the value and the headers.
func (r *Record) Size() int {
	size := len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		size += len(h.Key) + len(h.Value)
	}
	return size
}

// Sum returns a checksum of the key, the value and the producer's timestamp, which is never 0.
// It is stored, so it must never change.
func (r *Record) Sum() uint32 {
	if r.sum != 0 {
		return r.sum
	}
	return max(1, crc32.Update(crc32.Update(r.created, crc32.IEEETable, r.Key), crc32.IEEETable, r.Value))
}
