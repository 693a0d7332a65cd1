package stream

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model/eval"
	"github.com/nextwhen/nextwhen/store"
)

// beat is the longest time between two batches. An empty one still finds out
// whether Redis has lost its state, and shows others that the home has an owner.
const beat = time.Second

// usualRecordBytes bounds the room that is set aside for a prediction.
const usualRecordBytes = 2 << 10

// stepper is the stage of a session that turns chunks into batches.
type stepper struct {
	*session
	home
	served  *served
	batches int64
	users   []*cached
	sweeper sweeper
	// next is the batch to build, with the change that earlier ones handed on since sealedAt.
	next     *batch
	sealedAt time.Time
	alarm    *time.Timer
	// beaten is the time of the last beat, and predicted counts the predictions since.
	beaten    time.Time
	predicted int
	// recordBytes is the room that a prediction is expected to need.
	recordBytes int
}

func newStepper(s *session, sources []*source) *stepper {
	claim := s.claim
	t := &stepper{session: s, next: new(batch), alarm: time.NewTimer(beat), beaten: time.Now(), sweeper: sweeper{began: time.Now()}, home: home{
		homes: s.homes, debounce: s.options.Input.Debounce, step: NewStep(claim.Types, s.options.Limits, s.options.Query),
		state: claim.State, marks: claim.Marks, types: claim.Types, logs: map[string]progress{},
		cache:     cache{users: map[string]*cached{}, budget: s.share(s.options.CacheBytes)},
		forgotten: forgotten{stored: claim.Forgotten}, alerter: newAlerter(s.options.Alerts, s.options.Query),
	}}
	for _, name := range claim.Types.Names() {
		t.typeBytes += len(name)
	}
	for _, source := range sources {
		t.state.Cursors[source.name], t.logs[source.name] = source.cursor, progress{backlog: true, since: source.arrivals.since}
	}
	t.state.Homes, t.state.Processor, t.state.Rate = len(s.homes), s.options.Name, 0
	if s.options.Query.Overdue == 0 {
		t.state.Written, t.state.Swept = nil, nil
	}
	return t
}

// run sends batches until reading ends, and then one with the change that is left.
// The first is empty, and stores where reading starts.
func (t *stepper) run(reading, writing context.Context, out chan<- *batch) error {
	ticker := time.NewTicker(beat)
	defer ticker.Stop()
	t.refresh(reading)
	for taken := []*chunk(nil); ; {
		b, err := t.build(reading, taken)
		if err != nil || !send(writing, out, b) {
			return err
		}
		if taken, err = t.await(reading, ticker.C, taken[:0]); err == nil {
			taken = t.gather(taken)
			err = t.load(reading, taken)
		}
		switch {
		case err == nil:
		case reading.Err() == nil:
			return err
		case t.sealed == t.batches:
			return nil
		default:
			taken = taken[:0]
		}
	}
}

// await returns the first chunks of the next batch. There may be none at a beat, or when a change is due.
func (t *stepper) await(ctx context.Context, beats <-chan time.Time, taken []*chunk) (_ []*chunk, err error) {
	for beaten := false; !beaten && len(taken) == 0 && err == nil; {
		var alarm <-chan time.Time
		if t.sweeper.busy || t.sealed < t.batches {
			t.alarm.Reset(max(time.Millisecond, t.applyEvery()-time.Since(t.sealedAt)))
			alarm = t.alarm.C
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-beats:
			beaten = true
			t.refresh(ctx)
		case <-alarm:
			if t.sealed < t.batches {
				return taken, nil
			}
		case c := <-t.chunks:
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
	for size < t.batchSize()/2 && len(t.chunks) > 0 {
		c := <-t.chunks
		taken, size = append(taken, c), size+1+len(c.items)+len(c.rejects)
	}
	return taken
}

// refresh does what is due once a beat. None of it is worth waiting out a failure for.
func (t *stepper) refresh(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, beat)
	defer cancel()
	if rule, err := t.store.LogRule(ctx, t.partition); err == nil {
		t.rule = rule
	}
	t.reportQuality(ctx)
	if elapsed := time.Since(t.beaten); elapsed > beat/2 {
		const memory = 0.6
		rate := float64(t.predicted) / elapsed.Seconds()
		t.state.Rate, t.beaten, t.predicted = memory*t.state.Rate+(1-memory)*rate, time.Now(), 0
	}
}

var batches = sync.Pool{New: func() any { return new(batch) }}

func (b *batch) release() {
	clear(b.predictions)
	clear(b.changed)
	clear(b.change.Users)
	*b = batch{predictions: b.predictions[:0], text: b.text[:0], values: b.values[:0], changed: b.changed[:0], change: store.Batch{Users: b.change.Users[:0], Log: b.change.Log.Emptied()}}
	batches.Put(b)
}

// build steps through chunks whose users are loaded.
func (t *stepper) build(ctx context.Context, taken []*chunk) (*batch, error) {
	if newest := t.model.Load(); newest != t.served {
		t.swap(ctx, newest)
	}
	t.batches++
	b, now, users := t.next, time.Now(), t.users
	b.number, b.change.Forgotten = t.batches, append(b.change.Forgotten, t.forgotten.sweep(now)...)
	// Growing by steps would copy the text many times, and each prediction would keep its copy alive.
	b.text, b.predictions = slices.Grow(b.text, len(users)*t.recordBytes), slices.Grow(b.predictions, len(users))
	for _, c := range taken {
		if err := t.take(c, users, b, now); err != nil {
			return nil, err
		}
		users = users[len(c.items):]
		c.release()
	}
	t.predicted += len(b.predictions)
	if len(b.predictions) > 0 {
		t.recordBytes = min(usualRecordBytes, len(b.text)/len(b.predictions)*9/8)
	}
	t.state.Counts.Add(t.counts)
	b.counts, t.counts = t.counts, store.Counts{}
	if t.next = batches.Get().(*batch); len(taken) == 0 || len(b.changed) >= t.batchSize()/2 || now.Sub(t.sealedAt) >= t.applyEvery() {
		t.seal(b, now)
	} else {
		b.change, t.next.change, b.changed, t.next.changed = t.next.change, b.change, t.next.changed, b.changed
	}
	return b, nil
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
		t.cache.warm(users)
		for _, user := range users {
			name, value := names.Len(), len(b.values)
			names.WriteString(user.id)
			b.values = append(b.values, user.packed...)
			b.change.Users = append(b.change.Users, store.Write{Name: names.String()[name:], Value: b.values[value:]})
		}
	}
	b.change.State, b.change.Lifetime = t.snapshot(now), t.options.Limits.Idle
	b.sealed, t.sealed, t.sealedAt = true, b.number, now
}

// load finds the cached subject of each item, and reads in one round trip those that the cache lacks.
func (t *stepper) load(ctx context.Context, taken []*chunk) error {
	t.cache.trim(t.applied.Load())
	t.users = t.users[:0]
	var missing []string
	var added []*cached
	for _, c := range taken {
		for i := range c.items {
			var user *cached
			if it := &c.items[i]; it.to == here {
				if user = t.cache.users[it.subject()]; user == nil {
					user = t.cache.add(it.subject())
					missing, added = append(missing, user.id), append(added, user)
				}
			}
			t.users = append(t.users, user)
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return t.health.insist(ctx, t.task("read"), func() error {
		packed, err := t.claim.Read(ctx, missing)
		for i := range packed {
			t.cache.set(added[i], packed[i])
		}
		return err
	})
}

func (t *stepper) swap(ctx context.Context, next *served) {
	t.reportQuality(ctx)
	t.served, t.monitor = next, eval.NewMonitor(next.Model, next.Markov, next.Limits, t.types)
	t.step.Use(next.version, next.Snapshot)
}

func (t *stepper) reportQuality(ctx context.Context) {
	if t.monitor != nil {
		_ = t.store.AddQuality(ctx, t.served.version, t.monitor.Drain()) // it is a sample, so a part may be lost
	}
}

// snapshot returns a copy of the state that later batches do not touch.
func (t *stepper) snapshot(now time.Time) store.PartitionState {
	t.settle(now)
	state := t.state
	state.Cursors, state.Counts.Skipped = maps.Clone(state.Cursors), maps.Clone(state.Counts.Skipped)
	state.Types, state.Model, state.Updated = t.types.Len(), t.step.version, now.UTC()
	state.Refusal = *t.refusal.Load()
	return state
}

// settle sets the home's watermark from its logs. One that has shown no event yet leaves it where it was.
func (t *stepper) settle(now time.Time) {
	var newest, behind event.Time
	t.state.Backlog, t.state.CaughtUp = false, now.UTC()
	for _, log := range t.logs {
		if log.backlog && log.since.Before(t.state.CaughtUp) {
			t.state.CaughtUp = log.since.UTC()
		}
		if log.watermark == 0 {
			log.watermark = t.state.Watermark
		}
		if newest == 0 || log.watermark > newest {
			newest = log.watermark
		}
		if log.backlog && (!t.state.Backlog || log.watermark < behind) {
			t.state.Backlog, behind = true, log.watermark
		}
	}
	if t.state.Watermark = newest; t.state.Backlog {
		t.state.Watermark = behind
	}
}
