package forecast

import (
	"context"
	"sync"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/online"
	"github.com/nextwhen/nextwhen/store"
)

// Read returns a deployment's events, from its training log, one partition at a time.
// by names an attribute to split by, or is empty. progress is given the share that is read.
func Read(ctx context.Context, s *store.Store, by string, progress func(float64)) (*Events, error) {
	partitions, err := s.Partitions(ctx)
	if err != nil {
		return nil, err
	}
	e := newEvents(by)
	for partition := range partitions {
		log, err := s.ReadPartitionLog(ctx, partition, len(partitions))
		if err != nil {
			return nil, err
		}
		if err := e.add(&log.Log, log.Rule.Weights); err != nil {
			return nil, err
		}
		e.from, e.share = max(e.from, log.From), min(e.share, log.Rule.Share())
		progress(float64(partition+1) / float64(len(partitions)))
	}
	e.Now = readUntil(partitions, e)
	return e, e.settle()
}

// readUntil returns the time up to which every event has been applied. Past it, a fall in volume may only be lag.
func readUntil(partitions []store.PartitionState, e *Events) event.Time {
	if e.Undated {
		return online.UndatedNow(partitions)
	}
	if lagging := online.LaggingAt(partitions); lagging != nil {
		return *lagging
	}
	var until event.Time
	for _, p := range partitions {
		if until = max(until, p.Watermark); !p.Updated.IsZero() {
			until = max(until, event.FromTime(p.Updated))
		}
	}
	return until
}

const (
	// A reading is used again for keptFor times as long as it took, which bounds the share of a core that reading takes.
	keptFor = 20
	// readTimeout bounds each reading, even one whose caller has left. longestKept bounds how long one is cached.
	readTimeout, longestKept = time.Minute, time.Minute
)

// Live shares readings of a deployment among questions, and makes one at a time. It is safe for concurrent use.
type Live struct {
	store *store.Store

	mu   sync.Mutex
	last *reading
}

type reading struct {
	by     string
	done   chan struct{}
	events *Events
	err    error
}

// NewLive returns a Live that has read nothing yet.
func NewLive(s *store.Store) *Live { return &Live{store: s} }

// Events returns a recent reading. If ctx ends first, the reading goes on, so that a second try finds it.
func (l *Live) Events(ctx context.Context, by string) (*Events, error) {
	for {
		r := l.join(ctx, by)
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-r.done:
			if r.by == by {
				return r.events, r.err
			}
			l.drop(r)
		}
	}
}

// join returns the reading that is kept or under way, and starts one if there is none.
func (l *Live) join(ctx context.Context, by string) *reading {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.last == nil {
		l.last = &reading{by: by, done: make(chan struct{})}
		go l.read(context.WithoutCancel(ctx), l.last)
	}
	return l.last
}

func (l *Live) read(ctx context.Context, r *reading) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	defer close(r.done)
	began := time.Now()
	if r.events, r.err = Read(ctx, l.store, r.by, func(float64) {}); r.err != nil {
		l.drop(r)
		return
	}
	time.AfterFunc(min(longestKept, keptFor*time.Since(began)), func() { l.drop(r) })
}

func (l *Live) drop(r *reading) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.last == r {
		l.last = nil
	}
}
