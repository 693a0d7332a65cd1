package notify

import (
	"context"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/nextwhen/nextwhen/internal/alert"
	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/store"
	"github.com/nextwhen/nextwhen/stream"
)

const (
	// maxBatch is the most records in one request.
	maxBatch = 100
	// leaseLife is how long a receiver waits for another process, when the one that sent to it has died.
	leaseLife = 10 * time.Second
	// poll is the pause at the end of the topic, and longestPause that between two tries.
	poll, longestPause = 200 * time.Millisecond, 5 * time.Second
)

// sender takes the alerts topic to one receiver, whenever this process holds the lease on that.
type sender struct {
	kafka       *kafka.Client
	store       *store.Store
	log         *slog.Logger
	topic, name string
	open        func() receiver
	// since is where a receiver starts that has no stored place.
	since time.Time
	lease store.Lease

	mu    sync.Mutex
	state store.Receiver
}

func (s *sender) run(ctx context.Context) {
	for ; ctx.Err() == nil; pause(ctx, time.Second) {
		// The processor reports a Redis that is away.
		if held, _ := s.store.HoldReceiver(ctx, s.name, s.lease, leaseLife, nil); !held {
			continue
		}
		stored, err := s.store.Receivers(ctx)
		if err != nil {
			continue
		}
		if state, known := stored[s.name]; known {
			s.state = state
		} else if s.state.Since.IsZero() {
			s.state.Since = s.since
		}
		held, lose := context.WithCancel(ctx)
		var sending sync.WaitGroup
		sending.Go(func() { s.follow(held, s.open()) })
		for s.save(ctx, leaseLife) && pause(ctx, time.Second) {
			s.countWaiting(ctx)
		}
		lose()
		sending.Wait()
		s.save(context.WithoutCancel(ctx), 0)
	}
}

// save stores the state and renews the lease. It reports false if that is no longer certain to be held.
func (s *sender) save(ctx context.Context, life time.Duration) bool {
	ctx, cancel := context.WithTimeout(ctx, leaseLife/3)
	defer cancel()
	var state store.Receiver
	s.change(func(r *store.Receiver) {
		state, state.Cursors, state.Updated = *r, maps.Clone(r.Cursors), time.Now().UTC()
	})
	held, _ := s.store.HoldReceiver(ctx, s.name, s.lease, life, &state)
	return held
}

func (s *sender) change(edit func(*store.Receiver)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	edit(&s.state)
}

func (s *sender) countWaiting(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	logs, _ := s.kafka.Logs(ctx, s.topic) // follow reports a missing topic
	if spans, err := s.kafka.Spans(ctx, logs...); err == nil {
		s.change(func(r *store.Receiver) {
			r.Waiting = 0
			for log, span := range spans {
				r.Waiting += max(0, span.End-max(span.Start, r.Cursors[log.String()].Next))
			}
		})
	}
}

// follow sends the topic until ctx ends. Only it changes the cursors, so it reads them without the lock.
func (s *sender) follow(ctx context.Context, to receiver) {
	refresher, refreshes := to.(refresher)
	if refreshes {
		s.recall(ctx, refresher)
	}
	follower := stream.NewFollower(s.kafka, s.topic, s.state.Cursors, s.log)
	var queue []notice
	// passed holds the cursors to store once the queue is sent.
	passed := map[string]store.Cursor{}
	maps.Copy(passed, s.state.Cursors)
	for wait := poll; ctx.Err() == nil; {
		busy, err := false, error(nil)
		// Read on even if refused records are queued: send drops them only once the receiver accepts a later one.
		if len(queue) < maxBatch {
			var run *stream.Run
			if run, err = follower.Next(ctx); run != nil {
				if _, started := passed[run.Log]; started && run.Expired > 0 {
					s.log.Error("Kafka deleted alerts before the receiver took them: raise the topic's retention", "records", run.Expired)
				}
				queue, passed[run.Log], busy = append(queue, parse(run.Records, s.state.Since)...), run.Cursor, true
			}
		}
		if len(queue) > 0 {
			queue, err = s.send(ctx, to, queue)
		}
		if len(queue) == 0 {
			s.change(func(r *store.Receiver) { r.Cursors = maps.Clone(passed) })
		}
		if refreshes && err == nil {
			var more bool
			more, err = refresher.refresh(ctx)
			busy = busy || more
		}
		if ctx.Err() == nil {
			s.report(err)
		}
		if err != nil {
			pause(ctx, wait)
			wait = min(2*wait, longestPause)
		} else if wait = poll; !busy {
			pause(ctx, wait)
		}
	}
}

// recall replays the records that were already sent, so that a refresher knows which alerts still fire.
func (s *sender) recall(ctx context.Context, r refresher) {
	follower, since := stream.NewFollower(s.kafka, s.topic, nil, s.log), time.Now().Add(-firesAtMost)
	if s.state.Since.After(since) {
		since = s.state.Since
	}
	for ctx.Err() == nil {
		run, err := follower.Next(ctx)
		if err != nil && ctx.Err() == nil {
			s.report(err)
			pause(ctx, time.Second)
			continue
		} else if run == nil {
			return
		}
		sent := s.state.Cursors[run.Log].Next
		for _, n := range parse(slices.DeleteFunc(run.Records, func(r kafka.Record) bool { return r.Offset >= sent }), since) {
			r.recall(&n)
		}
	}
}

func parse(records []kafka.Record, since time.Time) (notices []notice) {
	for _, record := range records {
		if record.Time.Before(since) {
			continue
		}
		if parsed, ok := alert.ParseRecord(record.Value); ok {
			notices = append(notices, notice{parsed, record.Value, record.Time})
		}
	}
	return notices
}

// send returns what is left of a queue. A request that is refused for its content is sent again record by record.
// A record that is refused alone is dropped only once a later one is taken, since until then the fault may be the receiver's.
func (s *sender) send(ctx context.Context, to receiver, queue []notice) ([]notice, error) {
	for size, refused := maxBatch, 0; len(queue) > 0; {
		some := queue[refused:min(len(queue), refused+size)]
		switch err := to.send(ctx, some); {
		case err == nil:
			for i := range queue[:refused] {
				s.log.Error("the receiver refuses an alert, and takes others: it is left out", "id", queue[i].ID)
			}
			s.change(func(r *store.Receiver) { r.Sent, r.Refused = r.Sent+int64(len(some)), r.Refused+int64(refused) })
			s.report(nil)
			queue, refused = queue[refused+len(some):], 0
		case errors.Is(err, errRefused) && len(some) > 1:
			size = 1
		case errors.Is(err, errRefused) && refused+1 < min(len(queue), maxBatch):
			refused++
		default:
			return queue, err
		}
	}
	return nil, nil
}

// report sets the failure, or with nil clears it. It logs only the start and the end of a run of failures.
func (s *sender) report(err error) {
	s.change(func(r *store.Receiver) {
		was := r.Failure
		if r.Failure = ""; err != nil {
			r.Failure = err.Error()
		}
		if was == "" && err != nil {
			s.log.Warn("alerts cannot be sent, and wait in Kafka", "error", err)
		} else if was != "" && err == nil {
			s.log.Info("alerts are sent again")
		}
	})
}

// pause reports whether the time passed before ctx ended.
func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}
