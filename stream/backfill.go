package stream

import (
	"context"
	"fmt"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/internal/profile"
	"github.com/nextwhen/nextwhen/store"
)

// Backfill loads past events into histories and the training log, without
// predictions. Homes know its rows by its name and their numbers, so that loading
// the same rows again, whole or after a failure, adds none twice.
type Backfill struct {
	// Loaded counts the rows sent, and Repeated those that an earlier run had loaded.
	Loaded   int `json:"loaded"`
	Repeated int `json:"repeated"`
	// Overlapping counts the rows left out as no earlier than Cutoff, the time of
	// the stream's first event: the stream has those. Future ones are left out too.
	Overlapping int         `json:"overlapping"`
	Cutoff      *event.Time `json:"-"`
	Future      int         `json:"future"`

	operator *Operator
	producer *kafka.Producer
	sender   string
	marks    []*store.Position // by home
	latest   event.Time
	rows     int64
	mail     outbox
}

// Backfill starts to load the rows that a name stands for, such as a hash of their
// files. If the input topics hold records, a processor must have begun to read them.
func (o *Operator) Backfill(ctx context.Context, name string) (*Backfill, error) {
	spans, err := o.layout.spans(ctx, o.kafka, o.layout.Events...)
	if err != nil {
		return nil, err
	}
	b := &Backfill{operator: o, producer: o.kafka.NewProducer(o.layout.Internal), sender: "backfill:" + name, latest: event.FromTime(time.Now().Add(maxAhead))}
	b.producer.Shrink = splitEnvelope
	states, err := o.watch(ctx, func(home int, state *store.PartitionState) bool {
		for log, span := range spans {
			if log.Partition%len(o.homes) == home && state.First == nil && max(span.Start, state.Cursors[log.String()].Next) < span.End {
				return false
			}
		}
		return true
	})
	if err != nil {
		return nil, fmt.Errorf("find the stream's first event, where a backfill must end: %w", err)
	}
	b.marks = make([]*store.Position, len(states))
	for home, state := range states {
		if b.marks[home], err = o.store.HighWater(ctx, home, b.sender); err != nil {
			return nil, err
		}
		if state.First != nil && (b.Cutoff == nil || *state.First < *b.Cutoff) {
			b.Cutoff = state.First
		}
	}
	return b, nil
}

// Add takes the next row. Rows must come in the same order in every run.
func (b *Backfill) Add(ctx context.Context, e ingest.Event) error {
	const perRequest = 10_000
	it := item{Message: profile.Message{Message: e}, backfilled: true, origin: logPosition{b.sender, store.Position{Offset: b.rows}}}
	b.rows++
	home := b.operator.homes.Of([]byte(it.Addressee()))
	switch mark := b.marks[home]; {
	case mark != nil && !mark.Before(it.origin.Position):
		b.Repeated++
	case b.Cutoff != nil && e.Time >= *b.Cutoff:
		b.Overlapping++
	case !e.Undated && e.Time > b.latest:
		b.Future++
	default:
		b.mail.add(home, it.origin, &it)
		if b.Loaded++; b.Loaded%perRequest == 0 {
			return b.flush(ctx)
		}
	}
	return nil
}

func (b *Backfill) flush(ctx context.Context) error {
	messages := b.mail.messages
	b.mail = outbox{}
	return deliver(ctx, b.producer, messages)
}

// Finish sends the last rows and waits until the homes have applied all, or fails with ErrQueued.
func (b *Backfill) Finish(ctx context.Context) error {
	if err := b.flush(ctx); err != nil {
		return err
	}
	return b.operator.await(ctx)
}
