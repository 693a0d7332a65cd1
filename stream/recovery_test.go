package stream_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/stream"
)

func (r *rig) addPartitions(topic string, total int) {
	admin := must(kgo.NewClient(kgo.SeedBrokers(r.broker.ListenAddrs()...)))
	defer admin.Close()
	request := kmsg.NewPtrCreatePartitionsRequest()
	request.Topics = []kmsg.CreatePartitionsRequestTopic{{Topic: topic, Count: int32(total)}}
	r.check(kerr.ErrorForCode(must(request.RequestWith(r.Context(), admin)).Topics[0].ErrorCode))
}

// spread sends one event of u to each partition, so that some are forwarded.
func (r *rig) spread(name string, second int) {
	for partition := range homes {
		r.send(partition, record("u", fmt.Sprint(name, partition), second+partition))
	}
}

func TestAnEmptiedRedisIsRebuiltWithoutPredictingAgain(t *testing.T) {
	r := newRig(t)
	p := r.start()
	r.spread("a", 0)
	r.send(0, "bad")
	before := r.settle().Counts
	r.rebuild(p)
	r.wantHistory("u", "a0 a1 a2")
	r.wantPredictions(3)
	after := r.status().Counts
	after.Late = before.Late // partitions have no order among them
	if fmt.Sprint(after) != fmt.Sprint(before) || len(r.read("rejects")) != 1 {
		t.Errorf("the counts were %+v, and are %+v", before, after)
	}

	r.redis.FlushAll() // under an idle owner, which must notice by itself
	r.settle()
	r.wantHistory("u", "a0 a1 a2")
}

func TestForwardsThatAreSentAgainCountOnce(t *testing.T) {
	r := newRig(t)
	r.start()
	// The broker keeps each write, but says that it timed out.
	r.broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: "internal", Err: kerr.RequestTimedOut, Count: 3})
	r.spread("a", 0)
	r.settle()
	r.wantHistory("u", "a0 a1 a2")
	r.wantPredictions(3)
	if sent := len(r.read("internal")); sent != 5 {
		t.Errorf("the internal topic has %d records, so the fault did not strike", sent)
	}
}

func TestProcessorsShareAndHandOverHomes(t *testing.T) {
	r := newRig(t)
	first := r.start()
	r.spread("a", 0)
	r.options.Name = "second"
	r.start()
	r.spread("b", 10)
	owners := map[string]bool{}
	for _, p := range r.settle().Partitions {
		owners[p.Processor] = true
	}
	first.stop()
	r.spread("c", 20)
	r.settle()
	r.wantHistory("u", "a0 a1 a2 b0 b1 b2 c0 c1 c2")
	r.wantPredictions(9)
	if len(owners) != 2 {
		t.Errorf("the owners were %v", owners)
	}
}

func TestATopicMadeAgainStartsANewEpoch(t *testing.T) {
	for name, size := range map[string]int{"shorter": 1, "longer": 5} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			p, partition := r.start(), (homeOf("u")+1)%homes
			r.send(partition, record("u", "old", 0), record("u", "old", 1), record("u", "old", 2))
			r.settle()
			p.stop()
			r.check(r.broker.DeleteTopic("events"))
			r.check(r.broker.CreateTopic("events", homes, nil))
			r.send(partition, slices.Repeat([]string{record("u", "new", 9)}, size)...)
			p = r.start()
			want := "old old old" + strings.Repeat(" new", size)
			r.eventually("the new events", func() bool { return r.history("u") == want })
			r.wantPredictions(3 + size)
			if id := r.predictions()[3].ID; id != fmt.Sprintf("events/%d/0@1", partition) {
				t.Errorf("the first new id is %s", id)
			}

			// Only Kafka now knows the epoch. Without it, the next forward would look like an old one.
			r.rebuild(p)
			r.send(partition, record("u", "last", 10))
			r.settle()
			r.wantHistory("u", want+" last")
		})
	}
}

// rewrite makes the input anew, with records whose timestamps follow from their values. Those
// past the survivors come from a new leader, as after an election that lost the end of the log.
func (r *rig) rewrite(partition, survivors int, values ...string) {
	r.check(r.broker.DeleteTopic("events"))
	r.check(r.broker.CreateTopic("events", homes, nil))
	producer := must(kgo.NewClient(kgo.SeedBrokers(r.broker.ListenAddrs()...), kgo.RecordPartitioner(kgo.ManualPartitioner())))
	defer producer.Close()
	for i := 0; i <= len(values); i++ {
		if i == survivors {
			r.check(r.broker.MoveTopicPartition("events", int32(partition), r.broker.LeaderFor("events", int32(partition))))
		}
		if i < len(values) {
			written := &kgo.Record{Topic: "events", Partition: int32(partition), Value: []byte(record("u", values[i], int(values[i][0]))), Timestamp: time.Unix(1.6e9, 0)}
			r.check(producer.ProduceSync(r.Context(), written).FirstErr())
		}
	}
}

func TestALogThatLosesItsEndDoublesNothing(t *testing.T) {
	for name, since := range map[string][]string{"shorter": nil, "regrown": {"v", "w", "x", "y"}} {
		for _, redis := range []string{"current", "behind"} {
			t.Run(name+"/"+redis, func(t *testing.T) {
				r, partition, want := newRig(t), (homeOf("u")+1)%homes, []string{"a", "b", "c", "d", "e"}
				r.rewrite(partition, -1, want[:1]...)
				p := r.start()
				r.settle()
				p.stop()
				meta := fmt.Sprintf("nextwhen:{%d}:meta", partition)
				early := must(r.redis.Get(meta))
				r.rewrite(partition, -1, want...)
				p = r.start()
				r.settle()
				p.stop()
				if redis == "behind" {
					r.check(r.redis.Set(meta, early))
				}
				r.rewrite(partition, 3, slices.Concat(want[:3], since)...)
				r.start()
				r.eventually("a new epoch", func() bool {
					return must(r.store.Partition(t.Context(), partition)).Cursors[fmt.Sprint("events/", partition)].Epoch == 1
				})
				r.send(partition, record("u", "z", 'z'))
				r.settle()
				want = slices.Concat(want, since, []string{"z"})
				r.wantHistory("u", strings.Join(want, " "))
				r.wantPredictions(len(want))
			})
		}
	}
}

func TestASenderWritesOnceThroughAmbiguousFailures(t *testing.T) {
	r := newRig(t)
	sender := stream.NewSender(r.client, "events")
	for round := range 3 {
		// The broker keeps each write, but says that it timed out.
		fault := r.broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: "events", Err: kerr.RequestTimedOut, Count: 4})
		for i := range 10 {
			r.check(sender.Send(t.Context(), ingest.Event{Event: event.Event{User: fmt.Sprint("u", i), Type: "a", Time: event.Time(round)}}))
		}
		r.check(sender.Flush(t.Context()))
		if written := len(r.read("events")); written != 10*(round+1) || fault.Hits() != 4 {
			t.Fatalf("after round %d and %d failures the topic has %d records", round, fault.Hits(), written)
		}
	}
}

func TestATopicDeletedUnderAProcessorIsAwaited(t *testing.T) {
	r := newRig(t)
	p := r.start()
	r.send(0, record("u", "old", 0))
	r.settle()
	r.check(r.broker.DeleteTopic("events"))
	r.eventually("the problem", func() bool { return mentions(p.Problems(), "topic events does not exist") })
	r.check(r.broker.CreateTopic("events", homes, nil))
	r.send(0, record("u", "new", 1), record("u", "new", 2))
	r.eventually("recovery", func() bool { return r.history("u") == "old new new" && len(p.Problems()) == 0 })
}

func TestExpiredRecordsAreReported(t *testing.T) {
	r := newRig(t)
	p := r.start()
	r.send(0, record("u", "a", 0))
	r.settle()
	p.stop()
	r.send(0, record("u", "lost", 1), record("u", "lost", 2), record("u", "b", 3))
	r.check(r.broker.DeleteRecords("events", 0, 3))
	r.start()
	if status := r.settle(); status.Counts.Expired != 2 || !mentions(status.Warnings, "deleted 2 records") {
		t.Errorf("the status is %+v", status)
	}
	r.wantHistory("u", "a b")
}

func TestOutagesAreWaitedOut(t *testing.T) {
	r := newRig(t)
	p := r.start()
	endure := func(name, symptom string, end func()) {
		r.spread(name, 10*int(name[0]))
		r.eventually(symptom, func() bool { return mentions(p.Problems(), symptom) })
		end()
		r.eventually("recovery", func() bool { return len(p.Problems()) == 0 })
		r.settle()
	}
	r.redis.SetError("OOM command not allowed when used memory > 'maxmemory'.")
	endure("a", "Redis is full", func() { r.redis.SetError("") })
	denial := r.broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: "predictions", Err: kerr.TopicAuthorizationFailed, Count: -1})
	endure("b", "ask for Write on topic predictions", denial.Remove)
	r.wantHistory("u", "a0 a1 a2 b0 b1 b2")
	r.wantPredictions(6)
}

func TestARegistryOutageRejectsNothing(t *testing.T) {
	r := newRig(t)
	var up atomic.Bool
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		if !up.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		fmt.Fprint(w, `{"schema":"{\"type\":\"record\",\"name\":\"e\",\"fields\":[{\"name\":\"user\",\"type\":\"string\"},{\"name\":\"type\",\"type\":\"string\"}]}"}`)
	}))
	defer registry.Close()
	r.options.Input.Registry.URL = registry.URL
	p := r.start()
	r.send(0, "\x00\x00\x00\x00\x07\x02u\x02a") // Avro, under schema 7
	r.eventually("the problem", func() bool { return mentions(p.Problems(), "registry") })
	up.Store(true)
	if counts := r.settle().Counts; counts.Rejected != 0 || counts.Predicted != 1 {
		t.Errorf("the counts are %+v", counts)
	}
}

func TestTheNumberOfHomesMustNotChange(t *testing.T) {
	r := newRig(t)
	p := r.start()
	r.send(0, record("u", "a", 0))
	r.settle()
	p.stop()
	r.addPartitions("internal", homes+1)
	for _, known := range []string{"to Redis", "to Kafka alone"} {
		if _, err := stream.NewProcessor(t.Context(), r.client, r.store, r.layout, r.options, nil); err == nil || !strings.Contains(err.Error(), "must never change") {
			t.Errorf("with the number known %s: %v", known, err)
		}
		r.redis.FlushAll()
	}
}
