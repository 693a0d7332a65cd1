package online

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/nextwhen/nextwhen/store"
)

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

	defer s.unmark(ctx)
	if err := s.mark(ctx, run); err != nil {
		return err
	}
	err := guarded(func() error { return s.attempt(ctx, &run, running) })
	if errors.Is(err, errPanic) {
		return s.record(ctx, &run, Outcome{Findings: Findings{Verdict: Failed, Reason: err.Error()}}, 0)
	}
	return err
}

func (s *schedule) attempt(ctx context.Context, run *Run, running *Running) error {
	attempt, rival, err := s.prepare(ctx, run)
	if err != nil {
		return err
	}
	outcome, superseded := s.train(ctx, attempt, run, running)
	if superseded {
		return nil
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return s.record(ctx, run, outcome, rival)
}

// record stores a run with its candidate, and tells of it.
func (s *schedule) record(ctx context.Context, run *Run, outcome Outcome, rival int) error {
	if run.Death == nil {
		run.Seconds = time.Since(run.Started).Seconds()
	}
	err := s.store.Update(ctx, s.lease, func(state store.Registry) (store.Change, error) { return conclude(run, outcome, rival, state) })
	if err != nil {
		return err
	}
	s.note(*run)
	if s.config.OnRun != nil {
		s.config.OnRun(*run)
	}
	level := slog.LevelInfo
	if run.Verdict == Failed {
		level = slog.LevelError
	}
	s.config.Logger.Log(ctx, level, "retrained", "verdict", run.Verdict, "version", run.Version, "trigger", run.Trigger,
		"events", run.Window.Events, "took", time.Duration(run.Seconds*float64(time.Second)).Round(time.Millisecond), "reason", run.Reason)
	if held := run.Window.Held(); held != nil {
		s.config.Logger.Warn("the newest events look garbled, and were held back from training", "since", held.From, "reason", held.Reason)
	}
	return nil
}

// train runs an attempt, and meanwhile takes in new requests. They join a run that
// has all the data there is. One that has not gives way to them, unless it is half
// done or somebody waits for it.
func (s *schedule) train(ctx context.Context, attempt Attempt, run *Run, running *Running) (outcome Outcome, superseded bool) {
	ctx, stop := context.WithCancel(ctx)
	var listening sync.WaitGroup
	listening.Go(func() {
		s.repeat(ctx, "look for requests", func(ctx context.Context) error {
			request, ids, err := oldestRequests(ctx, s.store)
			if err != nil || len(ids) <= len(run.Requests) || request != run.Request {
				return err
			}
			_, size, errSize := logSize(ctx, s.store)
			spans, errSpans := s.spans(ctx)
			err = errors.Join(errSize, errSpans)
			s.locked(func() {
				if err == nil && size.Added == run.Log.Added && attempt.Lagging == nil && slices.Equal(spans, attempt.Config.Settings.LeaveOut) {
					run.Requests, running.Requests = ids, ids
				} else if superseded = err == nil && len(run.Requests) == 0 && running.Done < 0.5; superseded {
					stop()
				}
			})
			return err
		})
	})
	attempt.Progress = func(done float64) {
		if s.locked(func() { running.Done = done }); s.config.Yield != nil {
			s.config.Yield()
		}
	}
	outcome = attempt.Run(ctx)
	stop()
	listening.Wait()
	return outcome, superseded
}

// prepare reads what a run needs, and the version that is live at its start.
func (s *schedule) prepare(ctx context.Context, run *Run) (attempt Attempt, live int, err error) {
	// A log that is past its bound is cut back first, or the run would be past its own.
	errTrimming := s.keeper.step(ctx)
	// Watermarks come first: the log can only have gone further by the time it is read.
	partitions, size, err := logSize(ctx, s.store)
	if err != nil {
		return attempt, 0, err
	}
	run.Log = LogState{Entries: size.Entries, Added: size.Added}
	if errTrimming != nil {
		return attempt, 0, errTrimming
	}
	log, err := s.store.ReadLog(ctx, len(partitions), s.config.Limits)
	if err != nil {
		return attempt, 0, err
	}
	run.Log.Share = log.Share
	s.keeper.warnOfDamage(log)
	attempt = Attempt{Config: s.config, Log: &log.Log, Lagging: LaggingAt(partitions), FromScratch: run.FromScratch, Accept: run.Accept}
	if attempt.Config.Settings.LeaveOut, err = s.spans(ctx); err != nil {
		return attempt, 0, err
	}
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
	} else {
		live.Accepted = info.Run.Window.Accepted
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
