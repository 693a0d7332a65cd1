package kafka

import (
	"bufio"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"

	"github.com/segmentio/kafka-go/compress"
	"github.com/segmentio/kafka-go/protocol"
)

// Logs can still hold messages in the formats 0 and 1 (https://kafka.apache.org/39/documentation/#messageset).
// A compressed one holds others as its value. These are the places of their fields; format 0 has no time.
const messageChecksumAt, messageAttributesAt, messageTimeAt = 12, 17, 18

// messageHead returns the head of the message that data starts with, and the head's size.
func messageHead(data []byte) (h head, size int, err error) {
	if len(data) < messageTimeAt+8 { // in format 0, the lengths of key and value take as much
		return h, 0, errMalformed
	}
	if size = messageTimeAt; data[magicAt] > 0 {
		h.created, size = int64(binary.BigEndian.Uint64(data[messageTimeAt:])), size+8
	}
	h.offset, h.bodySize = int64(binary.BigEndian.Uint64(data)), int(int32(binary.BigEndian.Uint32(data[lengthAt:])))+leaderAt-size
	if h.bodySize < 0 {
		return h, 0, errMalformed
	}
	return h, size, nil
}

func parseMessageSet(data []byte) (batch, error) {
	h, size, err := messageHead(data)
	if err != nil || binary.BigEndian.Uint32(data[messageChecksumAt:]) != crc32.ChecksumIEEE(data[magicAt:]) {
		return batch{}, errChecksum
	}
	const known = logAppendTime | 7
	b := batch{legacy: true, last: h.offset, appendTime: h.created, attributes: protocol.Attributes(data[messageAttributesAt]) & known, unread: 1, stored: data}
	if b.attributes.Compression() != compress.None {
		f := fields{rest: data[size:], legacy: true}
		_, b.stored = f.bytes(), f.bytes()
	}
	return b, nil
}

func (b *batch) readMessageHead() (head, error) {
	start, err := b.content.Peek(messageTimeAt + 8)
	if len(start) == 0 {
		return head{}, err
	}
	h, size, err := messageHead(start)
	if h.offset += b.base; err == nil {
		_, err = b.content.Discard(size)
	}
	return h, err
}

// countMessages reads an open message set through, and opens it again. Only its last inner offset tells what the others mean.
func (b *batch) countMessages(buffer *bufio.Reader) error {
	var last int64
	for count := 0; ; count++ {
		h, err := b.readMessageHead()
		if errors.Is(err, io.EOF) {
			b.base, b.unread = b.last-last, count
			return b.open(buffer)
		} else if err != nil {
			return err
		}
		if last = h.offset; b.skipBody(h) != nil {
			return errMalformed
		}
	}
}
