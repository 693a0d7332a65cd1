package stream

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/store"
)

// patience is how long a command waits out a failure. A processor waits for ever.
const patience = time.Minute

// persist repeats try while it fails, within patience, unless another try cannot help.
func persist(ctx context.Context, try func() error) error {
	start := time.Now()
	return backOff(ctx, func() (bool, error) {
		err := try()
		final := errors.Is(err, kafka.ErrDenied) || errors.Is(err, kafka.ErrTooLarge) || errors.Is(err, store.ErrFenced)
		return err != nil && !final && time.Since(start) < patience, err
	})
}

func deliver(ctx context.Context, producer *kafka.Producer, messages []kafka.Message) error {
	return persist(ctx, func() (err error) {
		messages, err = producer.Produce(ctx, messages)
		return err
	})
}

// Sender writes events to an input topic, once each and in order for each user. It belongs to one goroutine.
type Sender struct {
	producer *kafka.Producer
	messages []kafka.Message
	text     []byte
}

// NewSender returns a sender to a topic that exists.
func NewSender(client *kafka.Client, topic string) *Sender {
	return &Sender{producer: client.NewProducer(topic)}
}

// Send takes an event, and writes when it holds many. The caller must Flush the rest.
func (s *Sender) Send(ctx context.Context, e ingest.Event) error {
	var message kafka.Message
	s.text, message = appendMessage(s.text, e)
	s.messages = append(s.messages, message)
	if len(s.text) < kafka.MaxMessageBytes/2 {
		return nil
	}
	return s.Flush(ctx)
}

// appendMessage returns an event's input record, whose bytes it appends to text.
func appendMessage(text []byte, e ingest.Event) ([]byte, kafka.Message) {
	// An anonymous id keys the events before and after its login alike, which keeps their order.
	start, key := len(text), cmp.Or(e.Anonymous, e.User)
	text = ingest.AppendRecord(append(text, key...), e)
	return text, kafka.Message{Key: text[start : start+len(key)], Value: text[start+len(key):]}
}

// Flush returns once Kafka has every event that was sent. After an error, the sender is spent.
func (s *Sender) Flush(ctx context.Context) error {
	messages := s.messages
	s.messages, s.text = make([]kafka.Message, 0, len(messages)), make([]byte, 0, len(s.text))
	return deliver(ctx, s.producer, messages)
}

// WaitUntil paces the sending: if a time is yet to come, it flushes and sleeps until then.
func (s *Sender) WaitUntil(ctx context.Context, due time.Time) error {
	if time.Until(due) <= 0 {
		return nil
	}
	if err := s.Flush(ctx); err != nil {
		return err
	}
	sleep(ctx, time.Until(due))
	return ctx.Err()
}
