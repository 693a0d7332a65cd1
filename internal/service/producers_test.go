//go:build unix

package service_test

import (
	"fmt"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/service"
	"github.com/nextwhen/nextwhen/internal/testbed"
	"github.com/nextwhen/nextwhen/stream"
)

// onRealServers starts a processor, and returns it with its broker's address.
func onRealServers(t *testing.T) (*service.Service, string) {
	c := settings(t)
	c.Kafka.Brokers, c.Redis.URL = []string{testbed.Kafka(t, "auto.create.topics.enable=false").Address}, "redis://"+testbed.Redis(t).Address
	s, _, err := start(t, c)
	check(t, err)
	return s, c.Kafka.Brokers[0]
}

func TestRealProducersWorkUnchanged(t *testing.T) {
	s, broker := onRealServers(t)
	wantHistories := func(want string) {
		t.Helper()
		for i := range 10 {
			u, err := stream.FindUser(t.Context(), s.Store, fmt.Sprint("u", i))
			check(t, err)
			var got []string
			for _, e := range u.Entries {
				got = append(got, u.Types.Name(e.Type))
			}
			if strings.Join(got, " ") != want {
				t.Fatalf("u%d has %v, want %s", i, got, want)
			}
		}
	}
	testbed.Output(t, testbed.Java("testdata/Transactions.java", broker))
	testbed.Eventually(t, "the last commit", func() bool { return settle(t, s).Counts.Records >= 50 })
	want := "none gzip snappy lz4 zstd"
	wantHistories(want)
	if counts := settle(t, s).Counts; counts.Predicted != 50 || counts.Forwarded != 0 || counts.Rejected != 0 || counts.Skipped["transactional"] < 50 {
		t.Errorf("the counts are %+v", counts)
	}

	second := 1_600_001_000
	kcat := func(codec string) {
		var lines strings.Builder
		for i := range 10 {
			second++
			fmt.Fprintf(&lines, "u%d|{\"user\":\"u%[1]d\",\"type\":\"kcat-%s\",\"time\":%d,\"padding\":%q}\n", i, codec, second, strings.Repeat("x", 500))
		}
		cmd := exec.Command("kcat", "-P", "-b", broker, "-t", "events", "-K", "|", "-z", codec)
		cmd.Stdin, want = strings.NewReader(lines.String()), want+" kcat-"+codec
		testbed.Output(t, cmd)
	}
	for _, codec := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		kcat(codec)
	}
	if counts := settle(t, s).Counts; counts.Predicted != 100 || counts.Forwarded == 0 { // librdkafka hashes keys another way
		t.Errorf("the counts are %+v", counts)
	}
	wantHistories(want)

	admin, err := kgo.NewClient(kgo.SeedBrokers(broker))
	check(t, err)
	defer admin.Close()
	deletion := kmsg.NewPtrDeleteTopicsRequest()
	deletion.TopicNames, deletion.Topics = []string{"events"}, []kmsg.DeleteTopicsRequestTopic{{Topic: new("events")}}
	_, err = deletion.RequestWith(t.Context(), admin)
	check(t, err)
	testbed.Eventually(t, "the problem", func() bool { return len(s.Problems(t.Context())) > 0 })
	check(t, s.Config.Kafka.Layout.Prepare(t.Context(), s.Kafka, 4))
	kcat("none")
	testbed.Eventually(t, "the new topic's events", func() bool { return settle(t, s).Counts.Predicted == 110 })
	wantHistories(want)
}

func TestRealHeapStaysFlat(t *testing.T) {
	s, _ := onRealServers(t)
	const quarter = 250_000
	for _, shape := range []struct {
		name  string
		users int
	}{{"one user", 1}, {"a million users", 4 * quarter}} {
		sender, heap := stream.NewSender(s.Kafka, "events"), []float64{}
		for i := range 4 * quarter {
			e := event.Event{User: fmt.Sprint("user-", i%shape.users), Type: fmt.Sprint("t", i%7), Time: 1.6e18 + event.Time(i)*1e6}
			check(t, sender.Send(t.Context(), ingest.Event{Event: e}))
			if (i+1)%quarter == 0 {
				check(t, sender.Flush(t.Context()))
				settle(t, s)
				runtime.GC()
				runtime.GC() // pools empty on the second
				var memory runtime.MemStats
				runtime.ReadMemStats(&memory)
				heap = append(heap, float64(memory.HeapAlloc)/(1<<20))
			}
		}
		// The cache is full by the half.
		if t.Logf("%s: %.1f MiB after each quarter of a million events", shape.name, heap); heap[3] > 1.1*heap[1]+2 || heap[3] > 100 {
			t.Fail()
		}
	}
}
