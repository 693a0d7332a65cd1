// Package overview answers what both the commands and HTTP ask about a whole
// deployment: its status, its model versions and their graphs.
package overview

import (
	"context"
	"fmt"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/display"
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
	s.Warnings = append(s.Warnings, learningWarnings(s.learning)...)
	return s, err
}

// learningWarnings says what in the state of learning needs an operator.
func learningWarnings(s online.Status) (warnings []string) {
	if run := s.LastRun; run != nil && run.Death != nil {
		warnings = append(warnings, "the last retrain failed: "+run.Reason)
	}
	if held := s.Held; held != nil {
		warnings = append(warnings, fmt.Sprintf("%d events since %s look garbled, and are held back from training: %s. "+
			"They are learned if this lasts for learn.hold. If the change is real, 'nextwhen retrain --accept' learns them now",
			held.Events, ingest.AppendTime(nil, event.FromTime(held.From), s.LastRun.Window.Undated), held.Reason))
	}
	if q := s.Quality; q != nil && q.Poor {
		fix := "run 'nextwhen retrain', or 'nextwhen models rollback'"
		if s.Held != nil {
			fix = "the garbled events may be the cause"
		} else if s.Model.Pinned {
			fix = "run 'nextwhen models unpin', and then 'nextwhen retrain'"
		}
		warnings = append(warnings, fmt.Sprintf("live version %d does far worse than its baseline, with a log-likelihood of %.2f against %.2f on %s: %s",
			q.Version, q.LogLikelihood, q.Baseline.LogLikelihood, display.Counted(q.Events, "recent event"), fix))
	}
	return warnings
}
