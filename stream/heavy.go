package stream

import (
	"context"
	"sync"
	"time"

	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/kafka"
)

// A chunk's size is its home's share of the process's memory, but one record can be heavier than that: a list of
// thousands of events, a full envelope, or a large reject. So a process has room for a fixed number of their items
// at once, and each such record holds its part until its batch is done.
const (
	heavyItems = 2 * ingest.MaxRecordEvents
	// leastItemBytes says how many items a record may hold, before it is decoded.
	leastItemBytes = 16
	// largeRecordBytes is the size from which a record's reject is heavy, and a decoder must not hold on to it.
	largeRecordBytes = 64 << 10
)

// decodeWithRoom is decode, but first waits for room if the record may be heavy. It sets the chunk's freeRoom if it is.
func (s *source) decodeWithRoom(ctx context.Context, c *chunk, record *kafka.Record, rebuilding bool, now time.Time) error {
	size, before := record.Size(), len(c.items)
	held := min(size/leastItemBytes, ingest.MaxRecordEvents)
	if held <= s.limit {
		return s.decode(ctx, c, record, rebuilding, now)
	}
	if err := s.room.Acquire(ctx, int64(held)); err != nil {
		return err
	}
	problem, needed := s.decode(ctx, c, record, rebuilding, now), 0
	if items := len(c.items) - before; items > s.limit {
		needed = min(items, held)
	} else if problem != nil && !isPassing(problem) && size >= largeRecordBytes {
		needed = held
	}
	if s.decoder != nil && (needed > 0 || size >= largeRecordBytes) {
		s.decoder.Release()
	}
	if s.room.Release(int64(held - needed)); needed > 0 {
		free := sync.OnceFunc(func() { s.room.Release(int64(needed)) })
		stop := context.AfterFunc(ctx, free) // a session that ends drops its batches
		c.freeRoom = func() {
			stop()
			free()
		}
	}
	return problem
}
