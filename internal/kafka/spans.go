package kafka

import (
	"context"
	"fmt"
	"sync"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/listoffsets"
	"golang.org/x/sync/errgroup"
)

// Span is the offsets that a log holds: from Start to just before End.
type Span struct{ Start, End int64 }

// Spans returns the span of each log. Records in open transactions are within it.
func (c *Client) Spans(ctx context.Context, logs ...Log) (map[Log]Span, error) {
	led := map[*broker][]Log{}
	for _, log := range logs {
		leader, err := c.cluster.leader(log)
		if err != nil {
			return nil, explain(err, "Describe", "topic "+log.Topic)
		}
		led[leader] = append(led[leader], log)
	}
	var mu sync.Mutex
	var group errgroup.Group
	spans := map[Log]Span{}
	for leader, logs := range led {
		group.Go(func() error {
			starts, err := listOffsets(ctx, leader, logs, kafkago.FirstOffset)
			if err != nil {
				return err
			}
			ends, err := listOffsets(ctx, leader, logs, kafkago.LastOffset)
			mu.Lock()
			defer mu.Unlock()
			for log, end := range ends {
				spans[log] = Span{Start: starts[log], End: end}
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	return spans, nil
}

func listOffsets(ctx context.Context, leader *broker, logs []Log, which int64) (map[Log]int64, error) {
	byTopic, request := map[string][]listoffsets.RequestPartition{}, &listoffsets.Request{ReplicaID: -1}
	for _, log := range logs {
		byTopic[log.Topic] = append(byTopic[log.Topic], listoffsets.RequestPartition{Partition: int32(log.Partition), CurrentLeaderEpoch: -1, Timestamp: which})
	}
	for topic, partitions := range byTopic {
		request.Topics = append(request.Topics, listoffsets.RequestTopic{Topic: topic, Partitions: partitions})
	}
	response, err := as[*listoffsets.Response](leader.request(ctx, request))
	if err != nil {
		return nil, fmt.Errorf("list offsets: %w", err)
	}
	offsets := map[Log]int64{}
	for _, topic := range response.Topics {
		for _, p := range topic.Partitions {
			if p.ErrorCode != 0 {
				return nil, explain(codeError(p.ErrorCode), "Describe", "topic "+topic.Topic)
			}
			offsets[Log{Topic: topic.Topic, Partition: int(p.Partition)}] = p.Offset
		}
	}
	return offsets, nil
}
