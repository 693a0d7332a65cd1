package kafka

import (
	"bufio"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"math"
	"time"

	"github.com/segmentio/kafka-go/protocol"
)

// The places of fields in a record batch (https://kafka.apache.org/documentation/#recordbatch).
const (
	lengthAt, leaderAt, magicAt, checksumAt, attributesAt = 8, 12, 16, 17, 21
	lastOffsetAt, firstTimeAt, lastTimeAt                 = 23, 27, 35
	producerAt, producerEpochAt, sequenceAt               = 43, 51, 53
	countAt, recordsAt                                    = 57, 61
)

const logAppendTime protocol.Attributes = 1 << 3

var (
	castagnoli = crc32.MakeTable(crc32.Castagnoli)

	errChecksum  = errors.New("a batch of records does not match its checksum")
	errMalformed = errors.New("a record is malformed")
)

// batch reads a record batch as a stream, since one can be thousands of times
// its stored size. kafka-go decompresses all of a reply at once.
type batch struct {
	// A record's offset and time are relative to base and baseTime. last is the batch's last offset, even if compaction removed it.
	base, last           int64
	baseTime, appendTime int64
	producer             int64
	leader               int32
	attributes           protocol.Attributes
	// legacy marks a message set from before Kafka 0.11.
	legacy bool
	// unread counts the records whose heads are yet to be read.
	unread int
	stored []byte
	// window is what its decompressor holds.
	window int

	content *bufio.Reader
	release func()
}

// firstBatch returns the stored bytes of the first batch, or nil if the broker has cut that short.
func firstBatch(data []byte) []byte {
	if len(data) < leaderAt || int64(binary.BigEndian.Uint32(data[lengthAt:])) > int64(len(data)-leaderAt) {
		return nil
	}
	return data[:leaderAt+binary.BigEndian.Uint32(data[lengthAt:])]
}

func parseBatch(data []byte) (b batch, err error) {
	const current = 2
	switch be := binary.BigEndian; {
	case len(data) > magicAt && data[magicAt] < current:
		b, err = parseMessageSet(data)
	case len(data) < recordsAt || data[magicAt] != current || be.Uint32(data[checksumAt:]) != crc32.Checksum(data[attributesAt:], castagnoli):
		err = errChecksum
	default:
		base := int64(be.Uint64(data))
		b = batch{
			base: base, last: base + int64(be.Uint32(data[lastOffsetAt:])),
			baseTime: int64(be.Uint64(data[firstTimeAt:])), appendTime: int64(be.Uint64(data[lastTimeAt:])),
			producer: int64(be.Uint64(data[producerAt:])), leader: int32(be.Uint32(data[leaderAt:])),
			attributes: protocol.Attributes(be.Uint16(data[attributesAt:])),
			unread:     int(int32(be.Uint32(data[countAt:]))), stored: data[recordsAt:],
		}
	}
	b.window = windowOf(b.attributes.Compression(), b.stored)
	return b, err
}

// open starts at the first record, and reads through buffer.
func (b *batch) open(buffer *bufio.Reader) error {
	b.close()
	content, release, err := decompress(b.attributes.Compression(), b.stored, b.window)
	if err == nil {
		buffer.Reset(content)
		b.content, b.release = buffer, release
	}
	return err
}

func (b *batch) close() {
	if b.content != nil {
		b.content.Reset(nil)
		b.release()
		b.content, b.release = nil, nil
	}
}

// head is the start of a record. Its body holds the key, the value and the headers.
type head struct {
	offset, created int64
	bodySize        int
}

// readHead must be followed by one of skipBody, readBody and readLargeBody.
func (b *batch) readHead() (head, error) {
	b.unread--
	if b.legacy {
		return b.readMessageHead()
	}
	// It has the record's length, a byte of attributes, and the deltas of time and offset.
	start, err := b.content.Peek(1 + 3*binary.MaxVarintLen64)
	f := fields{rest: start}
	length, lengthLeft := f.number(), len(f.rest)
	f.take(1)
	h := head{created: b.baseTime + f.number(), offset: b.base + f.number()}
	if f.failed && err != nil {
		return h, err
	}
	if length -= int64(lengthLeft - len(f.rest)); f.failed || length < 0 || length > math.MaxInt32 || h.offset < b.base || h.offset > b.last {
		return h, errMalformed
	}
	h.bodySize = int(length)
	_, err = b.content.Discard(len(start) - len(f.rest))
	return h, err
}

func (b *batch) skipBody(h head) error {
	_, err := b.content.Discard(h.bodySize)
	return err
}

// record returns a record with no body.
func (b *batch) record(h head) Record {
	at := h.created
	if b.attributes&logAppendTime != 0 {
		at = b.appendTime
	}
	return Record{Offset: h.offset, Time: time.UnixMilli(at), Leader: b.leader, created: uint32(h.created)}
}

// readBody fills in a record from body, which must have the head's bodySize.
func (b *batch) readBody(r *Record, body []byte) error {
	if _, err := io.ReadFull(b.content, body); err != nil {
		return err
	}
	f := fields{rest: body, legacy: b.legacy}
	r.Key, r.Value = f.bytes(), f.bytes()
	if !b.legacy {
		if count := f.number(); count > maxHeaders {
			r.Err = errManyHeaders
		} else if count > 0 {
			r.Headers = make([]Header, count)
			for i := range r.Headers {
				r.Headers[i] = Header{Key: string(f.bytes()), Value: f.bytes()}
			}
		}
	}
	if f.failed {
		return errMalformed
	}
	return nil
}

// readLargeBody keeps only the starts of the key and the value, but sums all of them.
func (b *batch) readLargeBody(r *Record, h head) error {
	sum, left := r.created, h.bodySize
	for _, kept := range []*[]byte{&r.Key, &r.Value} {
		start, _ := b.content.Peek(binary.MaxVarintLen64) // too few bytes fail below
		f := fields{rest: start, legacy: b.legacy}
		size := max(0, f.number())
		used, _ := b.content.Discard(len(start) - len(f.rest))
		if left -= used; f.failed || size > int64(left) {
			return errMalformed
		}
		for left -= int(size); size > 0; {
			part, err := b.content.Peek(min(int(size), b.content.Size()))
			if err != nil {
				return err
			}
			sum = crc32.Update(sum, crc32.IEEETable, part)
			*kept = append(*kept, part[:min(len(part), keptBytes-len(*kept))]...)
			used, _ = b.content.Discard(len(part))
			size -= int64(used)
		}
	}
	r.Err, r.sum = errLargeRecord, max(1, sum)
	_, err := b.content.Discard(left)
	return err
}

// fields takes a record apart. Its numbers are varints, or in the legacy format four bytes.
type fields struct {
	rest           []byte
	legacy, failed bool
}

func (f *fields) number() int64 {
	if f.legacy {
		if b := f.take(4); b != nil {
			return int64(int32(binary.BigEndian.Uint32(b)))
		}
		return 0
	}
	n, size := binary.Varint(f.rest)
	f.rest, f.failed = f.rest[max(0, size):], f.failed || size <= 0
	return n
}

// bytes returns a field that starts with its length, which is negative for null.
func (f *fields) bytes() []byte {
	if size := f.number(); size >= 0 {
		return f.take(size)
	}
	return nil
}

func (f *fields) take(size int64) (taken []byte) {
	if size > int64(len(f.rest)) {
		f.failed = true
		return nil
	}
	taken, f.rest = f.rest[:size:size], f.rest[size:]
	return taken
}
