package stream

import (
	"context"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/alert"
	"github.com/nextwhen/nextwhen/store"
)

// A silence is overdue only by a time up to which every event has been applied,
// in whichever partition it arrived. A processor's clock finds such times:
//
//  1. Stream time is that of the newest events, plus the wall time since they were written.
//     So it is the wall clock for a live feed, even a quiet one, and follows a replay.
//  2. A watermark, its value at some moment, is held for the grace, within which the events up to it reach Kafka.
//  3. It is given out once every home has applied all that Kafka held by then.

// watermark is a time of the stream up to which every event has been applied.
type watermark struct {
	store.Clock
	// checked is when the round that took it began.
	checked time.Time
	// verdict and reading are of the feed, when it was given out. reading is nil unless every home has been swept.
	verdict alert.Verdict
	reading *alert.Reading
}

// keepTime gives out watermarks until ctx ends. It gives none during a failure, or while any home lags.
func (p *Processor) keepTime(ctx context.Context) {
	operator := &Operator{kafka: p.kafka, store: p.store, layout: p.layout, homes: p.homes}
	// Each round asks about every partition.
	period := max(heartbeat/4, time.Duration(len(p.homes))*25*time.Millisecond)
	var held []*watermark
	for sleep(ctx, period) {
		began := time.Now()
		round, cancel := context.WithTimeout(ctx, p.options.Alerts.MaxLag)
		states, err := operator.catchUp(round)
		var verdict alert.Verdict
		var reading *alert.Reading
		if err == nil && p.options.watchesFeed() {
			verdict, reading, err = p.readFeed(round, states)
		}
		cancel()
		if err != nil {
			continue // the homes report their own failures
		}
		for ; len(held) > 0 && began.Sub(held[0].Wall) >= p.options.Alerts.Grace; held = held[1:] {
			held[0].verdict, held[0].reading = verdict, reading
			p.clock.Store(held[0])
		}
		var newest *store.Clock
		for _, state := range states {
			if state.Written != nil && (newest == nil || state.Written.Wall.After(newest.Wall)) {
				newest = state.Written
			}
		}
		if now := time.Now(); newest != nil {
			held = append(held, &watermark{Clock: store.Clock{Stream: newest.Stream + event.Time(now.Sub(newest.Wall)), Wall: now}, checked: began})
		}
	}
}

// dueUsers marks a chunk of the users who are overdue by a watermark.
type dueUsers struct {
	*watermark
	// last is set if there are no more.
	last bool
}

// sweeper is how far a stepper has come in its look for overdue users.
type sweeper struct {
	// began is the time of the claim. An earlier watermark may be of a state that Redis has lost.
	began time.Time
	// current is the watermark that it works through, or last did.
	current *watermark
	busy    bool
	// batch is the number of the last one that ends deadlines. Until it is applied, Redis still lists them.
	batch int64
}

// sweep appends the next chunk of overdue users, if there is one.
func (t *stepper) sweep(ctx context.Context, taken []*chunk) ([]*chunk, error) {
	s := &t.sweeper
	if newest := t.session.processor.clock.Load(); !s.busy && newest != s.current && newest.checked.After(s.began) {
		s.current, s.busy = newest, true
	}
	if !s.busy || t.session.applied.Load() < s.batch {
		return taken, nil
	}
	var users []string
	if err := t.session.processor.health.retry(ctx, t.session.task("read"), func() (err error) {
		users, err = t.session.claim.Due(ctx, s.current.Stream, t.session.batchSize())
		return err
	}); err != nil {
		return nil, err
	}
	s.busy, s.batch = len(users) == t.session.batchSize(), t.batches+1
	c := chunks.Get().(*chunk)
	c.due = &dueUsers{s.current, !s.busy}
	for _, user := range users {
		c.items = append(c.items, item{to: here})
		c.items[len(c.items)-1].User = user
	}
	return append(taken, c), nil
}
