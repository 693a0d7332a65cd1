//go:build linux

package service_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/service"
	"github.com/nextwhen/nextwhen/internal/testbed"
	"github.com/nextwhen/nextwhen/model/families"
	"github.com/nextwhen/nextwhen/model/sim"
	"github.com/nextwhen/nextwhen/online"
	"github.com/nextwhen/nextwhen/store"
	"github.com/nextwhen/nextwhen/stream"
	"github.com/nextwhen/nextwhen/stream/kafka"
)

// bench is real Kafka and Redis, with a full history for each of 100,000 users.
type bench struct {
	*testing.B
	config        *config.Config
	broker, redis *testbed.Server
	client        *kafka.Client
	store         *store.Store
	types         []string
	random        *rand.Rand
	now           event.Time
}

const benchUsers = 100_000

func newBench(b *testing.B) *bench {
	s := &bench{B: b, config: settings(b), broker: testbed.Kafka(b), redis: testbed.Redis(b), random: rand.New(rand.NewPCG(1, 1))}
	s.config.Kafka.Brokers, s.config.Redis.URL = []string{s.broker.Address}, "redis://"+s.redis.Address
	var err error
	s.client, err = service.OpenKafka(b.Context(), s.config)
	check(b, err)
	s.store, err = service.OpenStore(b.Context(), s.config)
	check(b, err)
	check(b, s.config.Kafka.Layout.Prepare(b.Context(), s.client, s.config.Kafka.Partitions))
	s.types, s.now = sim.Job(sim.Planted(22, 1), sim.Options{Users: 5, Events: 2}).Lower.Types.Names(), event.FromTime(time.Now().Add(-time.Hour).Truncate(time.Second))

	homes := kafka.NewPartitioner(s.config.Kafka.Partitions)
	for home := range homes {
		claim, err := s.store.Claim(b.Context(), home)
		check(b, err)
		batch := store.Batch{State: claim.State, Types: s.types, Lifetime: s.config.History.Idle}
		for i := range benchUsers {
			if id := fmt.Sprint("user-", i); homes.Of([]byte(id)) == home {
				batch.Users = append(batch.Users, store.Write{Name: id, Value: s.fullUser()})
			}
		}
		check(b, claim.Apply(b.Context(), &batch))
	}
	return s
}

// fullUser has events that are up to an hour apart, to the millisecond.
func (s *bench) fullUser() []byte {
	var u store.User
	for i, at := 0, s.now-event.Time(100*time.Hour); i < 65; i++ {
		at += event.Time(s.random.Int64N(3600e3)) * 1e6
		u.Insert(event.Entry{Time: at, Type: event.Type(s.random.IntN(len(s.types)))}, s.config.History)
	}
	return u.Pack(nil)
}

func publish(b *testing.B, st *store.Store, family string) {
	job := sim.Job(sim.Planted(22, 1), sim.Options{Users: 40, Events: 100, Start: 1.6e18, Tick: time.Millisecond})
	snapshot, err := families.Fit(b.Context(), job, families.Options{Family: family})
	check(b, err)
	_, err = online.Import(b.Context(), st, snapshot, online.ImportLive)
	check(b, err)
}

func (s *bench) event() ingest.Event {
	return ingest.Event{Event: event.Event{User: fmt.Sprint("user-", s.random.IntN(benchUsers)), Type: s.types[s.random.IntN(len(s.types))], Time: s.now}}
}

// cpuSeconds returns the user and system time of a process.
func cpuSeconds(t testing.TB, pid int) float64 {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	check(t, err)
	fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')'):]))
	user, _ := strconv.ParseFloat(fields[12], 64)
	system, _ := strconv.ParseFloat(fields[13], 64)
	return (user + system) / 100
}

func (s *bench) redisNumber(pattern string, command ...string) float64 {
	reply := testbed.Output(s, exec.Command("redis-cli", append([]string{"-p", testbed.Port(s.redis.Address)}, command...)...))
	number, err := strconv.ParseFloat(regexp.MustCompile(pattern).FindStringSubmatch(reply)[1], 64)
	check(s, err)
	return number
}

// BenchmarkThroughput times a processor, from its start, on a backlog of keyed or unkeyed events.
func BenchmarkThroughput(b *testing.B) {
	const events = 500_000
	s := newBench(b)
	historyBytes := s.redisNumber(`used_memory:(\d+)`, "info", "memory") / benchUsers
	for _, name := range []string{"markov", "attention", "attention-unkeyed"} {
		b.Run(name, func(b *testing.B) {
			family, spread, _ := strings.Cut(name, "-")
			publish(b, s.store, family)
			var cpu [3]float64
			for b.Loop() {
				b.StopTimer()
				s.backlog(events, spread == "")
				pids := [3]int{os.Getpid(), s.redis.PID(), s.broker.PID()}
				for i, pid := range pids {
					cpu[i] -= cpuSeconds(b, pid)
				}
				b.StartTimer()
				running, stop, err := start(b, s.config)
				check(b, err)
				settle(b, running)
				stop()
				for i, pid := range pids {
					cpu[i] += cpuSeconds(b, pid)
				}
			}
			total := float64(b.N * events)
			b.ReportMetric(total/b.Elapsed().Seconds(), "events/s")
			b.ReportMetric(total/cpu[0], "events/cpu-s")
			b.ReportMetric(1e6*cpu[1]/total, "redis-µs/event")
			b.ReportMetric(1e6*cpu[2]/total, "kafka-µs/event")
			b.ReportMetric(historyBytes, "redis-B/history")
		})
	}
}

func (s *bench) backlog(events int, keyed bool) {
	messages := make([]kafka.Message, 0, 4000)
	for i := range events {
		s.now += 1e6
		e := s.event()
		message := kafka.Message{Partition: i / 100 % s.config.Kafka.Partitions, Value: fmt.Appendf(nil, `{"user":%q,"type":%q,"time":%s}`, e.User, e.Type, stream.AppendTime(nil, e.Time, false))}
		if keyed {
			message.Key = []byte(e.User)
		}
		if messages = append(messages, message); len(messages) == cap(messages) || i == events-1 {
			testbed.Eventually(s, "a write", func() bool {
				messages, _ = s.client.Produce(s.Context(), "events", messages)
				return len(messages) == 0
			})
			messages = make([]kafka.Message, 0, 4000)
		}
	}
}

// BenchmarkEmbedded times the sender, both embedded servers and the processor, all in one process.
func BenchmarkEmbedded(b *testing.B) {
	const users, each = 5000, 64
	s, _, err := start(b, settings(b))
	check(b, err)
	publish(b, s.Store, "attention")
	testbed.Eventually(b, "the swap", func() bool { return settle(b, s).Partitions[0].Model == 1 })
	cpu := cpuSeconds(b, os.Getpid())
	for b.Loop() {
		send(b, s, users, each)
		settle(b, s)
	}
	total := float64(b.N * users * each)
	b.ReportMetric(total/b.Elapsed().Seconds(), "events/s")
	b.ReportMetric(total/(cpuSeconds(b, os.Getpid())-cpu), "events/cpu-s")
}

// BenchmarkLatency times events from their making to the reading of their predictions, at 10,000 a second.
func BenchmarkLatency(b *testing.B) {
	const rate, warmUp, events = 10_000, 50_000, 150_000
	s := newBench(b)
	publish(b, s.store, "attention")
	running, _, err := start(b, s.config)
	check(b, err)
	settle(b, running)
	ctx, cancel := context.WithCancel(b.Context())
	defer cancel()
	delays := make(chan float64, events)
	go stream.Tail(ctx, s.client, "predictions", true, func(records []kafka.Record) error { //nolint:errcheck // it ends with the benchmark
		for _, record := range records {
			delays <- 1000 * time.Since(gjson.GetBytes(record.Value, "time").Time()).Seconds()
		}
		return nil
	})
	var all []float64
	for sender := stream.NewSender(s.client, "events"); b.Loop(); {
		for i, began := 0, time.Now(); i < events; i++ {
			due := began.Add(time.Duration(i) * time.Second / rate).Truncate(2 * time.Millisecond)
			if event.FromTime(due) > s.now {
				check(b, sender.Flush(ctx))
				check(b, sender.WaitUntil(ctx, due))
				s.now = event.FromTime(time.Now())
			}
			check(b, sender.Send(ctx, s.event()))
		}
		check(b, sender.Flush(ctx))
		for i := range events {
			if delay := <-delays; i >= warmUp {
				all = append(all, delay)
			}
		}
	}
	slices.Sort(all)
	b.ReportMetric(all[len(all)/2], "p50-ms")
	b.ReportMetric(all[len(all)*99/100], "p99-ms")
}
