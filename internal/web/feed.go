package web

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/stream"
)

const (
	feedRecords = 12
	// feedLife ends a record's stay, in case another process is the one to forget its user.
	feedLife = 15 * time.Minute
)

// Feed keeps the newest records that this process wrote, for the dashboard.
// It reads no topic, so it needs no right in Kafka. The zero Feed is ready to use.
type Feed struct {
	mu                           sync.Mutex
	predictions, rejects, alerts ring
}

// Batch takes the last records of a batch.
func (f *Feed) Batch(b *stream.BatchReport) {
	now := time.Now()
	f.mu.Lock()
	defer f.mu.Unlock()
	f.predictions.add(b.Predictions, now)
	f.rejects.add(b.Rejects, now)
	f.alerts.add(b.Alerts, now)
	if b.Forgot {
		f.predictions, f.rejects, f.alerts = ring{}, ring{}, ring{}
	}
}

func (f *Feed) answer(context.Context, *params) (reply, error) {
	f.mu.Lock()
	records := map[string][]json.RawMessage{"predictions": f.predictions.list(), "rejects": f.rejects.list(), "alerts": f.alerts.list()}
	f.mu.Unlock()
	return asJSON(records, nil)
}

// ring reuses its buffers, so the stream pays only for a few copies.
type ring struct {
	next    int
	records [feedRecords]struct {
		value []byte
		added time.Time
	}
}

func (r *ring) add(messages []kafka.Message, now time.Time) {
	for _, message := range messages[max(0, len(messages)-feedRecords):] {
		slot := &r.records[r.next]
		slot.value, slot.added, r.next = append(slot.value[:0], message.Value...), now, (r.next+1)%feedRecords
	}
}

// list returns copies, newest first.
func (r *ring) list() []json.RawMessage {
	list := []json.RawMessage{}
	for age := range feedRecords {
		if slot := &r.records[(r.next+feedRecords-1-age)%feedRecords]; time.Since(slot.added) < feedLife {
			list = append(list, slices.Clone(slot.value))
		}
	}
	return list
}
