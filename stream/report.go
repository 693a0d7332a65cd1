package stream

import (
	"time"

	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/store"
)

// BatchReport describes a batch whose outputs are out.
type BatchReport struct {
	// Counts are the batch's own.
	Counts store.Counts
	// Predictions, Rejects and Alerts are what went out. Predictions that had to be sent again are left out.
	Predictions, Rejects, Alerts []kafka.Message
	// Took is the time since its first record was fetched, and 0 if it has none.
	Took time.Duration
	// Forgot is set if it erased a user.
	Forgot bool
}

func (s *session) reportBatch(b *batch) {
	if s.processor.options.OnBatch == nil {
		return
	}
	report := BatchReport{Counts: b.counts, Predictions: b.predictions, Rejects: b.rejects, Alerts: b.alerts, Forgot: b.forgot}
	if !b.fetched.IsZero() {
		report.Took = time.Since(b.fetched)
	}
	s.processor.options.OnBatch(&report)
}
