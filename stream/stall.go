package stream

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/nextwhen/nextwhen/internal/alert"
	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/store"
)

// A stall shows only in the feed as a whole. Each home keeps tallies in its state, and holds
// its overdue users. The first home judges the sum, and the others read its verdict from its state.

// feedState is a home's part in that. It names no user, and has the version of the state that holds it.
type feedState struct {
	Logs alert.Tallies `json:"logs"`
	// Monitor is the first home's alone.
	Monitor alert.Monitor `json:"monitor,omitzero"`
}

// watchesFeed reports whether stalls are looked for.
func (o *Options) watchesFeed() bool { return o.Query.Overdue > 0 && o.Alerts.MaxHold > 0 }

// decodeFeed takes a damaged state as none, which can repeat one alert.
func decodeFeed(stored json.RawMessage) (f feedState) {
	if json.Unmarshal(stored, &f) != nil || f.Logs == nil {
		return feedState{Logs: alert.Tallies{}}
	}
	return f
}

func (h *home) encodeFeed() json.RawMessage {
	if !h.options.watchesFeed() {
		return nil
	}
	encoded, _ := json.Marshal(&h.feed) // its numbers are finite
	return encoded
}

// readFeed returns the first home's verdict, and the sum of all homes' tallies.
func (p *Processor) readFeed(ctx context.Context, states []store.PartitionState) (verdict alert.Verdict, reading *alert.Reading, err error) {
	reading = &alert.Reading{Logs: alert.Tallies{}}
	covered := make([]store.Coverage, len(states))
	for home, state := range states {
		feed := decodeFeed(state.Feed)
		if home == 0 {
			verdict = feed.Monitor.Verdict
		}
		if state.Swept == nil {
			return verdict, nil, nil
		}
		if covered[home] = state.Covered; home == 0 || state.Swept.Stream < reading.Swept {
			reading.Swept = state.Swept.Stream
		}
		for log, tally := range feed.Logs {
			reading.Logs.Add(log, tally)
		}
	}
	reading.Ran = func() []alert.Span { return runningSpans(covered...) }
	reading.Fleet, err = p.store.Scheduled(ctx, len(states))
	return verdict, reading, err
}

// runningSpans returns the spans in which a feed was running, by its homes' coverage.
func runningSpans(homes ...store.Coverage) (spans []alert.Span) {
	for _, period := range store.Unite(homes...) {
		spans = append(spans, alert.Span{From: period.From, Until: period.Until})
	}
	return spans
}

func (h *home) judgeFeed(reading *alert.Reading) {
	if h.partition == 0 && reading != nil {
		h.feed.Monitor.Read(reading, h.options.Alerts, alertSink{h})
	}
}

// StallStatus describes a stall of the feed that has not ended.
type StallStatus struct {
	// Incident is the id of its alert, and Since the stream's time at its start.
	Incident string    `json:"incident"`
	Since    time.Time `json:"since"`
	Seconds  float64   `json:"seconds"`
	// Users have fallen silent, and their overdue alerts wait.
	Users int64 `json:"users"`
	// Partitions are the input's that bring nothing, unless that is all of them.
	Partitions []string `json:"partitions"`
}

func (s *Status) noteStall(states []store.PartitionState) {
	if len(states) == 0 {
		return
	}
	monitor := decodeFeed(states[0].Feed).Monitor
	stall := monitor.OpenStall()
	if stall == nil || !stall.Raised {
		return
	}
	users, logs := monitor.Missing()
	s.Stall = &StallStatus{stall.ID(), stall.From.UTC(), stall.Until.Since(stall.From), users, append([]string{}, logs...)}
	where := ""
	if len(logs) > 0 {
		where = " on " + strings.Join(logs, ", ")
	}
	s.Warnings = append(s.Warnings, fmt.Sprintf("the feed has stalled%s for %s: %s users fell silent together, and their overdue alerts wait. Check what sends the events",
		where, display.Seconds(s.Stall.Seconds), display.Count(users)))
}
