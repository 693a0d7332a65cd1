package stream_test

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/internal/storetest"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/store"
	"github.com/nextwhen/nextwhen/stream"
)

const homes = 3

// rig is a deployment on a fake broker and a fake Redis.
type rig struct {
	*testing.T
	broker  *kfake.Cluster
	redis   *miniredis.Miniredis
	client  *kafka.Client
	store   *store.Store
	layout  stream.Layout
	options stream.Options
}

func newRig(t *testing.T, moreInputs ...string) *rig {
	t.Parallel()
	r := &rig{
		T: t, redis: miniredis.RunT(t),
		layout:  stream.Layout{Events: append([]string{"events"}, moreInputs...), Predictions: "predictions", Rejects: "rejects", Internal: "internal", Group: "group"},
		options: stream.Options{Name: "test", Limits: event.DefaultLimits(), Query: model.DefaultQuery(), SessionTimeout: 10 * time.Second, CacheBytes: 1 << 20},
	}
	r.store = storetest.Open(t, store.Options{URL: "redis://" + r.redis.Addr(), Namespace: "nextwhen"})
	r.broker = must(kfake.NewCluster(kfake.NumBrokers(2)))
	t.Cleanup(r.broker.Close)
	r.connect()
	return r
}

// connect makes the layout's topics, and a client for them.
func (r *rig) connect() {
	r.client = must(kafka.Open(r.Context(), kafka.Options{Brokers: r.broker.ListenAddrs(), Topics: r.layout.Topics()}))
	r.Cleanup(r.client.Close)
	r.check(r.layout.Prepare(r.Context(), r.client, homes))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (r *rig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *rig) eventually(what string, met func() bool) {
	r.Helper()
	for deadline := time.Now().Add(time.Minute); !met(); time.Sleep(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			r.Fatalf("gave up waiting for %s", what)
		}
	}
}

type running struct {
	*stream.Processor
	stop func()
}

// start runs a processor, and waits until it is ready.
func (r *rig) start() running {
	r.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	p := must(stream.NewProcessor(ctx, r.client, r.store, r.layout, r.options, slog.New(slog.NewTextHandler(r.Output(), nil))))
	done := make(chan error, 1)
	go func() { done <- p.Run(ctx) }()
	stop := sync.OnceFunc(func() {
		cancel()
		r.check(<-done)
	})
	r.Cleanup(stop)
	r.eventually("readiness", func() bool { return len(p.Problems()) == 0 })
	return running{p, stop}
}

func (r *rig) operator() *stream.Operator {
	return must(stream.NewOperator(r.Context(), r.client, r.store, r.layout))
}

// record is an event at some seconds into 2020.
func record(user, kind string, second int) string {
	return fmt.Sprintf(`{"user":%q,"type":%q,"time":%d}`, user, kind, 1577836800+second)
}

func homeOf(user string) int { return kafka.NewPartitioner(homes).Of([]byte(user)) }

func (r *rig) produce(topic string, messages ...kafka.Message) {
	r.Helper()
	r.eventually("a write to "+topic, func() bool {
		messages, _ = r.client.Produce(r.Context(), topic, messages)
		return len(messages) == 0
	})
}

// send writes records without keys to one partition of the input.
func (r *rig) send(partition int, values ...string) {
	r.Helper()
	var messages []kafka.Message
	for _, value := range values {
		messages = append(messages, kafka.Message{Partition: partition, Value: []byte(value)})
	}
	r.produce("events", messages...)
}

func (r *rig) status() stream.Status {
	return must(stream.ReadStatus(r.Context(), r.client, r.store, r.layout))
}

// settle waits until every record is applied.
func (r *rig) settle() (status stream.Status) {
	r.Helper()
	r.eventually("the lag to end", func() bool {
		status = r.status()
		return len(status.Partitions) > 0 && status.Lag != nil && *status.Lag == 0
	})
	return status
}

// read returns the records that a topic holds now.
func (r *rig) read(topic string) (records []kafka.Record) {
	for log, span := range must(r.client.Spans(r.Context(), must(r.client.Logs(r.Context(), topic))...)) {
		for next := span.Start; next < span.End; {
			var page kafka.Page
			r.check(r.client.Fetch(r.Context(), log, next, 1<<20, 0, &page))
			records, next = append(records, page.Records...), page.Next
		}
	}
	return records
}

type prediction struct {
	ID, User, Type string
	Late           bool
	Model, History int
}

func decodeAll[T any](records []kafka.Record) []T {
	all := make([]T, len(records))
	for i, record := range records {
		if err := json.Unmarshal(record.Value, &all[i]); err != nil {
			panic(err)
		}
	}
	return all
}

func (r *rig) predictions() []prediction { return decodeAll[prediction](r.read("predictions")) }

func (r *rig) find(id string) stream.Found { return must(stream.FindUser(r.Context(), r.store, id)) }

// history returns the types in a user's history, with spaces between.
func (r *rig) history(id string) string {
	u := r.find(id)
	var names []string
	for _, e := range u.Entries {
		names = append(names, u.Types.Name(e.Type))
	}
	return strings.Join(names, " ")
}

func (r *rig) wantHistory(id, want string) {
	r.Helper()
	if got := r.history(id); got != want {
		r.Errorf("the history of %s is %q, want %q", id, got, want)
	}
}

func (r *rig) wantPredictions(want int) {
	r.Helper()
	all, ids := r.predictions(), map[string]bool{}
	for _, p := range all {
		ids[p.ID] = true
	}
	if len(all) != want || len(ids) != want {
		r.Errorf("%d predictions under %d ids, want %d", len(all), len(ids), want)
	}
}

// rebuild stops a processor, empties Redis of all but the model, and waits for another to bring it back.
func (r *rig) rebuild(p running) running {
	r.Helper()
	p.stop()
	live := must(r.store.SyncModel(r.Context(), nil))
	r.redis.FlushAll()
	must(r.store.SyncModel(r.Context(), live))
	p = r.start()
	r.settle()
	return p
}

func mentions(list []string, text string) bool {
	return slices.ContainsFunc(list, func(s string) bool { return strings.Contains(s, text) })
}
