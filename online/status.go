package online

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/nextwhen/nextwhen/store"
)

// Status is the state of learning, as any process can read it from Redis.
type Status struct {
	// Model is the live version, or nil while the running baseline answers.
	Model *VersionInfo `json:"model"`
	// Waiting is the newest version, if it has never served.
	Waiting int  `json:"waiting,omitempty"`
	LastRun *Run `json:"last_run"`
	// Held is the garbled period that the last run held back, if it did.
	Held *Omission `json:"held,omitempty"`
	// Learner is nil when none is alive.
	Learner *Activity `json:"learner"`
	// Quality is that of the live version on arriving events: recent ones if
	// the learner has seen enough, and otherwise all. It is nil until one is scored.
	Quality *Quality `json:"quality"`
}

// Activity is what the active learner says of itself.
type Activity struct {
	Host  string    `json:"host"`
	Since time.Time `json:"since"`
	// Running is nil between runs.
	Running *Running `json:"running,omitempty"`
	// Recent is the latest stretch of live quality that it has looked at.
	Recent *Quality `json:"recent,omitempty"`
}

// Running is a run under way.
type Running struct {
	Trigger  Trigger  `json:"trigger"`
	Requests []string `json:"requests,omitempty"`
	// Done is the share of the work, from 0 to 1.
	Done float64 `json:"done"`
}

// ReadStatus returns the state of learning.
func ReadStatus(ctx context.Context, s *store.Store) (Status, error) {
	var status Status
	versions, errVersions := Versions(ctx, s)
	runs, errRuns := Runs(ctx, s, 1)
	activity, errActivity := readActivity(ctx, s)
	if err := errors.Join(errVersions, errRuns, errActivity); err != nil {
		return status, err
	}
	for _, v := range versions {
		if v.Live {
			status.Model = &v
		}
	}
	if len(versions) > 0 && !versions[0].Served {
		status.Waiting = versions[0].Version
	}
	if len(runs) > 0 {
		status.LastRun, status.Held = &runs[0], runs[0].Window.Held()
	}
	if status.Learner = activity; activity != nil {
		status.Quality, activity.Recent = activity.Recent, nil
	}
	if status.Model == nil {
		status.Quality = nil
	} else if status.Quality == nil || status.Quality.Version != status.Model.Version {
		var err error
		status.Quality, err = ReadQuality(ctx, s, status.Model.Version)
		return status, err
	}
	return status, nil
}

func readActivity(ctx context.Context, s *store.Store) (activity *Activity, err error) {
	stored, err := s.Activity(ctx)
	if stored != nil {
		if err := json.Unmarshal(stored, &activity); err != nil {
			return nil, fmt.Errorf("the learner's lease is damaged: %w", err)
		}
	}
	return activity, err
}
