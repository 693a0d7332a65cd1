package stream

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/store"
)

// ErrRefused marks events that the stream would reject. None of them was written.
var ErrRefused = errors.New("the events are refused")

// Intake writes events to an input topic for many callers at once.
type Intake struct {
	kafka *kafka.Client
	store *store.Store
	topic string
	// calendar is nil if the settings say that no time is a date.
	calendar *calendar
}

// NewIntake returns an intake for a topic that exists.
func NewIntake(client *kafka.Client, st *store.Store, topic string, input ingest.Options) *Intake {
	in := &Intake{kafka: client, store: st, topic: topic}
	if !input.Undated {
		in.calendar = &calendar{store: st}
	}
	return in
}

// Send returns nil once every in-sync replica has the events. After an error other than ErrRefused, Kafka may have some.
func (in *Intake) Send(ctx context.Context, events []ingest.Event) error {
	if slices.ContainsFunc(events, func(e ingest.Event) bool { return e.Stamped }) && in.undated(ctx) {
		return fmt.Errorf("%w: this stream's times are plain numbers and not dates, so each event needs its time", ErrRefused)
	}
	if err := checkTimes(ctx, events, time.Now(), in.calendar); err != nil {
		return fmt.Errorf("%w: %w", ErrRefused, err)
	}
	messages := make([]kafka.Message, len(events))
	for i, e := range events {
		_, messages[i] = appendMessage(nil, e)
	}
	if _, err := in.kafka.Produce(ctx, in.topic, messages); err != nil {
		return fmt.Errorf("the events may not be in Kafka, so send them again: %w", err)
	}
	return nil
}

func (in *Intake) undated(ctx context.Context) bool {
	if in.calendar == nil || in.calendar.lead.Load() > 0 {
		return in.calendar == nil
	}
	differs, _ := in.store.TimesDiffer(ctx, false) // Kafka can take events while Redis is away
	return differs
}
