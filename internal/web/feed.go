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
// Its rejects and alerts stand in where their topics cannot be read. The zero Feed is ready to use.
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
	return asJSON(f.list(&f.predictions), nil)
}

// written is a record, and when it was written.
type written struct {
	At     time.Time       `json:"at"`
	Record json.RawMessage `json:"record"`
}

// ring reuses its buffers, so the stream pays only for a few copies.
type ring struct {
	next    int
	records [feedRecords]written
}

func (r *ring) add(messages []kafka.Message, now time.Time) {
	for _, message := range messages[max(0, len(messages)-feedRecords):] {
		slot := &r.records[r.next]
		slot.Record, slot.At, r.next = append(slot.Record[:0], message.Value...), now, (r.next+1)%feedRecords
	}
}

// list returns copies of what one of the feed's rings holds, newest first.
func (f *Feed) list(r *ring) []written {
	f.mu.Lock()
	defer f.mu.Unlock()
	list := []written{}
	for age := range feedRecords {
		if slot := r.records[(r.next+feedRecords-1-age)%feedRecords]; time.Since(slot.At) < feedLife {
			list = append(list, written{slot.At, slices.Clone(slot.Record)})
		}
	}
	return list
}
