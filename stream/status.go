package stream

import (
	"context"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/store"
)

// Status describes the processing of a deployment.
type Status struct {
	// Lag counts the records of the input and internal topics that are yet to be applied. It is nil without Kafka.
	Lag *int64 `json:"lag"`
	// Rate is predictions per second, over the last few seconds.
	Rate       float64           `json:"rate"`
	Counts     store.Counts      `json:"counts"`
	Recent     RecentRecords     `json:"recent"`
	Partitions []PartitionStatus `json:"partitions"`
	// Stall is nil unless the feed has stalled.
	Stall *StallStatus `json:"stall"`
	// Receivers are those that alerts are being sent to.
	Receivers []ReceiverStatus `json:"receivers"`
	// Warnings say what needs an operator.
	Warnings []string `json:"warnings"`
}

// RecentRecords counts the newest input records.
type RecentRecords struct {
	Records  int64 `json:"records"`
	Rejected int64 `json:"rejected"`
	// Rejecting reports that nine in ten of them were rejected, or more.
	Rejecting bool `json:"rejecting"`
}

// PartitionStatus describes one home.
type PartitionStatus struct {
	Partition int `json:"partition"`
	// Processor is empty if none is at work on it.
	Processor string  `json:"processor"`
	Lag       int64   `json:"lag"`
	Rate      float64 `json:"rate"`
	Model     int     `json:"model"`
	Types     int     `json:"types"`
}

// ReadStatus asks Redis, and Kafka for the lag if client is not nil.
func ReadStatus(ctx context.Context, client *kafka.Client, st *store.Store, layout Layout) (Status, error) {
	states, err := st.Partitions(ctx)
	if err != nil {
		return Status{}, err
	}
	s := Status{Counts: store.Counts{Skipped: map[string]int64{}}, Partitions: make([]PartitionStatus, len(states)), Warnings: append([]string{}, st.Warnings(ctx)...)}
	for home, state := range states {
		p := &s.Partitions[home]
		*p = PartitionStatus{Partition: home, Model: state.Model, Types: state.Types}
		if atWork(&state) {
			p.Processor, p.Rate = state.Processor, math.Round(10*state.Rate)/10
		}
		s.Rate += p.Rate
		s.Counts.Add(state.Counts)
	}
	s.Rate = math.Round(10*s.Rate) / 10
	records, rejected := store.Newest(states)
	s.Recent = RecentRecords{records, rejected, rejected > 0 && 10*rejected >= 9*records}
	if client != nil {
		if spans, err := layout.spans(ctx, client, append([]string{layout.Internal}, layout.Events...)...); err != nil {
			s.UnknownLag(err)
		} else {
			s.measureLag(spans, states)
		}
	}
	s.warn(states)
	s.noteStall(states)
	s.noteReceivers(ctx, st)
	return s, nil
}

// UnknownLag warns that Kafka could not be asked.
func (s *Status) UnknownLag(cause error) {
	s.Warnings = append(s.Warnings, "the lag is unknown: "+cause.Error())
}

func (s *Status) measureLag(spans map[kafka.Log]kafka.Span, states []store.PartitionState) {
	s.Lag = new(int64)
	for log, span := range spans {
		lag := span.End - span.Start
		if len(states) > 0 {
			home := log.Partition % len(states)
			lag = min(lag, max(0, span.End-states[home].Cursors[log.String()].Next))
			s.Partitions[home].Lag += lag
		}
		*s.Lag += lag
	}
}

func (s *Status) warn(states []store.PartitionState) {
	warn := func(format string, args ...any) {
		if warning := fmt.Sprintf(format, args...); !slices.Contains(s.Warnings, warning) {
			s.Warnings = append(s.Warnings, warning)
		}
	}
	var idle []int
	var inputs []string
	crowded := false
	for home, state := range states {
		switch {
		case s.Partitions[home].Processor == "":
			idle = append(idle, home)
		case state.Refusal != "":
			warn("%s", state.Refusal)
		}
		if s.Partitions[home].Processor == "" {
			continue
		}
		if state.Retention != "" {
			warn("%s", state.Retention)
		}
		if inputs == nil {
			inputs = state.Inputs
		} else if state.Inputs != nil && !slices.Equal(slices.Sorted(slices.Values(inputs)), slices.Sorted(slices.Values(state.Inputs))) {
			warn("some processors read %v and others %v, so some partitions wait: give all the same kafka.topics.events", inputs, state.Inputs)
		}
		if state.StrayType != "" && time.Since(state.StrayTypeAt) < time.Hour && !crowded {
			crowded = true
			warn("thousands of types have only one user each, such as %.100q. "+
				"The type field probably holds an id, a URL or free text: set input.type_field, or fold such types with input.rename", state.StrayType)
		}
	}
	if len(states) == 0 {
		warn("no processor has started yet")
	} else if len(idle) > 0 {
		warn("no processor is at work on partitions %v: see the log and /readyz of 'nextwhen serve'", idle)
	}
	if r, c := s.Recent, s.Counts; r.Rejecting {
		warn("%s of the newest %s %s rejected: 'nextwhen tail --rejects --from-start' shows why", display.Count(r.Rejected), display.Counted(r.Records, "record"), display.Agreeing(r.Rejected, "was", "were"))
	} else if r.Rejected > 0 && c.Rejected*10 > c.Records {
		warn("%s of %s %s rejected: 'nextwhen tail --rejects --from-start' shows why", display.Count(c.Rejected), display.Counted(c.Records, "record"), display.Agreeing(c.Rejected, "was", "were"))
	}
	if at := slices.IndexFunc(states, func(state store.PartitionState) bool { return state.Unread != "" }); at >= 0 {
		warn("%s of attributes or amounts could not be read, and %s as missing, such as %s", display.Counted(s.Counts.Unread, "value"), display.Agreeing(s.Counts.Unread, "counts", "count"), states[at].Unread)
	}
	if s.Counts.Expired > 0 {
		warn("Kafka deleted %d %s: raise the topics' retention, and load the gap with 'nextwhen backfill'", s.Counts.Expired,
			display.Agreeing(s.Counts.Expired, "record before it was read, so histories lack it", "records before they were read, so histories lack them"))
	}
	if s.Counts.Damaged > 0 {
		warn("%d stored %s damaged and started afresh: only nextwhen may write to its keys. 'nextwhen rebuild' restores what Kafka holds", s.Counts.Damaged, display.Agreeing(s.Counts.Damaged, "history was", "histories were"))
	}
	if s.Counts.Evicted > 0 {
		warn("Redis has lost some of its keys, so histories may lack the names of types or repeat a few events: set maxmemory-policy noeviction, then run 'nextwhen rebuild'")
	}
}
