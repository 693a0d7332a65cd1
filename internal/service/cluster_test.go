//go:build unix

package service_test

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/nextwhen/nextwhen/internal/testbed"
)

// traffic is a steady producer of events, and a consumer of their predictions.
type traffic struct {
	client *kgo.Client
	// sent counts the events that were begun. They have the times 1, 2 and so on.
	sent atomic.Int64
	// answered is the time up to which every event has had its prediction.
	answered atomic.Int64
}

// startTraffic produces until stop is called. Its keys are not users, so most events are forwarded.
func startTraffic(t *testing.T, brokers []string) (_ *traffic, stop func()) {
	client, err := kgo.NewClient(kgo.SeedBrokers(brokers...), kgo.DefaultProduceTopic("events"), kgo.ConsumeTopics("predictions"), kgo.MetadataMinAge(250*time.Millisecond))
	check(t, err)
	tr := &traffic{client: client}
	var producer, consumer sync.WaitGroup
	t.Cleanup(func() {
		client.Close()
		consumer.Wait()
	})
	producing, cancel := context.WithCancel(t.Context())
	producer.Go(func() {
		for beat := time.Tick(250 * time.Millisecond); producing.Err() == nil; <-beat {
			for range 25 {
				n := tr.sent.Add(1)
				client.Produce(t.Context(), kgo.KeyStringRecord(fmt.Sprint(n), fmt.Sprintf(`{"user":"u%d","type":"a","time":%d}`, n%100, n)), nil)
			}
		}
	})
	consumer.Go(func() {
		for seen := map[int64]bool{}; t.Context().Err() == nil; {
			for record := range client.PollFetches(t.Context()).RecordsAll() {
				var prediction struct{ Time int64 }
				if err := json.Unmarshal(record.Value, &prediction); err != nil {
					t.Error(err)
				}
				for seen[prediction.Time] = true; seen[tr.answered.Load()+1]; {
					tr.answered.Add(1)
				}
			}
		}
	})
	return tr, func() {
		cancel()
		producer.Wait()
	}
}

// flows waits until all events so far, and some more, have had their predictions.
func (tr *traffic) flows(t *testing.T, when string) {
	t.Helper()
	goal := tr.sent.Load() + 100
	testbed.Eventually(t, "every prediction "+when, func() bool { return tr.answered.Load() >= goal })
}

// electPreferred asks for each partition's first replica to lead, and reports whether all do.
func (tr *traffic) electPreferred(ctx context.Context) bool {
	_, _ = kmsg.NewPtrElectLeadersRequest().RequestWith(ctx, tr.client) // it is refused until that replica has caught up
	cluster, err := kmsg.NewPtrMetadataRequest().RequestWith(ctx, tr.client)
	return err == nil && !slices.ContainsFunc(cluster.Topics, func(topic kmsg.MetadataResponseTopic) bool {
		return slices.ContainsFunc(topic.Partitions, func(p kmsg.MetadataResponseTopicPartition) bool { return p.Leader != p.Replicas[0] })
	})
}

func TestRealClusterLosesNothingAsLeadersMove(t *testing.T) {
	brokers, c := testbed.KafkaCluster(t, 3, "broker.heartbeat.interval.ms=500", "broker.session.timeout.ms=4000"), settings(t)
	for _, broker := range brokers {
		c.Kafka.Brokers = append(c.Kafka.Brokers, broker.Address)
	}
	c.Kafka.Partitions, c.Redis.URL = 12, "redis://"+testbed.Redis(t).Address
	brokers[0].Pause()
	s, _, err := start(t, c)
	check(t, err)
	tr, stop := startTraffic(t, c.Kafka.Brokers[1:])
	tr.flows(t, "after a start while the first broker hangs")
	brokers[0].Resume()
	testbed.Eventually(t, "the first broker to lead", func() bool { return tr.electPreferred(t.Context()) })
	tr.flows(t, "from three brokers")

	brokers[0].Kill()
	tr.flows(t, "from two brokers")
	brokers[0].Restart()
	testbed.Eventually(t, "leaders to move back", func() bool { return tr.electPreferred(t.Context()) })
	tr.flows(t, "after leaders moved back")

	stop()
	testbed.Eventually(t, "the last prediction", func() bool { return tr.answered.Load() == tr.sent.Load() })
	if counts := settle(t, s).Counts; counts.Predicted != tr.sent.Load() || counts.Forwarded == 0 {
		t.Errorf("%d events were sent, and the counts are %+v", tr.sent.Load(), counts)
	}
}
