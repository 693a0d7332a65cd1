// Package notify sends the records of the alerts topic on to Alertmanager and to a webhook.
//
// Each receiver has its own place in the topic, stored in Redis and moved only once the receiver has
// answered. So a slow or dead one holds up nothing else, and gets every record at least once.
package notify

import (
	"context"
	"log/slog"
	"strconv"
	"sync"
	"time"

	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/store"
)

// resendAfterLoss is how far back records are sent again when Redis has lost the receivers' places.
const resendAfterLoss = 24 * time.Hour

// Options say where alerts come from, and where they go.
type Options struct {
	Topic         string
	Alertmanagers []*Endpoint
	// Webhook may be nil.
	Webhook *Endpoint
	// Refresh is how often Alertmanager is told again of the alerts that are still firing.
	Refresh time.Duration
}

// Any reports whether there is a receiver.
func (o *Options) Any() bool { return len(o.Alertmanagers) > 0 || o.Webhook != nil }

// Notifier sends to each receiver that no other process does.
type Notifier struct{ senders []*sender }

// New must be called before this process's processor starts, so that a new receiver misses none of its alerts.
func New(ctx context.Context, client *kafka.Client, st *store.Store, o Options, log *slog.Logger) (*Notifier, error) {
	first, err := st.Partition(ctx, 0)
	if err != nil {
		return nil, err
	}
	since := time.Now().UTC().Truncate(time.Millisecond)
	if first.Homes == 0 {
		since = since.Add(-resendAfterLoss)
	}
	n := &Notifier{}
	add := func(name string, open func() receiver) {
		n.senders = append(n.senders, &sender{
			kafka: client, store: st, topic: o.Topic, name: name, open: open, since: since, lease: store.NewLease(), log: log.With("receiver", name),
		})
	}
	for i, endpoint := range o.Alertmanagers {
		name := "alertmanager"
		if i > 0 {
			name += "-" + strconv.Itoa(i+1)
		}
		add(name, func() receiver { return newAlertmanager(endpoint, st.Namespace(), o.Refresh) })
	}
	if o.Webhook != nil {
		add("webhook", func() receiver { return webhook{o.Webhook} })
	}
	return n, nil
}

// Run waits out every failure, until ctx ends.
func (n *Notifier) Run(ctx context.Context) {
	var running sync.WaitGroup
	for _, s := range n.senders {
		running.Go(func() { s.run(ctx) })
	}
	running.Wait()
}
