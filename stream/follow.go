package stream

import (
	"context"
	"log/slog"
	"maps"
	"slices"

	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/store"
)

// Follower reads a topic from stored cursors, for a caller that may take its time over each run of records.
type Follower struct {
	kafka   *kafka.Client
	logger  *slog.Logger
	topic   string
	stored  map[string]store.Cursor
	readers map[kafka.Log]*reader
	turn    int
}

// Run is some records of one log. It shares no memory with other readers.
type Run struct {
	Log     string
	Records []kafka.Record
	// Cursor lies after the records. Expired counts the offsets before them that Kafka had deleted.
	Cursor  store.Cursor
	Expired int64
}

// NewFollower returns a follower that starts at the given cursors, and at the start of any log that has none.
func NewFollower(client *kafka.Client, topic string, cursors map[string]store.Cursor, logger *slog.Logger) *Follower {
	return &Follower{kafka: client, logger: logger, topic: topic, stored: maps.Clone(cursors), readers: map[kafka.Log]*reader{}}
}

// Next returns the next run of any log, or nil at once if there is none now.
func (f *Follower) Next(ctx context.Context) (*Run, error) {
	logs, err := f.kafka.Logs(ctx, f.topic)
	for range logs {
		f.turn++
		log := logs[f.turn%len(logs)]
		r := f.readers[log]
		if r == nil {
			r = &reader{kafka: f.kafka, logger: f.logger, log: log, cursor: f.stored[log.String()], fetchSize: 128 << 10}
			f.readers[log] = r
		}
		before := r.cursor
		if failure := r.fetch(ctx, 0); failure != nil {
			err = failure // the other logs may still answer
			continue
		}
		r.pass(r.page.Records, true)
		run := &Run{Log: log.String(), Records: copyRecords(r.page.Records), Cursor: r.cursor, Expired: r.expired}
		r.page.Release()
		if r.expired = 0; r.cursor != before {
			return run, nil
		}
	}
	return nil, err
}

// copyRecords returns the offsets, times and values of the records that are messages.
func copyRecords(records []kafka.Record) (copies []kafka.Record) {
	for _, record := range records {
		if !record.Hidden && record.Err == nil {
			copies = append(copies, kafka.Record{Offset: record.Offset, Time: record.Time, Value: slices.Clone(record.Value)})
		}
	}
	return copies
}
