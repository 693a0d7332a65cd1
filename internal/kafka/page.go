package kafka

import (
	"context"
	"time"
)

// keepReplyFor is how long the rest of a reply waits for the next fetch. A reader that is stuck must not keep memory from the others.
const keepReplyFor = 5 * time.Second

// Page is a run of records from one log. Fetch reuses its memory.
type Page struct {
	Records []Record
	// Next is the offset to fetch from next. End is that of the first record not yet committed.
	Next, End int64
	// Continued is set if the records, and End, came in the same reply as those of the page before.
	Continued bool
	// Linger is how long a fetch from the end of the log may be held back, to share a request with others.
	Linger time.Duration

	bytes []byte
	// used is the memory that Records take. leased is set if that is charged to the reply.
	used   int
	leased bool
	// fetched is set if the last fetch succeeded. memory is what its reply needed.
	fetched bool
	memory  int
	// reclaim, if not nil, returns the reply that was kept, or nil if that has been closed meanwhile.
	reclaim func() *reply
}

func (p *Page) reset(offset int64) {
	clear(p.Records) // they may point to a large record
	p.Records, p.bytes, p.used, p.leased, p.Next = p.Records[:0], p.bytes[:0], 0, false, offset
}

// allocate returns room for a record, and grows the page's buffer no further than limit.
func (p *Page) allocate(size, limit int) []byte {
	if cap(p.bytes)-len(p.bytes) < size {
		p.bytes = make([]byte, 0, min(limit, max(size, 2*cap(p.bytes), 4<<10)))
	}
	start := len(p.bytes)
	p.bytes = p.bytes[:start+size]
	return p.bytes[start:]
}

// keep holds on to a reply until the next fetch, or until ctx ends.
func (p *Page) keep(ctx context.Context, r *reply) {
	r.lease.shrink(r.memory())
	cancel := func() {}
	if !p.leased { // otherwise the memory is the caller's record, and closing the reply would not free it
		ctx, cancel = context.WithTimeout(ctx, keepReplyFor)
	}
	stop := context.AfterFunc(ctx, r.close)
	p.reclaim = func() *reply {
		defer cancel()
		if stop() {
			return r
		}
		return nil
	}
}

// resume returns the reply that was kept, if it goes on at the given place. It closes any other.
func (p *Page) resume(log Log, offset int64) *reply {
	if p.reclaim == nil {
		return nil
	}
	r := p.reclaim()
	if p.reclaim = nil; r != nil && (r.done() || r.log != log || r.next != offset) {
		r.close()
		return nil
	}
	return r
}

// Release empties the page, and gives back the memory that it shares with others. The end of its last fetch's context does so too.
func (p *Page) Release() {
	p.reset(p.Next)
	p.resume(Log{}, -1)
}
