package kafka_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/nextwhen/nextwhen/internal/kafka"
)

var first = kafka.Log{Topic: "t"}

var codecs = map[string]kgo.CompressionCodec{
	"none": kgo.NoCompression(), "gzip": kgo.GzipCompression(), "snappy": kgo.SnappyCompression(), "lz4": kgo.Lz4Compression(), "zstd": kgo.ZstdCompression(),
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// open returns a broker with the one-partition topic t, and a client.
func open(t *testing.T, settings map[string]string, compression string) (*kfake.Cluster, *kafka.Client) {
	broker, err := kfake.NewCluster(kfake.NumBrokers(1))
	check(t, err)
	t.Cleanup(broker.Close)
	check(t, broker.CreateTopic("t", 1, settings))
	client, err := kafka.Open(t.Context(), kafka.Options{Brokers: broker.ListenAddrs(), Topics: []string{"t"}, Compression: compression})
	check(t, err)
	t.Cleanup(client.Close)
	return broker, client
}

func producer(t *testing.T, broker *kfake.Cluster, options ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(options, kgo.SeedBrokers(broker.ListenAddrs()...), kgo.DefaultProduceTopic("t"))...)
	check(t, err)
	t.Cleanup(client.Close)
	return client
}

// messages reads to the end in pages of a size, and returns the values that are not hidden.
func messages(t *testing.T, client *kafka.Client, from int64, size int) string {
	return messagesOf(t, client, first, from, size)
}

func messagesOf(t *testing.T, client *kafka.Client, log kafka.Log, from int64, size int) string {
	var values []string
	for page := (kafka.Page{Next: from, End: from + 1}); page.Next < page.End; {
		check(t, client.Fetch(t.Context(), log, page.Next, size, 0, &page))
		for _, r := range page.Records {
			if !r.Hidden {
				values = append(values, string(r.Value))
			}
		}
	}
	return strings.Join(values, " ")
}

func TestOnlyCommittedRecordsAreMessages(t *testing.T) {
	broker, client := open(t, nil, "")
	a, b := producer(t, broker, kgo.TransactionalID("a")), producer(t, broker, kgo.TransactionalID("b"))
	write := func(p *kgo.Client, begin bool, value string) {
		if begin {
			check(t, p.BeginTransaction())
		}
		check(t, p.ProduceSync(t.Context(), kgo.StringRecord(value)).FirstErr())
	}
	write(a, true, "aborted")
	write(b, true, "one")
	write(a, false, "aborted")
	check(t, a.EndTransaction(t.Context(), kgo.TryAbort))
	write(a, true, "two")
	check(t, b.EndTransaction(t.Context(), kgo.TryCommit))
	check(t, a.EndTransaction(t.Context(), kgo.TryCommit))
	write(b, true, "aborted")
	check(t, b.EndTransaction(t.Context(), kgo.TryAbort))
	write(a, true, "open")
	for _, size := range []int{1, 200, 1 << 20} {
		for from, want := range map[int64]string{0: "one two", 2: "two"} {
			if got := messages(t, client, from, size); got != want {
				t.Errorf("from %d in pages of %d bytes: %q", from, size, got)
			}
		}
	}
}

func TestEveryCodecIsReadAndWritten(t *testing.T) {
	value := strings.Repeat("text", 100)
	for name, codec := range codecs {
		broker, client := open(t, nil, name)
		check(t, producer(t, broker, kgo.ProducerBatchCompression(codec)).ProduceSync(t.Context(), kgo.StringRecord(value)).FirstErr())
		_, err := client.Produce(t.Context(), "t", []kafka.Message{{Value: []byte(value)}})
		check(t, err)
		if got, small := messages(t, client, 0, 1<<20), broker.PartitionInfo("t", 0).NumBytes < 400; got != value+" "+value || small != (name != "none") {
			t.Errorf("%s gave %q, compressed: %v", name, got, small)
		}
	}
}

func TestACompactedLogIsReadAcrossItsHoles(t *testing.T) {
	broker, client := open(t, map[string]string{"cleanup.policy": "compact"}, "")
	for _, batch := range [][]string{{"kept", "a", "a"}, {"a", "a"}, {"a"}, {"end"}} {
		var messages []kafka.Message
		for _, key := range batch {
			messages = append(messages, kafka.Message{Key: []byte(key), Value: []byte(key)})
		}
		_, err := client.Produce(t.Context(), "t", messages)
		check(t, err)
	}
	broker.Compact()
	for _, size := range []int{1, 1 << 20} {
		if got := messages(t, client, 0, size); got != "kept a end" {
			t.Errorf("in pages of %d bytes: %q", size, got)
		}
	}
}

func TestRecordsKeepNullsHeadersAndTime(t *testing.T) {
	broker, client := open(t, nil, "")
	at := time.UnixMilli(1234567)
	check(t, producer(t, broker).ProduceSync(t.Context(),
		&kgo.Record{Key: []byte{}, Timestamp: at, Headers: []kgo.RecordHeader{{Key: "h", Value: []byte("v")}}}, &kgo.Record{Value: []byte{}},
	).FirstErr())
	var page kafka.Page
	check(t, client.Fetch(t.Context(), first, 0, 1<<20, 0, &page))
	if a, b := page.Records[0], page.Records[1]; a.Key == nil || a.Value != nil || b.Key != nil || b.Value == nil || !a.Time.Equal(at) || fmt.Sprintf("%s", a.Headers) != "[{h v}]" {
		t.Errorf("got %+v", page.Records)
	}
}

func TestWritesShrinkToATopicsLimit(t *testing.T) {
	_, client := open(t, map[string]string{"max.message.bytes": "300"}, "")
	var sent []kafka.Message
	var want []string
	for i := range 100 {
		sent, want = append(sent, kafka.Message{Value: fmt.Append(nil, i)}), append(want, fmt.Sprint(i))
	}
	unsent, err := client.Produce(t.Context(), "t", append(sent, kafka.Message{Value: make([]byte, 300)}))
	if got := messages(t, client, 0, 1<<20); got != strings.Join(want, " ") || len(unsent) != 1 || !errors.Is(err, kafka.ErrTooLarge) {
		t.Errorf("the log holds %s; %d are unsent, with %v", got, len(unsent), err)
	}
}

func TestAMessageOverATopicsLimitIsShrunkInPlace(t *testing.T) {
	_, client := open(t, map[string]string{"max.message.bytes": "300"}, "")
	testShrinking(t, client, "t")
}

// testShrinking needs an empty topic that takes 300 bytes.
func testShrinking(t *testing.T, client *kafka.Client, topic string) {
	halve := func(m kafka.Message) ([]kafka.Message, bool) {
		if m.Value[0] == 'x' {
			return nil, true
		}
		return []kafka.Message{{Value: m.Value[:len(m.Value)/2]}, {Value: m.Value[len(m.Value)/2:]}}, true
	}
	a, b := strings.Repeat("a", 200), strings.Repeat("b", 200)
	sent := []kafka.Message{{Value: []byte("first")}, {Value: []byte(a + a + b + b)}, {Value: []byte(strings.Repeat("x", 400))}, {Value: []byte("last")}}
	_, err := client.ProduceToFit(t.Context(), topic, sent, halve)
	check(t, err)
	idempotent := client.NewProducer(topic)
	idempotent.Shrink = halve
	for deadline := time.Now().Add(patience); len(sent) > 0; { // a new broker has no producer ids yet
		if sent, err = idempotent.Produce(t.Context(), sent); time.Now().After(deadline) {
			t.Fatal(err)
		}
	}
	if got, once := messagesOf(t, client, kafka.Log{Topic: topic}, 0, 1<<20), strings.Join([]string{"first", a, a, b, b, "last"}, " "); got != once+" "+once {
		t.Errorf("the log holds %s", got)
	}
}

func TestKeysGoWhereJavaSendsThem(t *testing.T) {
	java, ours := kgo.StickyKeyPartitioner(nil).ForTopic("t"), kafka.NewPartitioner(12)
	for i := range 200 {
		if key := []byte(strings.Repeat("é", i%5) + fmt.Sprint(i)); ours.Of(key) != java.Partition(&kgo.Record{Key: key}, 12) {
			t.Fatalf("%s goes elsewhere", key)
		}
	}
}
