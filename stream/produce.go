package stream

import (
	"context"
	"fmt"
	"sync"

	"github.com/tidwall/gjson"

	"github.com/nextwhen/nextwhen/internal/kafka"
)

// produce sends each batch's messages, and hands it on once Kafka has them all.
func (s *session) produce(ctx context.Context, in <-chan *batch, out chan<- *batch) error {
	layout := &s.processor.layout
	for b := range in {
		var refused []kafka.Message
		for _, mail := range []struct {
			topic    string
			messages []kafka.Message
			shrink   kafka.Shrink
		}{{layout.Internal, b.forwards.messages, splitEnvelope}, {layout.Predictions, b.predictions, nil}, {layout.Rejects, b.rejects, shortenReject}, {layout.Alerts, b.alerts, nil}} {
			if len(mail.messages) == 0 {
				continue
			}
			tooLarge, err := s.write(ctx, b, mail.topic, mail.messages, mail.shrink)
			if err != nil {
				return err
			}
			for _, m := range tooLarge {
				if mail.topic != layout.Rejects {
					refused = append(refused, refusedMessage(mail.topic, m))
				}
			}
		}
		if len(refused) > 0 {
			if _, err := s.write(ctx, b, layout.Rejects, refused, shortenReject); err != nil {
				return err
			}
		}
		if !send(ctx, out, b) {
			return ctx.Err()
		}
	}
	return nil
}

// write sends some of a batch's messages until they are out. It returns those that shrink, which may be nil, could not fit to the topic.
func (s *session) write(ctx context.Context, b *batch, topic string, messages []kafka.Message, shrink kafka.Shrink) (tooLarge []kafka.Message, err error) {
	var mu sync.Mutex
	shrinkOrLeaveOut := func(m kafka.Message) ([]kafka.Message, bool) {
		if shrink != nil {
			if smaller, ok := shrink(m); ok {
				return smaller, true
			}
		}
		mu.Lock()
		defer mu.Unlock()
		tooLarge = append(tooLarge, m)
		return nil, true
	}
	err = s.processor.health.retry(ctx, s.task("produce"), func() (err error) {
		if messages, err = s.processor.kafka.ProduceToFit(ctx, topic, messages, shrinkOrLeaveOut); err != nil {
			b.predictions, b.text = nil, nil // an abandoned request may still read them
		}
		return err
	})
	if len(tooLarge) > 0 {
		s.processor.logger.Error("records are left out of a topic: raise its max.message.bytes", "topic", topic, "records", len(tooLarge), "bytes", len(tooLarge[0].Value))
	}
	return tooLarge, err
}

// refusedMessage returns the reject of a message that is too large for its topic.
func refusedMessage(topic string, m kafka.Message) kafka.Message {
	reject := Reject{
		ID: topic, Topic: topic, Partition: -1, Offset: -1,
		Reason: fmt.Sprintf("nextwhen could not write this record of %d bytes to %s: raise that topic's max.message.bytes", len(m.Key)+len(m.Value), topic),
	}
	if items, err := envelopeItems(m); err == nil {
		reject.ID = string(items[0].origin.appendID(nil))
	} else if gjson.ValidBytes(m.Value) {
		reject.ID = gjson.GetBytes(m.Value, "id").Str
	}
	return reject.message(m.Key, m.Value)
}
