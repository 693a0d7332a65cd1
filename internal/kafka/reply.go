package kafka

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"math/bits"
	"runtime/debug"
	"slices"

	"github.com/segmentio/kafka-go/protocol/fetch"
)

// What a record and a header take in a page, beside their bytes.
const recordOverhead, headerOverhead = 128, 64

// errNoMemory stops the reading of a reply whose lease cannot grow now.
var errNoMemory = errors.New("the memory for fetches is in use")

// reply is what a broker sent for one log. It is read into as many pages as it takes.
type reply struct {
	log Log
	// next is the offset to read from, and end that of the first record not yet committed.
	next, end int64
	// rest holds the batches after the one in hand.
	rest   []byte
	aborts aborts
	buffer *bufio.Reader

	// batch, if not nil, is in hand. head, if hasHead is set, is that of its record whose body comes next.
	batch   *batch
	hidden  bool
	head    head
	hasHead bool

	// The lease covers the bytes that came beyond the size asked for, and the largest decompressor and record so far.
	lease                        lease
	excess, decompressor, record int
}

func (r *reply) memory() int { return r.excess + r.decompressor + r.record }

func (r *reply) done() bool { return r.batch == nil && firstBatch(r.rest) == nil }

// close gives back the reply's memory.
func (r *reply) close() {
	if r.batch != nil {
		r.batch.close()
	}
	lease, huge := r.lease, r.decompressor > pageMemory/2 && r.lease.bytes >= r.lease.budget.most
	if *r = (reply{}); huge { // the next reader must not add as much again before this is collected
		debug.FreeOSMemory()
	}
	lease.shrink(0)
}

// fill adds records to an empty page until they take about limit bytes. One that is larger fills the page alone.
func (r *reply) fill(p *Page, limit int) error {
	for p.used < limit && !r.done() {
		if r.batch == nil {
			if err := r.startBatch(); err != nil {
				return err
			}
		}
		full, err := r.readBatch(p, limit)
		if full || errors.Is(err, errNoMemory) {
			return err
		}
		// Its checksum was right, so fetching it again would not help.
		if err != nil && r.batch.last >= r.next {
			record := r.batch.record(head{offset: r.batch.last, created: r.batch.baseTime})
			record.Hidden, record.Err = r.hidden, fmt.Errorf("the end of the batch of records up to this offset cannot be read: %w", err)
			p.Records, p.used = append(p.Records, record), p.used+recordOverhead
		}
		r.batch.close()
		r.next, r.batch, r.hasHead = max(r.next, r.batch.last+1), nil, false
	}
	return nil
}

func (r *reply) startBatch() error {
	stored := firstBatch(r.rest)
	b, err := parseBatch(stored)
	if err != nil {
		return err
	}
	if b.window <= maxWindow {
		r.decompressor = max(r.decompressor, decompressorMemory(b.window))
	}
	if !r.lease.grow(r.memory()) {
		return errNoMemory
	}
	r.hidden = b.attributes.Control() || b.attributes.Transactional() && r.aborts.covers(b.producer, b.base)
	if b.attributes.Control() {
		r.aborts.end(b.producer, b.base)
	}
	r.batch, r.rest = &b, r.rest[len(stored):]
	return nil
}

// readBatch reads on until the batch ends or the page is full.
func (r *reply) readBatch(p *Page, limit int) (full bool, err error) {
	b := r.batch
	if b.content == nil && b.unread > 0 {
		if r.buffer == nil {
			r.buffer = bufio.NewReader(nil)
		}
		if err = b.open(r.buffer); err == nil && b.legacy && b.attributes.Compression() != 0 {
			err = b.countMessages(r.buffer)
		}
	}
	for err == nil && (r.hasHead || b.unread > 0) {
		if !r.hasHead {
			if r.head, err = b.readHead(); err != nil {
				break
			}
		}
		if r.hasHead = r.head.offset >= r.next; !r.hasHead {
			err = b.skipBody(r.head)
		} else if p.used > 0 && p.used+r.head.bodySize > limit {
			return true, nil
		} else {
			err = r.readRecord(p, limit)
		}
	}
	return false, err
}

func (r *reply) readRecord(p *Page, limit int) (err error) {
	record, size := r.batch.record(r.head), r.head.bodySize
	switch {
	case size > maxRecordBytes:
		err = r.batch.readLargeBody(&record, r.head)
	case size > limit:
		// Rounding up keeps the lease from growing, and perhaps failing to, at every record.
		if r.record = max(r.record, min(1<<bits.Len(uint(size)), maxRecordBytes)); !r.lease.grow(r.memory()) {
			return errNoMemory
		}
		p.leased, err = true, r.batch.readBody(&record, make([]byte, size))
	default:
		err = r.batch.readBody(&record, p.allocate(size, limit))
	}
	if err == nil {
		record.Hidden, r.next, r.hasHead = r.hidden, record.Offset+1, false
		p.Records, p.used = append(p.Records, record), p.used+size+recordOverhead+len(record.Headers)*headerOverhead
	}
	return err
}

// aborts follows which producers are within an aborted transaction, as batches go by in order.
type aborts struct {
	ahead []fetch.ResponseTransaction
	open  map[int64]bool
}

func newAborts(listed []fetch.ResponseTransaction) aborts {
	slices.SortFunc(listed, func(a, b fetch.ResponseTransaction) int { return cmp.Compare(a.FirstOffset, b.FirstOffset) })
	return aborts{ahead: listed, open: map[int64]bool{}}
}

func (a *aborts) covers(producer, offset int64) bool {
	for ; len(a.ahead) > 0 && a.ahead[0].FirstOffset <= offset; a.ahead = a.ahead[1:] {
		a.open[a.ahead[0].ProducerID] = true
	}
	return a.open[producer]
}

// end takes a producer's marker. It has one transaction at a time, so any marker ends that.
func (a *aborts) end(producer, offset int64) {
	if a.covers(producer, offset) {
		delete(a.open, producer)
	}
}
