package kafka

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/produce"
)

// MaxMessageBytes bounds one request, and so a message, to what a broker takes by default.
const MaxMessageBytes = 900 << 10

// ErrTooLarge marks a message that is over its topic's limit even when alone. Sending it again is of no use.
var ErrTooLarge = errors.New("a message is over the topic's max.message.bytes")

// Shrink returns smaller messages to write in place of one that its topic refuses as too large, or none to leave it out.
// They go to the same partition. It returns false if it can do neither, and may be called from several goroutines.
type Shrink func(Message) (smaller []Message, ok bool)

// Message is a record to write. It goes to the partition of its key, or to Partition if it has none.
type Message struct {
	Key, Value []byte
	Partition  int
}

// Partitioner spreads keys over partitions as Java's producer does. Its length is their number.
type Partitioner []int

// NewPartitioner returns a partitioner over n partitions.
func NewPartitioner(n int) Partitioner {
	p := make(Partitioner, n)
	for i := range p {
		p[i] = i
	}
	return p
}

// Of returns murmur2(key) modulo the number of partitions.
func (p Partitioner) Of(key []byte) int {
	return kafkago.Murmur2Balancer{Consistent: true}.Balance(kafkago.Message{Key: key}, p...)
}

// Produce writes messages, in order within each partition, and waits for every
// in-sync replica. With an error it returns those to send again, of which some
// may be written already or later: their memory must then never be reused.
func (c *Client) Produce(ctx context.Context, topic string, messages []Message) (unsent []Message, err error) {
	return c.ProduceToFit(ctx, topic, messages, nil)
}

// ProduceToFit is Produce, but calls shrink where that would fail with ErrTooLarge.
func (c *Client) ProduceToFit(ctx context.Context, topic string, messages []Message, shrink Shrink) (unsent []Message, err error) {
	if len(messages) == 0 {
		return nil, nil
	}
	logs, err := c.Logs(ctx, topic)
	if err != nil {
		return messages, err
	}
	return spread(topic, len(logs), messages, func(log Log, queue []Message) ([]Message, error) {
		return c.drain(topic, queue, shrink, func(messages []Message) error { return c.send(ctx, log, messages) })
	})
}

// spread writes to each partition's queue at once, and returns what is left of them.
func spread(topic string, partitions int, messages []Message, write func(Log, []Message) ([]Message, error)) (unsent []Message, err error) {
	partitioner, queues := NewPartitioner(partitions), map[int][]Message{}
	for rest := messages; len(rest) > 0; {
		partition, run := rest[0].destination(partitioner), 1
		for run < len(rest) && rest[run].destination(partitioner) == partition {
			run++
		}
		if queues[partition] == nil { // often the only run, which then needs no copy
			queues[partition] = rest[:run:run]
		} else {
			queues[partition] = append(queues[partition], rest[:run]...)
		}
		rest = rest[run:]
	}
	var mu sync.Mutex
	var group sync.WaitGroup
	for partition, queue := range queues {
		group.Go(func() {
			left, failure := write(Log{Topic: topic, Partition: partition}, queue)
			mu.Lock()
			defer mu.Unlock()
			unsent, err = append(unsent, left...), cmp.Or(err, failure)
		})
	}
	group.Wait()
	return unsent, explain(err, "Write", "topic "+topic)
}

func (m *Message) destination(p Partitioner) int {
	if m.Key == nil {
		return m.Partition
	}
	return p.Of(m.Key)
}

func (m *Message) size() int {
	const framing = 16
	return len(m.Key) + len(m.Value) + framing
}

func sizeOf(messages []Message) (size int) {
	for i := range messages {
		size += messages[i].size()
	}
	return size
}

// drain keeps one request unacknowledged at a time, so that no message lands before an earlier one has.
// It finds a topic's limit by trial, since reading the topic's settings takes a further right.
func (c *Client) drain(topic string, queue []Message, shrink Shrink, send func([]Message) error) ([]Message, error) {
	for len(queue) > 0 {
		limit := MaxMessageBytes
		if known, ok := c.batchLimits.Load(topic); ok {
			limit = known.(int)
		}
		count := fitting(queue, limit, (*Message).size)
		switch err := send(queue[:count]); {
		case err == nil:
			queue = queue[count:]
		case !tooLarge(err):
			return queue, err
		case count > 1:
			c.batchLimits.Store(topic, sizeOf(queue[:count])/2)
		default:
			var smaller []Message
			var ok bool
			if shrink != nil {
				smaller, ok = shrink(queue[0])
			}
			if !ok {
				return queue, fmt.Errorf("%w: it has %d bytes", ErrTooLarge, len(queue[0].Key)+len(queue[0].Value))
			}
			queue = slices.Concat(smaller, queue[1:])
		}
	}
	return nil, nil
}

func tooLarge(err error) bool {
	return errors.Is(err, kafkago.MessageSizeTooLarge) || errors.Is(err, kafkago.RecordListTooLarge)
}

// The broker gives up on its replicas before the client does on it, and so can say which partitions were written.
const acksAll, writeTimeout = int16(kafkago.RequireAll), int32(requestTimeout * 2 / 3 / time.Millisecond)

// A write of under smallWrite bytes lingers, to share a request with others. One to a
// log that has just failed does not, since a request takes as long as its slowest partition.
const smallWrite, writeLinger = 64 << 10, 500 * time.Microsecond

func (c *Client) send(ctx context.Context, log Log, messages []Message) error {
	size, delay := sizeOf(messages), time.Duration(0)
	if _, failed := c.failing.Load(log); size < smallWrite && !failed {
		delay = writeLinger
	}
	answer, err := c.writes.do(ctx, log, produce.RequestPartition{Partition: int32(log.Partition), RecordSet: c.recordSet(messages)}, size, delay)
	if err == nil {
		err = codeError(answer.ErrorCode)
	}
	if err != nil {
		c.failing.Store(log, true)
	} else {
		c.failing.Delete(log)
	}
	return err
}

func produceAll(ctx context.Context, leader *broker, topic string, parts []produce.RequestPartition) (map[int]*produce.ResponsePartition, error) {
	return write(ctx, leader, &produce.Request{Acks: acksAll, Timeout: writeTimeout, Topics: []produce.RequestTopic{{Topic: topic, Partitions: parts}}})
}

func (c *Client) recordSet(messages []Message) protocol.RecordSet {
	return protocol.RecordSet{Attributes: protocol.Attributes(c.compression), Records: &messageReader{rest: messages, now: time.Now()}}
}

// write sends a request to produce to one topic, and returns the answer for each partition.
func write(ctx context.Context, leader *broker, request protocol.Message) (map[int]*produce.ResponsePartition, error) {
	response, err := as[*produce.Response](leader.request(ctx, request))
	if err != nil {
		return nil, err
	}
	answers := map[int]*produce.ResponsePartition{}
	for _, t := range response.Topics {
		for i, p := range t.Partitions {
			answers[int(p.Partition)] = &t.Partitions[i]
		}
	}
	return answers, nil
}

// messageReader hands messages to the library's encoder without allocating for each.
type messageReader struct {
	rest       []Message
	now        time.Time
	record     protocol.Record
	key, value field
}

type field struct{ bytes.Reader }

func (*field) Close() error { return nil }

func (r *messageReader) ReadRecord() (*protocol.Record, error) {
	if len(r.rest) == 0 {
		return nil, io.EOF
	}
	m := &r.rest[0]
	r.rest, r.record = r.rest[1:], protocol.Record{Time: r.now}
	if m.Key != nil {
		r.key.Reset(m.Key)
		r.record.Key = &r.key
	}
	if m.Value != nil {
		r.value.Reset(m.Value)
		r.record.Value = &r.value
	}
	return &r.record, nil
}
