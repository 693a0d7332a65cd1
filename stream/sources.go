package stream

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/alert"
	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/store"
)

// firstSources returns a source for the home's internal log, then one for each input log that exists now.
func (s *session) firstSources(ctx context.Context) ([]*source, error) {
	inputs, _ := s.inputLogs(ctx) // readAll keeps looking for a missing topic, and reports it
	firstStart := s.claim.State.Homes == 0 && s.claimed.homes == 0
	logs := append([]kafka.Log{s.processor.layout.internalLog(s.partition)}, inputs...)
	return s.newSources(ctx, logs, s.claim.State.Cursors, firstStart && s.processor.options.FromNewest)
}

func (s *session) newSources(ctx context.Context, logs []kafka.Log, stored map[string]store.Cursor, fromNewest bool) (sources []*source, err error) {
	for _, log := range logs {
		src := &source{name: log.String(), home: s.partition, limit: s.batchSize(), out: s.chunks,
			homes: s.processor.homes, groups: groupSums(s.processor.deployment), health: &s.processor.health, room: s.processor.room, paced: alert.Timed(s.processor.options.Query)}
		src.reader = reader{kafka: s.processor.kafka, logger: s.processor.logger, log: log, committed: s.claimed.cursors[logKey(src.name)], page: kafka.Page{Linger: s.linger()}}
		// Records may be compressed tenfold and more.
		src.fetchSize = min(512<<10, max(32<<10, s.share(4<<20)/len(logs)))
		if log.Topic != s.processor.layout.Internal {
			if src.decoder, err = ingest.NewDecoder(s.processor.options.Input); err != nil {
				return nil, err
			}
			if !s.processor.options.Input.Undated {
				src.calendar = &s.processor.calendar
			}
		}
		var known bool
		var spans map[kafka.Log]kafka.Span
		now := time.Now()
		if src.cursor, known = s.claimed.resume(src.name, stored, s.claim.StateLost); !known || alert.Asked(s.processor.options.Query) {
			if spans, err = s.processor.kafka.Spans(ctx, log); err != nil {
				return nil, err
			}
		}
		if !known {
			if src.cursor.Start = spans[log].Start; fromNewest && src.decoder != nil {
				src.cursor.Start = spans[log].End
			}
			src.cursor.Next = src.cursor.Start
		}
		src.arrivals = arrivals{since: s.claim.State.CaughtUp, seen: now, end: store.Position{Epoch: src.cursor.Epoch, Offset: spans[log].End}}
		src.arrivals.reach(src.cursor.Position())
		if behind := src.committed.Next - src.cursor.Next; behind > 0 && src.committed.Epoch == src.cursor.Epoch {
			s.processor.logger.Warn("Redis is behind Kafka: rebuilding histories, without predicting again", "log", src.name, "offsets", behind)
		}
		sources = append(sources, src)
	}
	return sources, nil
}

// readAll runs the first sources, and one for each partition that appears later, until ctx ends.
func (s *session) readAll(ctx context.Context, sources []*source, stored map[string]store.Cursor, forgetsTaken store.Position) {
	sources[0].readForgetsAhead(ctx, forgetsTaken)
	var running sync.WaitGroup
	defer running.Wait()
	known, stops := map[kafka.Log]*source{}, map[kafka.Log]func(){}
	for sources != nil || sleep(ctx, heartbeat) {
		for _, src := range sources {
			known[src.log], stops[src.log] = src, src.start(ctx, &running)
		}
		logs, problem := s.inputLogs(ctx)
		for log, src := range known {
			switch exists := log.Topic == s.processor.layout.Internal || slices.Contains(logs, log); {
			case exists && stops[log] == nil:
				stops[log] = src.start(ctx, &running)
			case !exists && stops[log] != nil && problem == nil: // its topic was made again with fewer partitions
				stops[log]()
				stops[log] = nil
				send(ctx, s.chunks, &chunk{log: src.name, ended: true})
			}
		}
		var err error
		if sources, err = s.newSources(ctx, slices.DeleteFunc(logs, func(log kafka.Log) bool { return known[log] != nil }), stored, false); err != nil {
			problem = err
		}
		if ctx.Err() == nil {
			s.processor.health.report(s.task("discover"), problem)
		}
	}
	s.processor.health.report(s.task("discover"), nil)
}

// start follows the log until the session's ctx ends, or stop is called. A stop comes between two pages, so the source can start again.
func (s *source) start(ctx context.Context, running *sync.WaitGroup) (stop func()) {
	fetching, cancel := context.WithCancel(ctx)
	ended := make(chan struct{})
	running.Go(func() {
		defer close(ended)
		s.follow(ctx, fetching)
	})
	return func() {
		cancel()
		<-ended
	}
}
