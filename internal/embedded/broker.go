package embedded

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/store"
	"github.com/nextwhen/nextwhen/stream"
)

type broker struct {
	*kfake.Cluster
	budget int64
	// refusal, if not nil, turns producers of events away.
	refusal *kfake.FaultHandle
}

func startBroker(o Options) (*broker, int, error) {
	id, err := clusterID(filepath.Join(o.Dir, "cluster"))
	if err != nil {
		return nil, 0, err
	}
	// The port comes first: a broker that loaded its data and then failed would not save it again.
	listener, err := net.Listen("tcp", Address(o.KafkaPort))
	if err != nil {
		return nil, 0, err
	}
	cluster, err := kfake.NewCluster(
		kfake.NumBrokers(1), kfake.DataDir(filepath.Join(o.Dir, "kafka")), kfake.GroupMinSessionTimeout(time.Second),
		kfake.ClusterID(id), kfake.ListenFn(func(string, string) (net.Listener, error) { return listener, nil }),
		// Only whole segments are freed. The broker's own retention stays off: it would delete what is yet to be read.
		kfake.BrokerConfigs(map[string]string{"log.segment.bytes": strconv.FormatInt(o.MaxDiskBytes/128, 10), "log.retention.ms": "-1"}),
	)
	if err != nil {
		listener.Close()
		return nil, 0, err
	}
	b := &broker{Cluster: cluster, budget: o.MaxDiskBytes}
	return b, listener.Addr().(*net.TCPAddr).Port, b.elect(filepath.Join(o.Dir, "starts"), o.Topics)
}

// clusterID reads the broker's id, or makes one. It tells this directory's offsets from another's in a shared Redis.
func clusterID(path string) (string, error) {
	id, err := os.ReadFile(path)
	if len(id) > 0 || err != nil && !errors.Is(err, fs.ErrNotExist) {
		return string(id), err
	}
	made := "embedded-" + rand.Text()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o600)
	if err != nil {
		return "", err
	}
	_, err = file.WriteString(made)
	return made, errors.Join(err, file.Sync(), file.Close())
}

// elect makes the number of this start the leader's epoch in some topics. A power cut
// loses the ends of logs, and a processor knows by that epoch what was written since.
func (b *broker) elect(file string, topics []string) error {
	starts, err := countStart(file)
	for _, topic := range topics {
		for _, info := range b.PartitionInfos(topic) {
			for epoch := int64(info.Epoch); epoch < starts && err == nil; epoch++ {
				err = b.MoveTopicPartition(topic, info.Partition, info.Leader)
			}
		}
	}
	return err
}

// countStart adds a byte to a file, whose size is the number of starts.
func countStart(path string) (int64, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return 0, err
	}
	_, errWriting := file.WriteString("\n")
	starts, err := file.Seek(0, io.SeekEnd)
	return starts, errors.Join(errWriting, err, file.Sync(), file.Close())
}

// usage is one log's records, of which those from needed on must stay.
type usage struct {
	kafka.Log
	*kfake.PartitionInfo
	needed int64
}

// trim deletes the oldest records once the logs outgrow the budget, but none that a
// restart would read. If those fill half of it, it refuses new events. It reports
// whether a newer snapshot would help.
func (b *broker) trim(layout stream.Layout, safe []store.PartitionState) (pressed bool) {
	var total, needed float64
	logs := b.usages(layout, safe)
	for _, u := range logs {
		total += float64(u.NumBytes)
		needed += float64(u.NumBytes) * float64(u.HighWatermark-u.needed) / float64(max(1, u.HighWatermark-u.LogStartOffset))
	}
	budget := float64(b.budget)
	if total > 0.85*budget {
		for _, u := range logs {
			share := int64((1 - 0.75*budget/total) * float64(u.HighWatermark-u.LogStartOffset))
			// The broker restarts an empty log at offset 0, so the last record stays.
			if until := min(u.LogStartOffset+share, u.needed, u.HighWatermark-1); until > u.LogStartOffset {
				_ = b.DeleteRecords(u.Topic, int32(u.Log.Partition), until) // it fails only for a topic deleted meanwhile
			}
		}
	}
	b.refuse(layout.Events, needed > budget/2)
	return needed > budget/8
}

func (b *broker) usages(layout stream.Layout, safe []store.PartitionState) (logs []usage) {
	for _, topic := range layout.Topics() {
		read := topic == layout.Internal || slices.Contains(layout.Events, topic)
		for _, info := range b.PartitionInfos(topic) {
			u := usage{Log: kafka.Log{Topic: topic, Partition: int(info.Partition)}, PartitionInfo: info, needed: info.HighWatermark}
			if read {
				u.needed = info.LogStartOffset
				if len(safe) > 0 {
					u.needed = max(u.needed, min(info.HighWatermark, safe[u.Log.Partition%len(safe)].Cursors[u.String()].Last))
				}
			}
			logs = append(logs, u)
		}
	}
	return logs
}

// refuse answers writes to topics with an error that producers wait out, or stops doing so.
func (b *broker) refuse(topics []string, on bool) {
	switch {
	case on && b.refusal == nil:
		var faults []kfake.Fault
		for _, topic := range topics {
			faults = append(faults, kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: topic, Err: kerr.KafkaStorageError, Count: -1})
		}
		b.refusal = b.Fault(faults...)
	case !on && b.refusal != nil:
		b.refusal.Remove()
		b.refusal = nil
	}
}
