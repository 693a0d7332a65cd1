package stream

import (
	"context"
	"fmt"
	"math"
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
	// Overlapping counts the rows left out as being from a period in which the stream has events. Future ones are left out too.
	Overlapping int `json:"overlapping"`
	Future      int `json:"future"`
	// Covered holds those periods. The last has no end.
	Covered store.Coverage `json:"-"`

	operator *Operator
	producer *kafka.Producer
	// outside sends the rows that Covered lacks, and inside, if not nil, the others.
	outside, inside *backfillSender
	latest          event.Time
	rows            int64
}

type backfillSender struct {
	name      string
	highWater []*store.Position // by home
	mail      outbox
}

// Backfill starts to load the rows that a name stands for, such as a hash of their files. It first waits
// until the processors have read what the input topics hold. With all set, no row counts as Overlapping.
func (o *Operator) Backfill(ctx context.Context, name string, all bool) (*Backfill, error) {
	states, err := o.reach(ctx, o.layout.Events...)
	if err != nil {
		return nil, fmt.Errorf("find the times that the stream covers, which a backfill leaves out: %w", err)
	}
	b := &Backfill{operator: o, producer: o.kafka.NewProducer(o.layout.Internal), latest: event.FromTime(time.Now().Add(maxAhead))}
	b.producer.Shrink = splitEnvelope
	var homes []store.Coverage
	for _, state := range states {
		homes = append(homes, state.Covered)
	}
	if b.Covered = store.Unite(homes...); len(b.Covered) > 0 {
		b.Covered[len(b.Covered)-1].Until = math.MaxInt64
	}
	if b.outside, err = o.newBackfillSender(ctx, "backfill:"+name); err == nil && all {
		b.inside, err = o.newBackfillSender(ctx, "backfill:"+name+":all")
	}
	return b, err
}

func (o *Operator) newBackfillSender(ctx context.Context, name string) (s *backfillSender, err error) {
	s = &backfillSender{name: name, highWater: make([]*store.Position, len(o.homes)), mail: outbox{group: nameSum(o.layout.Group)}}
	for home := 0; home < len(o.homes) && err == nil; home++ {
		s.highWater[home], err = o.store.HighWater(ctx, home, name)
	}
	return s, err
}

// Add takes the next row. Rows must come in the same order in every run.
func (b *Backfill) Add(ctx context.Context, e ingest.Event) error {
	const perRequest = 10_000
	it, sender, row := item{Message: profile.Message{Message: e}, backfilled: true}, b.outside, store.Position{Offset: b.rows}
	b.rows++
	if b.Covered.Covers(e.Time) {
		sender = b.inside
	}
	switch home := b.operator.homes.Of([]byte(it.Addressee())); {
	case sender == nil:
		b.Overlapping++
	case sender.highWater[home] != nil && !sender.highWater[home].Before(row):
		b.Repeated++
	case !e.Undated && e.Time > b.latest:
		b.Future++
	default:
		it.origin = logPosition{sender.name, row}
		sender.mail.add(home, it.origin, &it)
		if b.Loaded++; b.Loaded%perRequest == 0 {
			return b.flush(ctx)
		}
	}
	return nil
}

func (b *Backfill) flush(ctx context.Context) error {
	var messages []kafka.Message
	for _, sender := range []*backfillSender{b.outside, b.inside} {
		if sender != nil {
			messages, sender.mail = append(messages, sender.mail.messages...), outbox{group: sender.mail.group}
		}
	}
	return deliver(ctx, b.producer, messages)
}

// Finish sends the last rows and waits until the homes have applied all, or fails with ErrQueued.
func (b *Backfill) Finish(ctx context.Context) error {
	if err := b.flush(ctx); err != nil {
		return err
	}
	return b.operator.await(ctx)
}
