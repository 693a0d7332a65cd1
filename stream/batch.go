package stream

import (
	"sync"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/internal/output"
	"github.com/nextwhen/nextwhen/store"
)

// batch is what some chunks lead to: first its messages go out, and then its change is applied.
// One that is not sealed hands its change on to the next, which adds to it.
type batch struct {
	number      int64
	sealed      bool
	predictions []kafka.Message
	rejects     []kafka.Message
	alerts      []kafka.Message
	forwards    outbox
	change      store.Batch
	// text holds the predictions' bytes, changed the users to store, and values their bytes once it is sealed.
	text, values []byte
	changed      []*cached
	// freeRoom is that of its chunks with heavy records.
	freeRoom []func()
	// The rest is for its report.
	counts  store.Counts
	fetched time.Time
	forgot  bool
}

var batches = sync.Pool{New: func() any { return new(batch) }}

func (b *batch) release() {
	for _, free := range b.freeRoom {
		free()
	}
	if len(b.freeRoom) > 0 { // its memory is too large to keep
		*b = batch{}
		return
	}
	clear(b.predictions)
	clear(b.changed)
	clear(b.change.Users)
	clear(b.change.Visitors)
	*b = batch{
		predictions: b.predictions[:0], text: b.text[:0], values: b.values[:0], changed: b.changed[:0],
		change: store.Batch{Users: b.change.Users[:0], Visitors: b.change.Visitors[:0], Log: b.change.Log.Emptied()},
	}
	batches.Put(b)
}

func (b *batch) addPrediction(record *output.Record) {
	start := len(b.text)
	b.text = record.AppendJSON(append(b.text, record.Event.User...))
	value := start + len(record.Event.User)
	b.predictions = append(b.predictions, kafka.Message{Key: b.text[start:value], Value: b.text[value:]})
}

// schedule sets when a user is next to be looked at, or with nil that there is no such time.
func (b *batch) schedule(user string, due *event.Time) {
	if b.change.Deadlines == nil {
		b.change.Deadlines = map[string]*event.Time{}
	}
	b.change.Deadlines[user] = due
}
