package stream

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/codec"
	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/internal/profile"
	"github.com/nextwhen/nextwhen/store"
)

// chunk is a decoded run of records from one log.
type chunk struct {
	log     string
	items   []item
	rejects []kafka.Message
	counts  store.Counts
	// unread is why the last of counts.Unread could not be read.
	unread error
	// cursor lies after the run. With forgetsOnly, it holds only the requests to forget
	// up to there, and leaves the log's own cursor where it is.
	cursor      store.Cursor
	forgetsOnly bool
	progress
	// fetched is when its records were. written, with overdue alerts, is its log's pace.
	fetched time.Time
	written *store.Clock
	sure    bool
	// ended marks a chunk that says only that its log no longer exists.
	ended bool
	// due, if not nil, marks a chunk that comes from no log.
	due *dueUsers
	// freeRoom, if not nil, marks a chunk with a heavy record. It is called once the chunk's batch is done.
	freeRoom func()
}

// progress says how far a log has come in event time.
type progress struct {
	watermark event.Time
	backlog   bool
	// since is a time after which the chunk's records, and all later ones, were written.
	since time.Time
}

var chunks = sync.Pool{New: func() any { return new(chunk) }}

func (c *chunk) release() {
	if c.freeRoom != nil { // its memory is too large to keep
		*c = chunk{}
		return
	}
	clear(c.items)
	*c = chunk{items: c.items[:0]}
	chunks.Put(c)
}

// source turns one log into chunks for its home.
type source struct {
	reader
	name   string
	home   int
	limit  int // of a chunk's items
	out    chan<- *chunk
	homes  kafka.Partitioner
	health *health
	room   *semaphore.Weighted
	// paced is set if overdue alerts need the log's pace.
	paced     bool
	envelopes codec.Reader
	// groups are the checksums that mark this deployment's records on the internal topic.
	groups []uint32
	// decoder is nil for the internal log.
	decoder *ingest.Decoder
	// calendar is nil if the settings say that no time is a date.
	calendar *calendar
	recent   recentTimes
	arrivals arrivals
	pace     pace
	key      []byte
}

// follow sends chunks until ctx ends, or until fetching has and the page in hand is sent.
func (s *source) follow(ctx, fetching context.Context) {
	var asked time.Time
	for sent, backlog := s.cursor, true; ; {
		if s.health.retry(fetching, s.name, func() error {
			asked = time.Now()
			return s.fetch(fetching, fetchWait)
		}) != nil {
			return
		}
		fetched := time.Now()
		if !s.page.Continued {
			s.arrivals.fetched(s.cursor.Position(), store.Position{Epoch: s.cursor.Epoch, Offset: s.page.End}, asked)
		}
		if s.page.Next == sent.Next && s.cursor == sent && backlog == (s.page.Next < s.page.End) {
			continue
		}
		for rest, more := s.page.Records, true; more; {
			c := chunks.Get().(*chunk)
			if len(rest) > 0 {
				c.fetched = fetched
				s.arrivals.reach(s.position(&rest[0]))
			}
			used, err := s.fill(ctx, c, rest)
			if err != nil {
				return
			}
			more = used < len(rest)
			s.pass(rest[:used], !more)
			rest, sent, backlog = rest[used:], s.cursor, s.cursor.Next < s.page.End
			c.log, c.cursor, c.progress = s.name, s.cursor, progress{s.recent.median(), backlog, s.arrivals.since}
			c.written, c.sure = s.pace.clock()
			if c.counts.Expired, s.expired = s.expired, 0; c.counts.Expired > 0 {
				s.logger.Error("Kafka deleted records before they were read: histories lack them", "log", s.name, "offsets", c.counts.Expired)
			}
			if !send(ctx, s.out, c) {
				return
			}
		}
	}
}

// fill decodes records until the chunk is full, and returns how many it took.
func (s *source) fill(ctx context.Context, c *chunk, records []kafka.Record) (used int, err error) {
	now := time.Now()
	c.items = slices.Grow(c.items, min(len(records), s.limit))
	for ; used < len(records) && len(c.items)+len(c.rejects) < s.limit && c.freeRoom == nil; used++ {
		record, before := &records[used], len(c.items)
		if used > 0 && s.arrivals.passes(s.position(record)) {
			break
		}
		if record.Hidden {
			c.counts.Skip("transactional", 1)
			continue
		}
		at := s.position(record)
		rebuilding := at.Before(s.committed.Position())
		problem := s.decodeWithRoom(ctx, c, record, rebuilding, now)
		if problem != nil {
			if problem, err = s.decodeAgain(ctx, problem, func() error { return s.decodeWithRoom(ctx, c, record, rebuilding, time.Now()) }); err != nil {
				return used, err
			}
		}
		if s.decoder != nil {
			c.counts.Records++
		}
		if problem != nil {
			c.counts.Rejected++
			if !rebuilding {
				c.rejects = append(c.rejects, rejectMessage(s.log, logPosition{s.name, at}, record, problem))
			}
		}
		for i := before; i < len(c.items); i++ {
			if it := &c.items[i]; it.forget == nil && !it.Moved {
				s.recent.add(it.Time)
			}
			c.items[i].rebuilding = rebuilding
		}
	}
	return used, nil
}

// isPassing reports whether a problem in decoding a record is not that record's fault.
func isPassing(problem error) bool {
	return errors.Is(problem, ingest.ErrUnavailable) || errors.Is(problem, store.ErrTooNew)
}

// decodeAgain repeats a decoding for as long as the problem is passing, and returns the one that is not.
func (s *source) decodeAgain(ctx context.Context, first error, decode func() error) (problem, err error) {
	if problem = first; isPassing(problem) {
		_ = s.health.retry(ctx, s.name, func() error { // it fails only when ctx ends
			if problem = decode(); isPassing(problem) {
				return problem
			}
			return nil
		})
	}
	return problem, ctx.Err()
}

// decode adds all of a record's items to the chunk, or none.
func (s *source) decode(ctx context.Context, c *chunk, record *kafka.Record, rebuilding bool, now time.Time) error {
	if record.Err != nil {
		return record.Err
	} else if s.decoder == nil {
		return s.decodeInternal(c, record)
	}
	in := ingest.Record{Key: record.Key, Value: record.Value}
	if record.Time.UnixMilli() > 0 {
		in.Time = record.Time
		// A rebuild must reject what was in the future when it was first read.
		if rebuilding && record.Time.Before(now) {
			now = record.Time
		}
	}
	for _, h := range record.Headers {
		in.Headers = append(in.Headers, ingest.Header(h))
	}
	events, skip, err := s.decoder.Decode(ctx, in)
	if err != nil {
		return err
	}
	if err := checkTimes(ctx, events, now, s.calendar); err != nil {
		return err
	}
	for _, value := range s.decoder.Unread() {
		c.counts.Unread, c.unread = c.counts.Unread+1, value
	}
	if skip != "" {
		c.counts.Skip(string(skip), 1)
	}
	for i := range events {
		it := item{Message: profile.Message{Message: events[i]}, at: s.position(record)}
		it.at.Index = i
		if it.origin = (logPosition{s.name, it.at}); it.ID != 0 {
			it.Arrival = arrivalOf(s.name, it.Anonymous, in.Time)
		}
		s.key = append(s.key[:0], it.Addressee()...)
		// What happens to an anonymous id must follow from one log's order alone,
		// so its events take the internal topic even from its own home.
		if it.to = s.homes.Of(s.key); it.to == s.home && !it.Unresolved() {
			it.to = here
		}
		if s.paced {
			s.pace.add(it.Time, s.writtenAt(in.Time, now))
		}
		c.items = append(c.items, it)
	}
	return nil
}

// arrivalOf names an event's route by its partition and its anonymous id, whose home it passes through.
func arrivalOf(log, anonymous string, written time.Time) event.Arrival {
	arrival := event.Arrival{Route: max(1, uint16(event.HashUser(log, anonymous, 0)))}
	if !written.IsZero() {
		arrival.Written = event.Time(written.UnixMilli()) * 1e6
	}
	return arrival
}

// writtenAt returns a record's timestamp, within what is known of its arrival.
func (s *source) writtenAt(stamp, now time.Time) time.Time {
	switch {
	case stamp.IsZero() || stamp.After(now):
		return now
	case stamp.Before(s.arrivals.since):
		return s.arrivals.since
	}
	return stamp
}

func (s *source) openInternal(record *kafka.Record) (internalRecord, error) {
	internal, err := openInternal(record.Value)
	if err == nil && internal.group != 0 && !slices.Contains(s.groups, internal.group) {
		err = errors.New("another deployment wrote this record: each needs its own kafka.topics.internal")
	}
	return internal, err
}

func (s *source) decodeInternal(c *chunk, record *kafka.Record) error {
	internal, err := s.openInternal(record)
	before := len(c.items)
	switch {
	case err != nil:
	case internal.kind == eventsKind:
		c.items, err = internal.appendItems(c.items, &s.envelopes)
	case internal.kind == tombstonesKind:
		c.items, err = internal.appendTombstones(c.items, s.position(record))
	case internal.kind == forgetKind:
		c.items, err = internal.appendForgetRequest(c.items, s.position(record))
	default:
		err = errForeign
	}
	for i := range c.items[before:] {
		c.items[before+i].at = store.Position{Epoch: s.cursor.Epoch, Offset: record.Offset, Index: i * sendRoom}
	}
	return err
}

// readForgetsAhead sends the requests to forget that wait in the internal log after a mark.
// They go ahead of all else, so that a replay never brings a forgotten user back.
func (s source) readForgetsAhead(ctx context.Context, after store.Position) {
	defer s.page.Release()
	if after.Epoch == s.cursor.Epoch && after.Offset > s.cursor.Next {
		s.cursor.Next = after.Offset
	}
	for end := int64(-1); end < 0 || s.cursor.Next < end; {
		if s.health.retry(ctx, s.name, func() error { return s.fetch(ctx, 0) }) != nil || s.page.Next == s.cursor.Next {
			return
		}
		if end < 0 {
			end = s.page.End
		}
		c := chunks.Get().(*chunk)
		for i := range s.page.Records {
			if internal, err := s.openInternal(&s.page.Records[i]); err == nil && internal.kind != eventsKind {
				_ = s.decodeInternal(c, &s.page.Records[i]) // follow will reject a damaged one
			}
		}
		for i := range c.items {
			c.items[i].rebuilding = c.items[i].hop.Before(s.committed.Position())
		}
		s.pass(s.page.Records, true)
		c.log, c.cursor, c.forgetsOnly = s.name, s.cursor, true
		if !send(ctx, s.out, c) {
			return
		}
	}
}
