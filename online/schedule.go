package online

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"github.com/nextwhen/nextwhen/store"
)

const (
	// firstEntries is the size of log that is enough for a first model.
	firstEntries = 500
	// A fall in quality brings the next run forward, but to no less than learn.every over dropSpacing.
	dropSpacing = 10
	// recalledRuns is how far back a new learner looks for a run that was not dry.
	recalledRuns = 20
)

// schedule decides when to run, and does.
type schedule struct {
	*Learner
	lease store.Lease
	began time.Time
	// runs is the number of the last run, and last the last that was not dry; recalled, that both are known.
	runs     int
	last     Run
	recalled bool
}

func (s *schedule) step(ctx context.Context) error {
	if !s.recalled {
		runs, err := Runs(ctx, s.store, recalledRuns)
		if err != nil {
			return err
		}
		for _, run := range slices.Backward(runs) {
			s.note(run)
		}
		s.recalled = true
	}
	run, err := s.due(ctx)
	if err != nil || run.Trigger == "" {
		return err
	}
	if err := s.perform(ctx, run); err != nil {
		s.recalled = false // it may have been recorded all the same
		return err
	}
	return nil
}

func (s *schedule) note(run Run) {
	if s.runs = run.Number; !run.DryRun {
		s.last = run
	}
}

// due returns the run to start now, which has no trigger if there is none.
func (s *schedule) due(ctx context.Context) (run Run, err error) {
	if run.Request, run.Requests, err = oldestRequests(ctx, s.store); err != nil || len(run.Requests) > 0 {
		run.Trigger = Requested
		return run, err
	}
	partitions, err := s.store.Partitions(ctx)
	if err != nil {
		return run, err
	}
	size, err := s.store.LogSize(ctx, len(partitions))
	if err != nil {
		return run, err
	}
	idle, every := time.Since(s.began), s.config.Settings.Every
	if s.last.Number > 0 {
		idle = time.Since(s.last.Started)
	}
	fresh := size.Added != s.last.Log.Added
	var drop string
	s.locked(func() { drop = s.monitor.drop })
	switch {
	case fresh && size.Entries >= max(firstEntries, 2*s.last.Log.Entries),
		s.last.Window.Ahead > max(strays, s.last.Window.Events/4) && laggingAt(partitions) == nil:
		run.Trigger = MoreData
	case fresh && drop != "" && idle >= every/dropSpacing:
		run.Trigger, run.Cause = QualityDrop, drop
	case (fresh || s.last.Verdict == Failed || s.last.Window.Ahead > strays) && idle >= every:
		run.Trigger = Timer
	}
	return run, nil
}

// perform does a run, and records it. If it returns an error, the run's requests still wait.
func (s *schedule) perform(ctx context.Context, run Run) error {
	run.Number, run.Started = s.runs+1, time.Now().UTC()
	running := &Running{Trigger: run.Trigger, Requests: run.Requests}
	s.locked(func() {
		if s.activity.Running = running; !run.DryRun {
			s.monitor.drop = ""
		}
	})
	defer s.locked(func() { s.activity.Running = nil })

	var outcome Outcome
	attempt, rival, err := s.prepare(ctx, &run)
	switch {
	case errors.Is(err, store.ErrDamagedLog):
		outcome.Verdict, outcome.Reason = Failed, err.Error()
	case err != nil:
		return err
	default:
		attempt.Progress = func(done float64) { s.locked(func() { running.Done = done }) }
		outcome = attempt.Run(ctx)
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	run.Seconds = time.Since(run.Started).Seconds()
	err = s.store.Update(ctx, s.lease, func(state store.Registry) (store.Change, error) { return conclude(&run, outcome, rival, state) })
	if err != nil {
		return err
	}
	s.note(run)
	level := slog.LevelInfo
	if run.Verdict == Failed {
		level = slog.LevelError
	}
	s.config.Logger.Log(ctx, level, "retrained", "verdict", run.Verdict, "version", run.Version, "trigger", run.Trigger,
		"events", run.Window.Events, "took", time.Since(run.Started).Round(time.Millisecond), "reason", run.Reason)
	return nil
}

// prepare reads what a run needs, and the version that is live at its start.
func (s *schedule) prepare(ctx context.Context, run *Run) (attempt Attempt, live int, err error) {
	// Watermarks come first: the log can only have gone further by the time it is read.
	partitions, err := s.store.Partitions(ctx)
	if err != nil {
		return attempt, 0, err
	}
	size, err := s.store.LogSize(ctx, len(partitions))
	if err != nil {
		return attempt, 0, err
	}
	run.Log = LogState{Entries: size.Entries, Added: size.Added}
	log, err := s.store.ReadLog(ctx, len(partitions), s.config.Limits)
	if err != nil {
		return attempt, 0, err
	}
	run.Log.Share = log.Share
	attempt = Attempt{Config: s.config, Log: &log.Log, Lagging: laggingAt(partitions), FromScratch: run.FromScratch}
	infos, err := storedInfos(ctx, s.store)
	for _, info := range infos {
		if len(info.Slicing.Eras) > 0 {
			attempt.Slicing = info.Slicing
		}
		if info.Live {
			live = info.Version
			attempt.Live, err = s.incumbent(ctx, info.VersionInfo)
		}
	}
	return attempt, live, err
}

// incumbent returns nil for a damaged version, so that a run can replace it.
func (s *schedule) incumbent(ctx context.Context, info VersionInfo) (*Incumbent, error) {
	snapshot, _, err := Load(ctx, s.store, info.Version)
	if errors.Is(err, store.ErrDamagedVersion) {
		s.config.Logger.Warn("the live version is damaged, so this run starts from scratch", "error", err)
		return nil, nil
	}
	live := &Incumbent{Version: info.Version, Snapshot: snapshot}
	if info.Run == nil {
		live.Imported = info.Created
	}
	return live, err
}

// conclude completes a run's record, and returns the change that stores it with
// its candidate. rival is the version that was live when the run started.
func conclude(run *Run, outcome Outcome, rival int, state store.Registry) (change store.Change, err error) {
	change, run.Findings = state.Keep(), outcome.Findings
	if outcome.Verdict == Passed && !run.DryRun {
		run.Version, run.Verdict = state.Newest+1, Waiting
		switch {
		case state.Pinned:
			run.Reason += fmt.Sprintf(", but version %d is pinned", state.Live)
		case state.Live != rival:
			run.Reason += fmt.Sprintf(", but version %d became live during the run", state.Live)
		default:
			run.Verdict, change.Live = Published, run.Version
		}
		if change.Add, err = newVersion(run.Version, outcome.Candidate, outcome.File, run, outcome.Slicing); err != nil {
			return change, err
		}
	}
	change.Answered = run.Requests
	change.Run, err = json.Marshal(run)
	return change, err
}
