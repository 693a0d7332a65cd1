//go:build unix

package kafka_test

import (
	"hash/crc32"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/internal/testbed"
)

func TestRealKafka(t *testing.T) {
	address := testbed.Kafka(t).Address
	// Apache Kafka cuts a batch short where it is past a partition's size, which the imitation does not.
	t.Run("shared fetches", func(t *testing.T) { fetchTogether(t, openReal(t, address, "t", sharedPartitions, nil)) })
	t.Run("static members", func(t *testing.T) { testStaticMembers(t, address) })
	t.Run("max.message.bytes", func(t *testing.T) {
		testShrinking(t, openReal(t, address, "small", 1, map[string]string{"max.message.bytes": "300"}), "small")
	})
	t.Run("LogAppendTime", func(t *testing.T) {
		testLogAppendTime(t, openReal(t, address, "appended", 1, map[string]string{"message.timestamp.type": "LogAppendTime"}), "appended")
	})
}

func openReal(t *testing.T, address, topic string, partitions int, settings map[string]string) *kafka.Client {
	client, err := kafka.Open(t.Context(), kafka.Options{Brokers: []string{address}, Topics: []string{topic}})
	check(t, err)
	t.Cleanup(client.Close)
	check(t, client.Create(t.Context(), topic, partitions, settings))
	var logs []kafka.Log
	testbed.Eventually(t, "every partition to have a leader", func() bool {
		if logs, err = client.Logs(t.Context(), topic); err == nil {
			_, err = client.Spans(t.Context(), logs...)
		}
		return err == nil
	})
	return client
}

// testLogAppendTime needs an empty topic with that setting.
func testLogAppendTime(t *testing.T, client *kafka.Client, topic string) {
	const created = 1234567
	writer, err := kgo.NewClient(kgo.SeedBrokers(client.Address()), kgo.DefaultProduceTopic(topic))
	check(t, err)
	defer writer.Close()
	sent := time.Now().Truncate(time.Millisecond)
	check(t, writer.ProduceSync(t.Context(), &kgo.Record{Value: []byte("v"), Timestamp: time.UnixMilli(created)}).FirstErr())
	var page kafka.Page
	check(t, client.Fetch(t.Context(), kafka.Log{Topic: topic}, 0, 1<<20, 0, &page))
	// A sum that changed would make a processor read the topic again.
	if r := page.Records[0]; r.Time.Before(sent) || r.Time.After(time.Now()) || r.Sum() != crc32.Update(created, crc32.IEEETable, []byte("v")) {
		t.Errorf("a record that was appended after %s has the time %s and the sum %d", sent, r.Time, r.Sum())
	}
}
