package stream

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/store"
)

// ReceiverStatus describes the sending of alerts to an Alertmanager or a webhook. It holds no part of the URL.
type ReceiverStatus struct {
	Name    string `json:"name"`
	Sent    int64  `json:"sent"`
	Waiting int64  `json:"waiting"`
	Refused int64  `json:"refused"`
	Failure string `json:"failure,omitempty"`
}

// noteReceivers leaves out those that the settings no longer name.
func (s *Status) noteReceivers(ctx context.Context, st *store.Store) {
	receivers, err := st.Receivers(ctx)
	if s.Receivers = []ReceiverStatus{}; err != nil {
		s.Warnings = append(s.Warnings, err.Error())
	}
	for _, name := range slices.Sorted(maps.Keys(receivers)) {
		r := receivers[name]
		if time.Since(r.Updated) > time.Minute {
			continue
		}
		if s.Receivers = append(s.Receivers, ReceiverStatus{name, r.Sent, r.Waiting, r.Refused, r.Failure}); r.Failure != "" {
			s.Warnings = append(s.Warnings, fmt.Sprintf("alerts cannot be sent to the %s, and %s %s in Kafka: %s", name, display.Count(r.Waiting), display.Agreeing(r.Waiting, "waits", "wait"), r.Failure))
		}
	}
}
