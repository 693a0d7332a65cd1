package kafka_test

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/nextwhen/nextwhen/internal/kafka"
)

// openWide returns a client of three brokers, whose topic t has many partitions, and a count of one kind of request.
func openWide(t *testing.T, partitions int, counted kmsg.Key) (*kafka.Client, *atomic.Int64) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(3))
	check(t, err)
	t.Cleanup(cluster.Close)
	check(t, cluster.CreateTopic("t", int32(partitions), map[string]string{"max.message.bytes": "5000"}))
	var requests atomic.Int64
	cluster.ControlKey(int16(counted), func(kmsg.Request) (kmsg.Response, error, bool) {
		requests.Add(1)
		return nil, nil, false
	})
	client, err := kafka.Open(t.Context(), kafka.Options{Brokers: cluster.ListenAddrs(), Topics: []string{"t"}})
	check(t, err)
	t.Cleanup(client.Close)
	return client, &requests
}

func TestWritesThatShareARequestFailAlone(t *testing.T) {
	const partitions, writers = 60, 3
	client, requests := openWide(t, partitions, kmsg.Produce)
	var group sync.WaitGroup
	for range writers {
		group.Go(func() {
			sent := []kafka.Message{{Value: make([]byte, 6000)}}
			for p := 1; p < partitions; p++ {
				sent = append(sent, kafka.Message{Partition: p, Value: fmt.Append(nil, p)})
			}
			if unsent, err := client.Produce(t.Context(), "t", sent); err == nil || len(unsent) != 1 || unsent[0].Partition != 0 {
				t.Errorf("%d are unsent, with %v", len(unsent), err)
			}
		})
	}
	if group.Wait(); requests.Load() >= partitions*writers {
		t.Errorf("each write took a request of its own")
	}
	for p := 1; p < partitions; p++ {
		var page kafka.Page
		check(t, client.Fetch(t.Context(), kafka.Log{Topic: "t", Partition: p}, 0, 1<<20, 0, &page))
		if len(page.Records) != writers || string(page.Records[writers-1].Value) != fmt.Sprint(p) {
			t.Errorf("partition %d holds %v", p, page.Records)
		}
	}
}

func TestFetchesShareARequest(t *testing.T) {
	client, requests := openWide(t, sharedPartitions, kmsg.Fetch)
	if fetches := fetchTogether(t, client); requests.Load() >= fetches {
		t.Errorf("each fetch took a request of its own")
	}
}

const sharedPartitions = 12

// fetchTogether checks that fetches which share a request each get their own, and returns their number. Two readers of
// each partition ask for different offsets, in pages that are smaller than a batch. A third asks for one that is not there.
func fetchTogether(t *testing.T, client *kafka.Client) int64 {
	const partitions, readers = sharedPartitions, 3
	logOf := func(reader int) kafka.Log { return kafka.Log{Topic: "t", Partition: reader / readers} }
	valueAt := func(partition int, offset int64) string {
		return fmt.Sprint(partition, offset, strings.Repeat(".", 500))
	}
	pages := make([]kafka.Page, partitions*readers)
	for i := range pages {
		pages[i].Linger = 300 * time.Millisecond
		check(t, client.Fetch(t.Context(), logOf(i), 0, 100, 0, &pages[i]))
	}
	for offset := range int64(2) {
		for p := range partitions {
			_, err := client.Produce(t.Context(), "t", []kafka.Message{{Partition: p, Value: []byte(valueAt(p, offset))}})
			check(t, err)
		}
	}
	var group sync.WaitGroup
	var fetches atomic.Int64
	fetches.Store(int64(len(pages)))
	for i := range pages {
		group.Go(func() {
			page, offset := &pages[i], []int64{0, 1, 7}[i%readers]
			var err error
			for try := 0; try < 2 && err == nil && len(page.Records) == 0; try++ {
				fetches.Add(1)
				err = client.Fetch(t.Context(), logOf(i), offset, 100, time.Second, page)
			}
			if offset == 7 && !errors.Is(err, kafka.ErrOutOfRange) ||
				offset < 7 && (len(page.Records) != 1 || string(page.Records[0].Value) != valueAt(i/readers, offset) || page.Next != offset+1) {
				t.Errorf("%s from %d gave %d records, up to %d, and %v", logOf(i), offset, len(page.Records), page.Next, err)
			}
		})
	}
	group.Wait()
	return fetches.Load()
}
