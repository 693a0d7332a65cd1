package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/store"
)

// drainFor is how long batches in flight may take once a session is told to stop.
const drainFor = 5 * time.Second

// session is one claim on a home partition. Its stages overlap, each on its own
// batch, and each batch goes through them in this order:
//
//  1. claim the home in Redis, which says where to read from;
//  2. fetch and decode records, and read their users;
//  3. step: insert each event, and predict;
//  4. produce forwards, predictions, rejects and alerts, and wait for Kafka to have them;
//  5. apply histories and offsets to Redis at once, if the claim still holds: several small batches together;
//  6. commit to Kafka, lazily, that outputs are out up to there.
//
// A crash before 5 repeats outputs under the same ids, and changes no history twice.
type session struct {
	processor  *Processor
	generation *kafka.Generation
	partition  int
	claim      *store.Claim
	// claimed is the checkpoint as it was found.
	claimed checkpoint
	chunks  chan *chunk
	// applied is the number of the last batch in Redis, and cursors are its.
	applied atomic.Int64
	cursors atomic.Pointer[map[string]store.Cursor]
}

func taskName(name string, partition int) string { return name + " " + strconv.Itoa(partition) }

func (s *session) task(name string) string { return taskName(name, s.partition) }

// share divides a process's budget among its homes, so that memory does not grow with their number.
func (s *session) share(budget int) int { return budget / len(s.generation.Partitions) }

// batchSize shrinks as profiles grow, since each batch in flight holds a copy of its users'.
func (s *session) batchSize() int {
	const room, eventBytes, attributeBytes = 8 << 20, 10, 4
	o := &s.processor.options
	profileBytes := max(1<<10, o.Limits.Events*(eventBytes+attributeBytes*len(o.Input.Attributes)))
	return min(2048, max(128, s.share(room/profileBytes)))
}

// linger spaces the fetches from a busy log. A batch costs as much as dozens of events.
func (s *session) linger() time.Duration {
	return lingerOver(len(s.generation.Partitions), 4*time.Millisecond)
}

// applyEvery is the least time between two changes in Redis, unless they are large. Predictions do not wait for it.
// It grows with the homes, so that a process makes some hundreds a second at most.
func (s *session) applyEvery() time.Duration {
	return min(100*time.Millisecond, max(20*time.Millisecond, time.Duration(len(s.generation.Partitions))*2*time.Millisecond))
}

// open makes the claim. Only a member of the current generation may: a process
// that was paused would otherwise take the home from its successor.
func (s *session) open(ctx context.Context) (err error) {
	if err = s.generation.Confirm(ctx); errors.Is(err, kafka.ErrStale) {
		return errStarting
	} else if err != nil {
		return err
	}
	if s.claimed, err = s.processor.layout.checkpoint(ctx, s.processor.kafka, s.partition); err != nil {
		return err
	}
	// Redis may have been emptied since the start, or adopted.
	held, err := s.processor.store.Register(ctx, *s.processor.deployment, false)
	if err = cmp.Or(err, checkNamespace(s.processor.store, s.processor.deployment, held)); err != nil {
		return err
	}
	if s.claim, err = s.processor.store.Claim(ctx, s.partition); err != nil {
		return err
	}
	return s.processor.layout.checkHomes(len(s.processor.homes), s.claim.State.Homes, s.claimed.homes)
}

// run works until ctx ends, and then finishes the batches in flight; or until the claim is lost.
func (s *session) run(ctx context.Context) error {
	var first []*source
	if err := s.processor.health.retry(ctx, s.task("claim"), func() (err error) {
		if err = s.open(ctx); err == nil {
			first, err = s.firstSources(ctx)
		}
		return err
	}); err != nil {
		return err
	}
	lasting, abandon := context.WithCancel(context.WithoutCancel(ctx))
	defer abandon()
	stages, writing := errgroup.WithContext(lasting)
	reading, stopReading := context.WithCancel(writing)
	defer stopReading()
	defer context.AfterFunc(ctx, func() {
		stopReading()
		time.AfterFunc(drainFor, abandon)
	})()

	stepped, produced, applied := make(chan *batch), make(chan *batch), make(chan struct{})
	known, forgetsTaken := maps.Clone(s.claim.State.Cursors), s.claim.HighWater[forgetSender]
	stepper := newStepper(s, first)
	stages.Go(func() error {
		s.readAll(reading, first, known, forgetsTaken)
		return nil
	})
	stages.Go(func() error {
		defer close(stepped)
		return stepper.run(reading, writing, stepped)
	})
	stages.Go(func() error {
		defer close(produced)
		return s.produce(writing, stepped, produced)
	})
	stages.Go(func() error {
		defer close(applied)
		return s.apply(writing, produced)
	})
	stages.Go(func() error {
		s.commit(writing, applied)
		return nil
	})
	return stages.Wait()
}

func (s *session) apply(ctx context.Context, in <-chan *batch) error {
	for b := range in {
		if b.sealed {
			if err := s.processor.health.retry(ctx, s.task("apply"), func() error { return s.claim.Apply(ctx, &b.change) }); err != nil {
				return err
			}
			s.applied.Store(b.number)
			s.cursors.Store(new(b.change.State.Cursors))
		}
		s.reportBatch(b)
		b.release()
	}
	return nil
}

// commit keeps the checkpoint within a heartbeat of what is applied, until that ends.
func (s *session) commit(ctx context.Context, ended <-chan struct{}) {
	// Kafka drops commits in topics that the group does not subscribe to, unless they are renewed.
	const renewal = 10 * time.Minute
	defer s.processor.health.report(s.task("commit"), nil)
	current := checkpoint{homes: len(s.processor.homes), namespace: nameSum(s.processor.store.Namespace()), cursors: maps.Clone(s.claimed.cursors)}
	ticker := time.NewTicker(heartbeat)
	defer ticker.Stop()
	var note string
	var renewed time.Time
	for last := false; !last; {
		select {
		case <-ticker.C:
		case <-ended:
			last = true
		}
		cursors := s.cursors.Load()
		if cursors == nil || ctx.Err() != nil {
			continue
		}
		commits := s.commits(ctx, current, *cursors)
		if next := current.note(); next != note || time.Since(renewed) > renewal {
			err := s.generation.Commit(ctx, commits)
			if err == nil {
				note, renewed = next, time.Now()
			}
			if !errors.Is(err, kafka.ErrStale) && ctx.Err() == nil {
				s.processor.health.report(s.task("commit"), err)
			}
		}
	}
}

// commits advances a checkpoint, and returns it as the note on the internal log.
// The offsets beside it are for lag monitors: nextwhen never reads them.
func (s *session) commits(ctx context.Context, current checkpoint, cursors map[string]store.Cursor) map[kafka.Log]kafka.Commit {
	internal := s.processor.layout.internalLog(s.partition)
	inputs, _ := s.inputLogs(ctx) // whoever reads a missing topic reports it
	commits := map[kafka.Log]kafka.Commit{}
	for _, log := range append(inputs, internal) {
		if cursor, ok := cursors[log.String()]; ok {
			commits[log] = kafka.Commit{Offset: current.advance(log.String(), cursor).Next}
		}
	}
	commits[internal] = kafka.Commit{Offset: commits[internal].Offset, Note: current.note()}
	return commits
}

// inputLogs returns the input partitions that this home reads, even if a topic is missing.
func (s *session) inputLogs(ctx context.Context) (mine []kafka.Log, err error) {
	for _, topic := range s.processor.layout.Events {
		logs, missing := s.processor.kafka.Logs(ctx, topic)
		err = errors.Join(err, missing)
		for _, log := range logs {
			if log.Partition%len(s.processor.homes) == s.partition {
				mine = append(mine, log)
			}
		}
	}
	if len(mine) >= maxLogs {
		return mine[:maxLogs-1], fmt.Errorf("each partition of %s can serve at most %d input partitions, and one has %d", s.processor.layout.Internal, maxLogs-1, len(mine))
	}
	return mine, err
}
