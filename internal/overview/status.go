// Package overview answers what both the commands and HTTP ask about a whole
// deployment: its status, its model versions and their graphs.
package overview

import (
	"context"

	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/online"
	"github.com/nextwhen/nextwhen/store"
	"github.com/nextwhen/nextwhen/stream"
)

// Status describes a whole deployment, whichever process is asked.
type Status struct {
	stream.Status
	learning
}

type learning = online.Status

// Learning returns the part that concerns models and the learner.
func (s *Status) Learning() online.Status { return s.learning }

// ReadStatus asks Redis, and Kafka for the lag if client is not nil.
func ReadStatus(ctx context.Context, client *kafka.Client, st *store.Store, layout stream.Layout) (s Status, err error) {
	// Kafka is asked last: when it is away, waiting for it uses up the deadline.
	if s.learning, err = online.ReadStatus(ctx, st); err != nil {
		return s, err
	}
	warning, err := online.TimesWarning(ctx, st, s.Model)
	if err != nil {
		return s, err
	}
	if s.Status, err = stream.ReadStatus(ctx, client, st, layout); warning != "" {
		s.Warnings = append(s.Warnings, warning)
	}
	if run := s.LastRun; run != nil && run.Death != nil {
		s.Warnings = append(s.Warnings, "the last retrain failed: "+run.Reason)
	}
	return s, err
}
