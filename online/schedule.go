package online

import (
	"context"
	"slices"
	"time"

	"github.com/nextwhen/nextwhen/store"
)

const (
	// firstEntries is the size of log that is enough for a first model.
	firstEntries = 500
	// A fall in quality brings the next run forward, but to no less than learn.every over dropSpacing.
	dropSpacing = 10
	// backlogPatience is how long a request waits for processors to catch up: it often follows a replay.
	backlogPatience = 5 * time.Second
	// recalledRuns is how far back a new learner looks for a run that was not dry.
	recalledRuns = 20
)

// schedule decides when to run, and does.
type schedule struct {
	*Learner
	keeper *upkeep
	lease  store.Lease
	began  time.Time
	// unhurried is when no request last waited for a backlog to end.
	unhurried time.Time
	// runs is the number of the last run, and last the last that was not dry; recalled, that both are known.
	runs     int
	last     Run
	recalled bool
	// death is that of the last run, if it died; marked, that Redis may still hold this learner's note of a run.
	death  *Death
	marked bool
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
		if err := s.recordDeath(ctx); err != nil {
			return err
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
	s.unhurried = time.Now()
	return nil
}

func logSize(ctx context.Context, s *store.Store) ([]store.PartitionState, store.LogSize, error) {
	partitions, err := s.Partitions(ctx)
	if err != nil {
		return nil, store.LogSize{}, err
	}
	size, err := s.LogSize(ctx, len(partitions))
	return partitions, size, err
}

func (s *schedule) note(run Run) {
	if s.runs, s.death = run.Number, run.Death; !run.DryRun {
		s.last = run
	}
}

// due returns the run to start now, which has no trigger if there is none.
func (s *schedule) due(ctx context.Context) (run Run, err error) {
	if run.Request, run.Requests, err = oldestRequests(ctx, s.store); err != nil {
		return run, err
	}
	if s.death.holdsBack(run.Requests) {
		return Run{}, nil
	}
	partitions, size, err := logSize(ctx, s.store)
	if err != nil {
		return run, err
	}
	if len(run.Requests) == 0 || !slices.ContainsFunc(partitions, func(p store.PartitionState) bool { return p.Backlog }) {
		s.unhurried = time.Now()
	} else if time.Since(s.unhurried) < backlogPatience {
		return Run{}, nil
	}
	idle, every := time.Since(s.began), s.config.Settings.Every
	if s.last.Number > 0 {
		idle = time.Since(s.last.Started)
	}
	fresh := size.Added != s.last.Log.Added
	var drop string
	s.locked(func() { drop = s.monitor.drop })
	switch {
	case len(run.Requests) > 0:
		run.Trigger = Requested
	case s.death != nil:
		run.Trigger = Retry
	case fresh && size.Entries >= max(firstEntries, 2*s.last.Log.Entries),
		s.last.Window.Ahead > s.last.Window.Events/4 && LaggingAt(partitions) == nil:
		run.Trigger = MoreData
	case fresh && drop != "" && idle >= every/dropSpacing:
		run.Trigger, run.Cause = QualityDrop, drop
	case (fresh || s.last.Verdict == Failed || s.last.Window.Ahead > 0) && idle >= every:
		run.Trigger = Timer
	}
	return run, nil
}
