package stream

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/store"
)

const (
	// fetchWait is how long a fetch waits at the end of a log. A record ends it at once.
	fetchWait = 500 * time.Millisecond
	// trustFor is how long after its last records a log is taken to be the same log.
	trustFor = time.Second
)

// lingerOver lengthens the pause between fetches for each log in them, since the broker looks at each.
func lingerOver(logs int, least time.Duration) time.Duration {
	return min(10*time.Millisecond, least+time.Duration(logs)*250*time.Microsecond)
}

// reader follows one log through expiry, the loss of its end, and being deleted and made again.
type reader struct {
	kafka  *kafka.Client
	logger *slog.Logger
	log    kafka.Log
	// cursor lies after the records that were handed on.
	cursor store.Cursor
	// committed is the log's place in the checkpoint, when the home was claimed.
	committed store.Cursor
	// expired counts the offsets lost since the caller last cleared it.
	expired   int64
	fetchSize int
	page      kafka.Page
	trusted   time.Time
	// cut, if not nil, is where the log lost its end, and the epoch that starts there.
	cut *store.Position
}

// fetch fills the page from the cursor, after moving that past what is gone.
func (r *reader) fetch(ctx context.Context, wait time.Duration) error {
	for {
		err := r.kafka.Fetch(ctx, r.log, r.cursor.Next, r.fetchSize, wait, &r.page)
		lost := errors.Is(err, kafka.ErrOutOfRange)
		if err != nil && !lost {
			r.trusted = time.Time{}
			return err
		}
		// Checking after the fetch leaves no moment at which a new log could slip in.
		// The rest of a reply was checked with its start, and says nothing of the log as it is now.
		moved := r.page.Next > r.cursor.Next && !r.page.Continued
		if lost || !r.trusted.After(r.kafka.LastMissing(r.log.Topic)) || moved && time.Since(r.trusted) > trustFor {
			switch same, err := r.sameLog(ctx); {
			case err != nil:
				r.trusted = time.Time{}
				return err
			case !same:
				r.trusted = time.Time{}
				if err := r.diverge(ctx); err != nil {
					return err
				}
				continue
			}
			r.trusted = time.Now()
		}
		if r.crossCut() {
			continue
		}
		if !lost {
			if moved {
				r.trusted = time.Now()
			}
			return nil
		}
		if err := r.skipExpired(ctx); err != nil {
			return err
		}
	}
}

// sameLog reports whether the furthest record ever read is still what it was.
// One that has expired or been compacted away tells nothing against the log.
func (r *reader) sameLog(ctx context.Context) (bool, error) {
	witness := r.witness()
	if witness.Sum != 0 {
		if record, err := r.recordAt(ctx, witness.Last); err != nil {
			return false, err
		} else if record != nil {
			return record.Offset != witness.Last || record.Sum() == witness.Sum, nil
		}
	}
	var probe kafka.Page
	// A new leader's end offset may lag for a moment, but it never calls a written offset out of range.
	if err := r.kafka.Fetch(ctx, r.log, witness.Next, 1, 0, &probe); !errors.Is(err, kafka.ErrOutOfRange) {
		return true, err
	}
	spans, err := r.kafka.Spans(ctx, r.log)
	return witness.Next <= spans[r.log].End, err
}

// witness returns the place after the furthest record ever read.
func (r *reader) witness() store.Cursor {
	if r.cursor.Position().Before(r.committed.Position()) {
		return r.committed
	}
	return r.cursor
}

// diverge starts a new epoch where a changed log parts from what was read, or has one start once the cursor is there.
func (r *reader) diverge(ctx context.Context) error {
	at, err := r.findCut(ctx)
	if err != nil {
		return err
	}
	epoch := max(r.cursor.Epoch, r.committed.Epoch) + 1
	if at == 0 {
		r.cursor, r.cut = store.Cursor{Epoch: epoch}, nil
		r.logger.Warn("the topic was deleted and made again: reading it from its start", "log", r.log.String(), "epoch", epoch)
		return nil
	}
	r.logger.Error("Kafka lost records that had been read: going on from where they were", "log", r.log.String(), "offset", at, "epoch", epoch)
	r.cut, r.committed = &store.Position{Epoch: epoch, Offset: at}, store.Cursor{Epoch: r.committed.Epoch, Next: min(at, r.committed.Next)}
	r.crossCut()
	return nil
}

func (r *reader) skipExpired(ctx context.Context) error {
	spans, err := r.kafka.Spans(ctx, r.log)
	if err != nil {
		return err
	}
	start := spans[r.log].Start
	if start <= r.cursor.Next {
		return fmt.Errorf("read %s: the broker refuses offset %d", r.log, r.cursor.Next)
	}
	r.expired += start - r.cursor.Next
	r.cursor.Next = start
	return nil
}

// pass moves the cursor past some records of the page, which may be its last.
func (r *reader) pass(records []kafka.Record, last bool) {
	if len(records) > 0 {
		newest := &records[len(records)-1]
		r.cursor.Last, r.cursor.Sum, r.cursor.Next = newest.Offset, newest.Sum(), newest.Offset+1
		r.cursor.Leader = newest.Leader
		r.renewAnchors(&records[0])
	}
	if last {
		r.cursor.Next = r.page.Next
	}
}

func (r *reader) position(record *kafka.Record) store.Position {
	return store.Position{Epoch: r.cursor.Epoch, Offset: record.Offset}
}
