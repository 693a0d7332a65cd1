package online

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/nextwhen/nextwhen/store"
)

// Verdict says how a run ended.
type Verdict string

// The verdicts.
const (
	// Published is a candidate that passed the gate and now serves.
	Published Verdict = "published"
	// Waiting is one that passed and was stored, but waits for a promotion.
	Waiting Verdict = "waiting"
	// Passed is one that passed and was not stored: the verdict of a dry run.
	Passed Verdict = "passed"
	// Refused is one that the gate turned down.
	Refused Verdict = "refused"
	// TooLittleData is a run with too few events to fit a candidate, or to judge it.
	TooLittleData Verdict = "too_little_data"
	// Failed is a run that ended in an error.
	Failed Verdict = "failed"
)

// Trigger says why a run started.
type Trigger string

// The triggers.
const (
	// Requested is a run that an operator asked for.
	Requested Trigger = "request"
	// Timer is the periodic run.
	Timer Trigger = "timer"
	// MoreData is the first run, or one on far more data than the last had.
	MoreData Trigger = "more_data"
	// QualityDrop is a run that followed a fall in live quality.
	QualityDrop Trigger = "quality_drop"
	// Retry is a run that followed the death of one.
	Retry Trigger = "retry"
)

// Findings are a verdict and its figures.
type Findings struct {
	Verdict Verdict `json:"verdict"`
	Reason  string  `json:"reason"`
	Family  string  `json:"family,omitempty"`
	// WarmFrom is the version that the candidate started from, if any.
	WarmFrom int    `json:"warm_from,omitempty"`
	Window   Window `json:"window"`
	Gate     *Gate  `json:"gate,omitempty"`
}

// Window describes the data of a run.
type Window struct {
	From  time.Time `json:"from"`
	Until time.Time `json:"until"`
	// Undated marks times with no calendar, which are stored as if they counted from 1970.
	Undated bool `json:"undated,omitempty"`
	// Events counts those that can be predicted: all but each user's first.
	Events int `json:"events"`
	Users  int `json:"users"`
	// Ahead counts the logged events past Until that were left out because some partition lagged.
	Ahead int `json:"ahead"`
	// Change, if not nil, is when the process changed: the candidate learned mostly from later events.
	Change *time.Time `json:"change,omitempty"`
	// Omitted lists the spans that were left out, oldest first.
	Omitted []Omission `json:"omitted,omitempty"`
	// Accepted, if not nil, is the time up to which a garbled period was learned from, as a lasting change.
	Accepted *time.Time `json:"accepted,omitempty"`
}

// Run is the stored record of one run.
type Run struct {
	Number  int       `json:"run"`
	Started time.Time `json:"started"`
	Seconds float64   `json:"seconds"`
	Trigger Trigger   `json:"trigger"`
	// Cause gives the figures behind a QualityDrop.
	Cause string `json:"cause,omitempty"`
	Request
	// Requests are the ids of those that the run answered.
	Requests []string `json:"requests,omitempty"`
	// Version is that of the candidate, if it was stored.
	Version int `json:"version,omitempty"`
	Findings
	Log LogState `json:"log"`
	// Death is set if the run's process died under it.
	Death *Death `json:"death,omitempty"`
}

// LogState is the training log as a run found it.
type LogState struct {
	// Entries counts its events, context included; Added, all that it was ever given.
	Entries int   `json:"entries"`
	Added   int64 `json:"added"`
	// Share is the share of users that it keeps.
	Share float64 `json:"share"`
}

// Runs returns the records of at most limit runs, newest first.
func Runs(ctx context.Context, s *store.Store, limit int) ([]Run, error) {
	stored, err := s.Runs(ctx, limit)
	if err != nil {
		return nil, err
	}
	runs := make([]Run, len(stored))
	for i, text := range stored {
		if err := json.Unmarshal([]byte(text), &runs[i]); err != nil {
			return nil, fmt.Errorf("the record of a run is damaged: %w", err)
		}
	}
	return runs, nil
}
