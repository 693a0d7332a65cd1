//go:build unix

package kafka_test

import (
	"testing"

	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/internal/testbed"
)

// Apache Kafka cuts a batch short where it is past a partition's size, which the imitation does not.
func TestRealKafkaGivesSharedFetchesEachTheirOwn(t *testing.T) {
	client, err := kafka.Open(t.Context(), kafka.Options{Brokers: []string{testbed.Kafka(t).Address}, Topics: []string{"t"}})
	check(t, err)
	t.Cleanup(client.Close)
	check(t, client.Create(t.Context(), "t", sharedPartitions, nil))
	var logs []kafka.Log
	testbed.Eventually(t, "every partition to have a leader", func() bool {
		if logs, err = client.Logs(t.Context(), "t"); err == nil {
			_, err = client.Spans(t.Context(), logs...)
		}
		return err == nil
	})
	fetchTogether(t, client)
}
