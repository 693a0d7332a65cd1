package online

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"
)

// After a death the next run waits firstPause, and pauseGrowth times as long after each further one.
const (
	firstPause, longestPause = 5 * time.Second, 6 * time.Hour
	pauseGrowth              = 6
)

var errPanic = errors.New("training panicked")

// guarded turns a panic into an error: the learner may share its process with predictions, which must go on.
func guarded(do func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			message, _, _ := strings.Cut(fmt.Sprint(cause), "\n") // a worker's stack may follow
			err = fmt.Errorf("%w: %s", errPanic, message)
		}
	}()
	return do()
}

// Death describes a run whose process ended under it, which no panic handler sees:
// for want of memory, say. The run may be the cause, so it is not repeated at once.
type Death struct {
	// InARow counts this death and those just before it.
	InARow int       `json:"in_a_row"`
	Retry  time.Time `json:"retry"`
	// Requests are those of the run that still wait. They outlive one death, and fail with the second.
	Requests []string `json:"requests,omitempty"`
}

// holdsBack reports whether a run for these requests must wait. One that is asked for anew need not.
func (d *Death) holdsBack(requests []string) bool {
	return d != nil && time.Now().Before(d.Retry) && !slices.ContainsFunc(requests, func(id string) bool { return !slices.Contains(d.Requests, id) })
}

func (s *schedule) mark(ctx context.Context, run Run) error {
	note, err := json.Marshal(run)
	if err != nil {
		return err
	}
	s.marked = true
	return s.store.MarkRunning(ctx, s.lease, note)
}

// unmark takes away the note of a run that ended alive, also when the process is stopping.
func (s *schedule) unmark(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	s.marked = s.store.MarkRunning(ctx, s.lease, nil) != nil
}

// recordDeath records the run that an earlier learner left unfinished, if there is one.
func (s *schedule) recordDeath(ctx context.Context) error {
	note, err := s.store.Running(ctx)
	if err != nil || note == nil || s.marked {
		return err
	}
	var run Run
	if json.Unmarshal(note, &run) != nil {
		run = Run{Started: time.Now().UTC()} // a damaged note still tells of a death
	}
	run.Number, run.Death = s.runs+1, &Death{InARow: 1}
	if s.death != nil {
		run.Death.InARow += s.death.InARow
	} else {
		run.Requests, run.Death.Requests = nil, run.Requests
	}
	wait := firstPause
	for range run.Death.InARow - 1 {
		wait = min(longestPause, pauseGrowth*wait)
	}
	run.Death.Retry = time.Now().UTC().Add(wait)
	reason := fmt.Sprintf("its process died or froze during the run (%d in a row): look in its log for a crash, or a kill for want of memory; the next try is at %s UTC, or on 'nextwhen retrain'",
		run.Death.InARow, run.Death.Retry.Format(time.DateTime))
	return s.record(ctx, &run, Outcome{Findings: Findings{Verdict: Failed, Reason: reason}}, 0)
}
