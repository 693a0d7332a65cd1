package kafka

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"math"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/initproducerid"
	"github.com/segmentio/kafka-go/protocol/rawproduce"
)

// Producer writes to one topic with Kafka's idempotence, so that what is sent
// again after a failure lands once. It belongs to one goroutine.
type Producer struct {
	// Shrink, if not nil, is called where Produce would fail with ErrTooLarge.
	Shrink Shrink

	client *Client
	topic  string
	// sequences are by partition. Those added later are not used, so that a key never moves.
	sequences []sequence
}

// NewProducer returns a producer to a topic.
func (c *Client) NewProducer(topic string) *Producer { return &Producer{client: c, topic: topic} }

// Produce is Client.Produce, but the messages that it returns must be the first of the next call.
func (p *Producer) Produce(ctx context.Context, messages []Message) (unsent []Message, err error) {
	if p.sequences == nil && len(messages) > 0 {
		logs, err := p.client.Logs(ctx, p.topic)
		if err != nil {
			return messages, err
		}
		p.sequences = make([]sequence, len(logs))
	}
	return spread(p.topic, len(p.sequences), messages, func(log Log, queue []Message) ([]Message, error) {
		s := &p.sequences[log.Partition]
		send := func(messages []Message) error { return s.send(ctx, p.client, log, messages) }
		// A broker knows a repeat only if it is the very same batch.
		if repeat := s.unsure; repeat > 0 {
			if err := send(queue[:repeat]); err != nil && s.unsure > 0 {
				return queue, err
			} else if err == nil {
				queue = queue[repeat:]
			}
		}
		return p.client.drain(p.topic, queue, p.Shrink, send)
	})
}

// sequence numbers the messages to one partition, under a producer id of its own.
type sequence struct {
	identity *initproducerid.Response
	next     int32
	// unsure is the size of the batch at next, if that may have been written.
	unsure int
}

func (s *sequence) send(ctx context.Context, c *Client, log Log, messages []Message) (err error) {
	if s.identity == nil {
		if s.identity, err = c.identify(ctx); err != nil {
			return err
		}
	}
	if s.identity.ProducerID < 0 {
		return c.send(ctx, log, messages)
	}
	batch, err := s.encode(c.recordSet(messages))
	if err != nil {
		return err
	}
	switch err = c.writeRaw(ctx, log, batch); {
	case err == nil, errors.Is(err, kafkago.DuplicateSequenceNumber):
		s.next, s.unsure = (s.next+int32(len(messages)))&math.MaxInt32, 0
		return nil
	case tooLarge(err):
		s.unsure = 0
	case errors.Is(err, kafkago.UnknownProducerId), errors.Is(err, kafkago.OutOfOrderSequenceNumber), errors.Is(err, kafkago.InvalidProducerEpoch):
		*s = sequence{} // the broker has lost track of this producer
	default:
		s.unsure = len(messages)
	}
	return err
}

func (c *Client) writeRaw(ctx context.Context, log Log, batch []byte) error {
	leader, err := c.cluster.leader(log)
	if err != nil {
		return err
	}
	answers, err := write(ctx, leader, &rawproduce.Request{
		Acks: acksAll, Timeout: writeTimeout,
		Topics: []rawproduce.RequestTopic{{Topic: log.Topic, Partitions: []rawproduce.RequestPartition{{
			Partition: int32(log.Partition), RecordSet: protocol.RawRecordSet{Reader: bytes.NewReader(batch)},
		}}}},
	})
	if answers[log.Partition] == nil {
		return cmp.Or(err, errNoAnswer)
	}
	return codeError(answers[log.Partition].ErrorCode)
}

// encode returns a batch with the producer's id and sequence, which the library leaves out.
func (s *sequence) encode(records protocol.RecordSet) ([]byte, error) {
	var buffer bytes.Buffer
	records.Version = 2
	if _, err := records.WriteTo(&buffer); err != nil {
		return nil, err
	}
	batch := buffer.Bytes()[4:] // after the size
	binary.BigEndian.PutUint64(batch[producerAt:], uint64(s.identity.ProducerID))
	binary.BigEndian.PutUint16(batch[producerEpochAt:], uint16(s.identity.ProducerEpoch))
	binary.BigEndian.PutUint32(batch[sequenceAt:], uint32(s.next))
	binary.BigEndian.PutUint32(batch[checksumAt:], crc32.Checksum(batch[attributesAt:], castagnoli))
	return buffer.Bytes(), nil
}

// identify asks for a producer id. It is negative if the cluster gives this client none.
func (c *Client) identify(ctx context.Context) (*initproducerid.Response, error) {
	response, err := as[*initproducerid.Response](c.cluster.requestAny(ctx, &initproducerid.Request{TransactionTimeoutMs: -1, ProducerID: -1, ProducerEpoch: -1}))
	if err == nil {
		err = codeError(response.ErrorCode)
	}
	switch {
	case errors.Is(err, kafkago.ClusterAuthorizationFailed), errors.Is(err, kafkago.UnsupportedVersion):
		return &initproducerid.Response{ProducerID: -1}, nil
	case err != nil:
		return nil, err
	}
	return response, nil
}
