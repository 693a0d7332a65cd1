package stream

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/alert"
	"github.com/nextwhen/nextwhen/model/eval"
	"github.com/nextwhen/nextwhen/store"
)

// heartbeat is the longest time between two batches. An empty one still finds out
// whether Redis has lost its state, and shows others that the home has an owner.
const heartbeat = time.Second

// usualRecordBytes bounds the room that is set aside for a prediction.
const usualRecordBytes = 2 << 10

// stepper is the stage of a session that turns chunks into batches.
type stepper struct {
	session *session
	home    *home
	served  *served
	batches int64
	users   []*cached
	sweeper sweeper
	// next is the batch to build, with the change that earlier ones handed on since sealedAt.
	next     *batch
	sealedAt time.Time
	alarm    *time.Timer
	// beaten is the time of the last heartbeat, and predicted counts the predictions since.
	beaten    time.Time
	predicted int
	// recordBytes is the room that a prediction is expected to need.
	recordBytes int
}

func newStepper(s *session, sources []*source) *stepper {
	p := s.processor
	h := newHome(s, s.claim, s.share(p.options.CacheBytes))
	for _, source := range sources {
		h.state.Cursors[source.name], h.logs[source.name] = source.cursor, progress{backlog: true, since: source.arrivals.since}
	}
	h.state.Attributes, h.state.Amount, h.state.Unread = p.options.Input.AttributeTexts(), p.options.Input.Amount, ""
	h.state.Asks = asksOf(p.options.Query)
	h.state.Homes, h.state.Inputs, h.state.Processor, h.state.Rate = len(p.homes), p.layout.Events, p.options.Name, 0
	if !alert.Timed(p.options.Query) {
		h.state.Written, h.state.Swept = nil, nil
	}
	return &stepper{session: s, home: h, next: new(batch), alarm: time.NewTimer(heartbeat), beaten: time.Now(), sweeper: sweeper{began: time.Now()}}
}

// run sends batches until reading ends, and then one with the change that is left.
// The first is empty, and stores where reading starts.
func (t *stepper) run(reading, writing context.Context, out chan<- *batch) error {
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	t.refresh(reading)
	for taken := []*chunk(nil); ; {
		if !send(writing, out, t.build(reading, taken)) {
			return nil
		}
		var err error
		if taken, err = t.await(reading, ticker.C, taken[:0]); err == nil {
			taken = t.gather(taken)
			err = t.load(reading, taken)
		}
		switch {
		case err == nil:
		case reading.Err() == nil:
			return err
		case t.home.sealed == t.batches:
			return nil
		default:
			taken = taken[:0]
		}
	}
}

// await returns the first chunks of the next batch. There may be none at a heartbeat, or when a change is due.
func (t *stepper) await(ctx context.Context, beats <-chan time.Time, taken []*chunk) (_ []*chunk, err error) {
	for beaten := false; !beaten && len(taken) == 0 && err == nil; {
		var alarm <-chan time.Time
		if t.sweeper.busy || t.home.sealed < t.batches {
			t.alarm.Reset(max(time.Millisecond, t.session.applyEvery()-time.Since(t.sealedAt)))
			alarm = t.alarm.C
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-beats:
			beaten = true
			t.refresh(ctx)
		case <-alarm:
			if t.home.sealed < t.batches {
				return taken, nil
			}
		case c := <-t.session.chunks:
			taken = append(taken, c)
		}
		if beaten || t.sweeper.busy {
			taken, err = t.sweep(ctx, taken)
		}
	}
	return taken, err
}

// gather adds the chunks that are ready, up to the size of a batch. It never waits for more.
func (t *stepper) gather(taken []*chunk) []*chunk {
	size := 0
	for _, c := range taken {
		size += len(c.items) + len(c.rejects)
	}
	for size < t.session.batchSize()/2 && len(t.session.chunks) > 0 {
		c := <-t.session.chunks
		taken, size = append(taken, c), size+1+len(c.items)+len(c.rejects)
	}
	return taken
}

// refresh does what is due once a heartbeat. None of it is worth waiting out a failure for.
func (t *stepper) refresh(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, heartbeat)
	defer cancel()
	if rule, err := t.session.processor.store.LogRule(ctx, t.home.partition); err == nil {
		t.home.rule = rule
	}
	t.reportQuality(ctx)
	t.renewTombstones(ctx)
	if elapsed := time.Since(t.beaten); elapsed > heartbeat/2 {
		const memory = 0.6
		rate := float64(t.predicted) / elapsed.Seconds()
		t.home.state.Rate, t.beaten, t.predicted = memory*t.home.state.Rate+(1-memory)*rate, time.Now(), 0
	}
}

// build steps through chunks whose users are loaded.
func (t *stepper) build(ctx context.Context, taken []*chunk) *batch {
	if t.home.types.crowded() {
		t.reportQuality(ctx)
		t.home.useTypes(t.home.types.Listed())
		t.served = nil
	}
	if newest := t.session.processor.model.Load(); newest != t.served {
		t.swap(ctx, newest)
	}
	t.batches++
	b, now, users := t.next, time.Now(), t.users
	b.number = t.batches
	// Growing by steps would copy the text many times, and each prediction would keep its copy alive.
	b.text, b.predictions = slices.Grow(b.text, len(users)*t.recordBytes), slices.Grow(b.predictions, len(users))
	for _, c := range taken {
		t.home.take(c, users, b, now)
		users = users[len(c.items):]
		c.release()
	}
	t.predicted += len(b.predictions)
	if len(b.predictions) > 0 {
		t.recordBytes = min(usualRecordBytes, len(b.text)/len(b.predictions)*9/8)
	}
	t.home.state.Counts.Add(b.counts)
	t.home.state.Recent = t.home.state.Recent.With(b.counts, now)
	if t.next = batches.Get().(*batch); len(taken) == 0 || len(b.changed) >= t.session.batchSize()/2 || now.Sub(t.sealedAt) >= t.session.applyEvery() {
		t.seal(b, now)
	} else {
		b.change, t.next.change, b.changed, t.next.changed = t.next.change, b.change, t.next.changed, b.changed
	}
	return b
}

// seal completes a batch's change, to be applied.
func (t *stepper) seal(b *batch, now time.Time) {
	// Copying here, where the users were just read, spares the writer a wait for each one's memory.
	var names strings.Builder
	nameBytes, valueBytes := 0, 0
	for _, user := range b.changed {
		nameBytes, valueBytes = nameBytes+len(user.id), valueBytes+len(user.packed)
	}
	names.Grow(nameBytes)
	b.values = slices.Grow(b.values, valueBytes)
	for users := range slices.Chunk(b.changed, warmAhead) {
		t.home.cache.warm(users)
		for _, user := range users {
			name, value := names.Len(), len(b.values)
			names.WriteString(user.id)
			b.values = append(b.values, user.packed...)
			writes := &b.change.Users
			if user.visitor {
				writes = &b.change.Visitors
			}
			*writes = append(*writes, store.Write{Name: names.String()[name:], Value: b.values[value:]})
		}
	}
	b.change.State, b.change.Retention = t.snapshot(now), t.home.options.Retention
	b.sealed, t.home.sealed, t.sealedAt = true, b.number, now
}

// load finds the cached addressee of each item, and reads in one round trip those that the cache lacks.
func (t *stepper) load(ctx context.Context, taken []*chunk) error {
	t.home.cache.trim(t.session.applied.Load())
	var added []*cached
	if t.users, added = t.home.cache.find(t.users[:0], taken); len(added) == 0 {
		return nil
	}
	missing := make([]string, len(added))
	for i, user := range added {
		missing[i] = user.id
	}
	return t.session.processor.health.retry(ctx, t.session.task("read"), func() error {
		packed, err := t.session.claim.Read(ctx, missing)
		for i := range packed {
			t.home.cache.set(added[i], packed[i])
		}
		return err
	})
}

func (t *stepper) swap(ctx context.Context, next *served) {
	t.reportQuality(ctx)
	t.served, t.home.monitor = next, eval.NewMonitor(next.Model, next.Markov, next.Limits, t.home.types.Types)
	t.home.predictor.Use(next.version, next.Snapshot)
}

func (t *stepper) reportQuality(ctx context.Context) {
	if t.home.monitor != nil {
		_ = t.session.processor.store.AddQuality(ctx, t.served.version, t.home.monitor.Drain()) // it is a sample, so a part may be lost
	}
}

// snapshot returns a copy of the state that later batches do not touch.
func (t *stepper) snapshot(now time.Time) store.PartitionState {
	t.settle(now)
	t.home.state.Odd = t.home.alerter.Calibration()
	state := t.home.state
	state.Cursors, state.Counts.Skipped = maps.Clone(state.Cursors), maps.Clone(state.Counts.Skipped)
	state.Covered, state.Feed = slices.Clone(state.Covered), t.home.encodeFeed()
	state.Types, state.Model, state.Updated = t.home.types.Len(), t.home.predictor.Version(), now.UTC()
	state.Refusal, state.Retention = *t.session.processor.refusal.Load(), t.session.processor.retention.Load().Warning
	return state
}

// settle sets the home's watermark from its logs. One that has shown no event yet leaves it where it was.
func (t *stepper) settle(now time.Time) {
	var newest, behind event.Time
	t.home.state.Backlog, t.home.state.CaughtUp = false, now.UTC()
	for _, log := range t.home.logs {
		if log.backlog && log.since.Before(t.home.state.CaughtUp) {
			t.home.state.CaughtUp = log.since.UTC()
		}
		if log.watermark == 0 {
			log.watermark = t.home.state.Watermark
		}
		if newest == 0 || log.watermark > newest {
			newest = log.watermark
		}
		if log.backlog && (!t.home.state.Backlog || log.watermark < behind) {
			t.home.state.Backlog, behind = true, log.watermark
		}
	}
	if t.home.state.Watermark = newest; t.home.state.Backlog {
		t.home.state.Watermark = behind
	}
}
