//go:build unix

package service_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/doctor"
	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/internal/service"
	"github.com/nextwhen/nextwhen/internal/testbed"
	"github.com/nextwhen/nextwhen/stream"
)

// sessionLifetime is the broker's connections.max.reauth.ms.
const sessionLifetime = time.Second

// TestRealManagedKafka runs on one broker that is set up as a provider would. Each case has its own user, topics and group.
func TestRealManagedKafka(t *testing.T) {
	cases := []struct {
		name string
		run  func(*testing.T, *managedKafka)
	}{
		{"write quota", testWriteQuota}, {"read quota", testReadQuota}, {"OAuth", testOAuthBearer}, {"sessions expire", testSessionsExpire},
		{"LogAppendTime", testLogAppendTime}, {"a listed broker hangs", testListedBrokerHangs}, {"restart", testRestartAfterKill},
		{"small max.message.bytes", testSmallMessageLimit}, {"compressed backlog", testCompressedBacklog},
	}
	cluster := startManagedKafka(t, "writer", "reader", "app")
	for _, c := range cases {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			c.run(t, cluster)
		})
	}
}

// managedKafka asks for a sign-in at address. At open it does not, and has no quotas.
type managedKafka struct{ address, open string }

func startManagedKafka(t *testing.T, users ...string) *managedKafka {
	k, controller := &managedKafka{address: testbed.FreeAddress(t), open: testbed.FreeAddress(t)}, testbed.FreeAddress(t)
	listeners := fmt.Sprintf("PLAINTEXT://%s,SASL_PLAINTEXT://%s", k.open, k.address)
	const jaas, security = "listener.name.sasl_plaintext.%s.sasl.jaas.config=org.apache.kafka.common.security.%[1]s.%s required %s;", "SASL_PLAINTEXT"
	testbed.Kafka(t, "listeners="+listeners+",CONTROLLER://"+controller, "advertised.listeners="+listeners, "controller.quorum.voters=1@"+controller,
		"listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,"+security+":"+security, "sasl.enabled.mechanisms=OAUTHBEARER,PLAIN",
		fmt.Sprintf(jaas, "oauthbearer", "OAuthBearerLoginModule", `unsecuredLoginStringClaim_sub="broker"`),
		fmt.Sprintf(jaas, "plain", "PlainLoginModule", "user_"+strings.Join(users, `="s3cret" user_`)+`="s3cret"`),
		fmt.Sprint("connections.max.reauth.ms=", sessionLifetime.Milliseconds()))
	return k
}

// settings are those of a deployment with one home, whose topics and group start with name.
func (k *managedKafka) settings(t *testing.T, name string) *config.Config {
	c := settings(t)
	c.Kafka.Brokers, c.Kafka.SASL, c.Kafka.Partitions = []string{k.address}, kafka.SASL{Mechanism: "plain", Username: "app", Password: "s3cret"}, 1
	l := &c.Kafka.Layout
	l.Group, l.Events, l.Internal, l.Predictions, l.Rejects = name, []string{name + ".events"}, name+".internal", name+".predictions", name+".rejected"
	return c
}

func (k *managedKafka) client(t *testing.T, options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(k.open), kgo.MetadataMinAge(100*time.Millisecond))...)
	check(t, err)
	t.Cleanup(client.Close)
	return client
}

func (k *managedKafka) create(t *testing.T, topic string, partitions int, settings map[string]string) {
	client, err := kafka.Open(t.Context(), kafka.Options{Brokers: []string{k.open}, Topics: []string{topic}})
	check(t, err)
	defer client.Close()
	check(t, client.Create(t.Context(), topic, partitions, settings))
}

func (k *managedKafka) setQuota(t *testing.T, user, key string, bytesPerSecond float64) {
	response, err := (&kmsg.AlterClientQuotasRequest{Entries: []kmsg.AlterClientQuotasRequestEntry{{
		Entity: []kmsg.AlterClientQuotasRequestEntryEntity{{Type: "user", Name: &user}},
		Ops:    []kmsg.AlterClientQuotasRequestEntryOp{{Key: key, Value: bytesPerSecond}},
	}}}).RequestWith(t.Context(), k.client(t))
	check(t, err)
	check(t, kerr.ErrorForCode(response.Entries[0].ErrorCode))
}

// produce writes n records to a deployment's input, uncompressed and in small batches unless the options say otherwise.
func (k *managedKafka) produce(t *testing.T, c *config.Config, n int, value func(int) string, options ...kgo.Opt) {
	records := make([]*kgo.Record, n)
	for i := range records {
		records[i] = &kgo.Record{Topic: c.Kafka.Layout.Events[0], Value: []byte(value(i)), Timestamp: time.Now().Add(-time.Hour)}
	}
	options = append([]kgo.Opt{kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.ProducerBatchMaxBytes(16 << 10)}, options...)
	check(t, k.client(t, options...).ProduceSync(t.Context(), records...).FirstErr())
}

// consume returns the first n values of a topic.
func (k *managedKafka) consume(t *testing.T, topic string, n int) (values []string) {
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Minute)
	defer cancel()
	for client := k.client(t, kgo.ConsumeTopics(topic)); len(values) < n; check(t, ctx.Err()) {
		for record := range client.PollFetches(ctx).RecordsAll() {
			values = append(values, string(record.Value))
		}
	}
	return values
}

func startReady(t *testing.T, c *config.Config, logs ...io.Writer) *service.Service {
	s, _, err := start(t, c, logs...)
	check(t, err)
	testbed.Eventually(t, "readiness", func() bool { return len(s.Problems(t.Context())) == 0 })
	return s
}

// wantPredictions checks that a service stays ready until it has predicted n events, and wrote as many predictions.
func wantPredictions(t *testing.T, s *service.Service, n int64) {
	t.Helper()
	testbed.Eventually(t, "every prediction", func() bool {
		if problems := s.Problems(t.Context()); len(problems) > 0 {
			t.Fatalf("it is not ready: %q", problems)
		}
		states, err := s.Store.Partitions(t.Context())
		check(t, err)
		var predicted int64
		for _, state := range states {
			predicted += state.Counts.Predicted
		}
		return predicted >= n
	})
	logs, err := s.Kafka.Logs(t.Context(), s.Config.Kafka.Layout.Predictions)
	check(t, err)
	spans, err := s.Kafka.Spans(t.Context(), logs...)
	check(t, err)
	var written int64
	for _, span := range spans {
		written += span.End
	}
	if written != n {
		t.Errorf("%d events have %d predictions", n, written)
	}
}

func longUser(i int) string { return fmt.Sprintf(`{"user":"%01000d","type":"a"}`, i) }

func testWriteQuota(t *testing.T, cluster *managedKafka) {
	c := cluster.settings(t, "write")
	c.Kafka.SASL.Username = "writer"
	cluster.setQuota(t, "writer", "producer_byte_rate", 10_000)
	s := startReady(t, c)
	// These predictions take 28 s of the quota, of which 10 are free. The next must wait for longer than a request's timeout.
	cluster.produce(t, c, 128, longUser, kgo.ProducerBatchMaxBytes(1<<20))
	wantPredictions(t, s, 128)
	cluster.produce(t, c, 1, longUser)
	wantPredictions(t, s, 129)
	if !s.Kafka.Throttled() {
		t.Error("the quota was not reached")
	}
}

func testReadQuota(t *testing.T, cluster *managedKafka) {
	c := cluster.settings(t, "read")
	c.Kafka.SASL.Username = "reader"
	cluster.setQuota(t, "reader", "consumer_byte_rate", 30_000)
	s := startReady(t, c)
	cluster.produce(t, c, 350, longUser)
	wantPredictions(t, s, 350)
	if !s.Kafka.Throttled() {
		t.Error("the quota was not reached")
	}
	var report doctor.Report
	report.Servers(t.Context(), &s.Config, 1000)
	if text := fmt.Sprint(report.Checks); report.Failed() || !strings.Contains(text, "a quota slows") {
		t.Errorf("doctor found %s", text)
	}
}

func testSessionsExpire(t *testing.T, cluster *managedKafka) {
	c := cluster.settings(t, "sessions")
	log, err := os.Create(filepath.Join(t.TempDir(), "log"))
	check(t, err)
	t.Cleanup(func() { log.Close() })
	s := startReady(t, c, log)
	before, err := os.ReadFile(log.Name())
	check(t, err)
	for sent, began := int64(1), time.Now(); time.Since(began) < 4*sessionLifetime; sent++ {
		send(t, s, 1, 1)
		wantPredictions(t, s, sent)
	}
	after, err := os.ReadFile(log.Name())
	check(t, err)
	if since := string(after[len(before):]); strings.Contains(since, "WARN") || strings.Contains(since, "joined the group") {
		t.Errorf("it logged:\n%s", since)
	}
}

func testLogAppendTime(t *testing.T, cluster *managedKafka) {
	c := cluster.settings(t, "append")
	cluster.create(t, c.Kafka.Layout.Events[0], 1, map[string]string{"message.timestamp.type": "LogAppendTime"})
	startReady(t, c)
	sent := time.Now().Truncate(time.Millisecond)
	for _, codec := range []kgo.CompressionCodec{kgo.NoCompression(), kgo.ZstdCompression()} {
		cluster.produce(t, c, 2, longUser, kgo.ProducerBatchCompression(codec))
	}
	for _, value := range cluster.consume(t, c.Kafka.Layout.Predictions, 4) {
		var prediction struct{ Time time.Time }
		if check(t, json.Unmarshal([]byte(value), &prediction)); prediction.Time.Before(sent) || prediction.Time.After(time.Now()) {
			t.Errorf("an event that was appended after %s has the time %s", sent, prediction.Time)
		}
	}
}

func testListedBrokerHangs(t *testing.T, cluster *managedKafka) {
	hung, err := net.Listen("tcp", "127.0.0.1:0") // the system takes its connections, and nobody reads them
	check(t, err)
	defer hung.Close()
	c := cluster.settings(t, "hangs")
	c.Kafka.Brokers = []string{hung.Addr().String(), cluster.address}
	wantWorking(t, c)
	c.Kafka.SASL.Password = "wrong"
	wantRefusal(t, *c, "Invalid username or password")
}

func testRestartAfterKill(t *testing.T, cluster *managedKafka) {
	// The old membership would outlast the test's patience.
	process := testbed.NewNextwhen(t, "NEXTWHEN_KAFKA_BROKERS="+cluster.open, "NEXTWHEN_REDIS_URL=redis://"+testbed.Redis(t).Address, "NEXTWHEN_KAFKA_SESSION_TIMEOUT=20m").
		Start("serve", "--role", "predict", "--listen", testbed.FreeAddress(t))
	process.Await("joined the group")
	process.Kill()
	process.Restart()
	testbed.Eventually(t, "it to have its homes again", func() bool { return strings.Count(process.Output(), `partitions="[0 1 2 3]"`) == 2 })
}

func (k *managedKafka) rejects(t *testing.T, topic string, n int) map[string]stream.Reject {
	byID := map[string]stream.Reject{}
	for _, value := range k.consume(t, topic, n) {
		var reject stream.Reject
		check(t, json.Unmarshal([]byte(value), &reject))
		byID[reject.ID] = reject
	}
	return byID
}

func testSmallMessageLimit(t *testing.T, cluster *managedKafka) {
	c := cluster.settings(t, "small")
	layout := c.Kafka.Layout
	cluster.create(t, layout.Events[0], 1, nil)
	for _, topic := range []string{layout.Internal, layout.Predictions, layout.Rejects} {
		cluster.create(t, topic, 2, map[string]string{"max.message.bytes": "1500"})
	}
	s := startReady(t, c)
	// A record that is no event, one whose prediction is too large, and one that is too large to forward.
	odd := []string{strings.Repeat("é", 110_000), longUser(0), fmt.Sprintf(`{"user":"u","anonymous_id":"%01000d","type":"%01000d"}`, 1, 2)}
	const usual = 2000 // half of them are forwarded
	cluster.produce(t, c, len(odd)+usual, func(i int) string {
		if i < len(odd) {
			return odd[i]
		}
		return fmt.Sprintf(`{"user":"u%d","type":"a"}`, i)
	}, kgo.ProducerBatchMaxBytes(1<<20))
	settle(t, s)
	if written := len(cluster.consume(t, layout.Predictions, usual)); written != usual {
		t.Errorf("%d events have %d predictions", usual, written)
	}
	rejects := cluster.rejects(t, layout.Rejects, len(odd))
	if r := rejects["small.events/0/0"]; !r.Truncated || len(r.Value) < 500 || !strings.HasPrefix(odd[0], r.Value) || !strings.Contains(r.Reason, "JSON") ||
		!strings.Contains(rejects["small.events/0/1"].Reason, "to small.predictions: raise") || !strings.Contains(rejects["small.events/0/2"].Reason, "to small.internal: raise") {
		t.Errorf("the rejects are %+v", rejects)
	}

	operator, err := stream.NewOperator(t.Context(), s.Kafka, s.Store, layout)
	check(t, err)
	backfill, err := operator.Backfill(t.Context(), "past", false)
	check(t, err)
	for i := range usual {
		check(t, backfill.Add(t.Context(), ingest.Event{Event: event.Event{User: fmt.Sprint("past", i), Type: "a", Time: 1.6e18}}))
	}
	if check(t, backfill.Finish(t.Context())); settle(t, s).Counts.Backfilled != usual {
		t.Errorf("the counts are %+v", settle(t, s).Counts)
	}
}

func testCompressedBacklog(t *testing.T, cluster *managedKafka) {
	const partitions, codecs = 32, 4
	c := cluster.settings(t, "packed")
	layout := c.Kafka.Layout
	cluster.create(t, layout.Events[0], partitions, map[string]string{"max.message.bytes": "10000000"})
	// Each partition has one batch, with the longest list of events and a large record. For each codec, one starts with a record over the limit.
	padded := func(mebibytes int) []byte {
		return fmt.Appendf(nil, `{"user":"u","type":"a","pad":"%s"}`, strings.Repeat("a", mebibytes<<20))
	}
	over, within := padded(18), padded(10)
	list := []byte("[" + strings.Repeat(`{"user":"u","type":"a"},`, ingest.MaxRecordEvents-1) + `{"user":"u","type":"a"}]`)
	for p := range int32(partitions) {
		records := []*kgo.Record{{Partition: p, Value: over}, {Partition: p, Value: list}, {Partition: p, Value: within}}
		if p >= codecs {
			records = records[1:]
		}
		codec := []kgo.CompressionCodec{kgo.GzipCompression(), kgo.SnappyCompression(), kgo.Lz4Compression(), kgo.ZstdCompression()}[p%codecs]
		client := cluster.client(t, kgo.DefaultProduceTopic(layout.Events[0]), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerBatchCompression(codec),
			kgo.ProducerBatchMaxBytes(80<<20), kgo.ManualFlushing())
		written := kgo.AbortingFirstErrPromise(client)
		for _, record := range records {
			client.Produce(t.Context(), record, written.Promise())
		}
		check(t, client.Flush(t.Context()))
		check(t, written.Err())
		client.Close()
	}
	process := testbed.NewNextwhen(t, "NEXTWHEN_KAFKA_BROKERS="+cluster.open, "NEXTWHEN_REDIS_URL=redis://"+testbed.Redis(t).Address, "NEXTWHEN_KAFKA_GROUP="+layout.Group,
		"NEXTWHEN_KAFKA_TOPICS_EVENTS="+layout.Events[0], "NEXTWHEN_KAFKA_TOPICS_INTERNAL="+layout.Internal,
		"NEXTWHEN_KAFKA_TOPICS_PREDICTIONS="+layout.Predictions, "NEXTWHEN_KAFKA_TOPICS_REJECTS="+layout.Rejects).Start("serve", "--role", "predict", "--listen", "off")
	cluster.consume(t, layout.Predictions, partitions*(ingest.MaxRecordEvents+1))
	for id, reject := range cluster.rejects(t, layout.Rejects, codecs) {
		if reject.Offset != 0 || !reject.Truncated || !strings.Contains(reject.Reason, "limit of 16 MiB") {
			t.Errorf("%s was rejected: %s", id, reject.Reason)
		}
	}
	if runtime.GOOS == "linux" {
		status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", process.PID()))
		check(t, err)
		peak, err := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+) kB`).FindSubmatch(status)[1]))
		if t.Logf("its peak was %d MB", peak*1024/1e6); err != nil || peak*1024 > 300e6 {
			t.Error("that is over 300 MB")
		}
	}
}
