package notify_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"sync"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/internal/notify"
	"github.com/nextwhen/nextwhen/internal/storetest"
	"github.com/nextwhen/nextwhen/internal/testbed"
	"github.com/nextwhen/nextwhen/store"
	"github.com/nextwhen/nextwhen/stream"
)

// rig is a topic of alerts on a fake broker, and a fake Redis.
type rig struct {
	*testing.T
	redis  *miniredis.Miniredis
	client *kafka.Client
	store  *store.Store
	layout stream.Layout
	log    *os.File
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newRig(t *testing.T) *rig {
	t.Parallel()
	r := &rig{T: t, redis: miniredis.RunT(t), log: must(os.Create(filepath.Join(t.TempDir(), "log")))}
	t.Cleanup(func() { _ = r.log.Close() })
	r.layout = stream.Layout{Events: []string{"events"}, Predictions: "predictions", Rejects: "rejects", Internal: "internal", Alerts: "alerts", Group: "group"}
	r.store = storetest.Open(t, store.Options{URL: "redis://" + r.redis.Addr(), Namespace: "nextwhen"})
	broker := must(kfake.NewCluster(kfake.NumBrokers(1)))
	t.Cleanup(broker.Close)
	r.client = must(kafka.Open(t.Context(), kafka.Options{Brokers: broker.ListenAddrs(), Topics: r.layout.Topics()}))
	t.Cleanup(r.client.Close)
	if err := r.layout.Prepare(t.Context(), r.client, 2); err != nil {
		t.Fatal(err)
	}
	return r
}

func endpoint(url string) *notify.Endpoint { return must(notify.NewEndpoint(url, "", nil)) }

func (r *rig) start(o notify.Options) (stop func()) {
	o.Topic, o.Refresh = "alerts", 300*time.Millisecond
	ctx, cancel := context.WithCancel(context.Background())
	notifier := must(notify.New(ctx, r.client, r.store, o, slog.New(slog.NewTextHandler(r.log, nil))))
	var running sync.WaitGroup
	running.Go(func() { notifier.Run(ctx) })
	stop = func() {
		cancel()
		running.Wait()
	}
	r.Cleanup(stop)
	return stop
}

func (r *rig) write(records ...string) {
	var messages []kafka.Message
	for _, record := range records {
		messages = append(messages, kafka.Message{Value: []byte(record)})
	}
	testbed.Eventually(r, "a write", func() bool {
		messages, _ = r.client.Produce(r.Context(), "alerts", messages)
		return len(messages) == 0
	})
}

// await returns the status once that of a receiver meets a condition.
func (r *rig) await(name string, met func(stream.ReceiverStatus) bool) (status stream.Status) {
	r.Helper()
	testbed.Eventually(r, "the status of the "+name, func() bool {
		status = must(stream.ReadStatus(r.Context(), nil, r.store, r.layout))
		for _, receiver := range status.Receivers {
			if receiver.Name == name {
				return met(receiver)
			}
		}
		return false
	})
	return status
}

func sent(n int64) func(stream.ReceiverStatus) bool {
	return func(s stream.ReceiverStatus) bool { return s.Sent >= n && s.Waiting == 0 && s.Failure == "" }
}

func overdue(id int, user, incident string) string {
	return fmt.Sprintf(`{"id":"%d/overdue","kind":"overdue","incident":%q,"user":%q,"overdue":{"quantile":0.99,"wait":60,"silence":70}}`, id, incident, user)
}

func resolved(id int, user, incident string) string {
	return fmt.Sprintf(`{"id":"%d/overdue/resolved","kind":"resolved","incident":%q,"user":%q,"resolved":{"id":"%[1]d/overdue","kind":"overdue","seconds":90}}`, id, incident, user)
}
