package stream

import (
	"context"
	"errors"
	"log/slog"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"github.com/nextwhen/nextwhen/store"
)

// health holds what keeps each task of a processor from working.
type health struct {
	log      *slog.Logger
	mu       sync.Mutex
	problems map[string]error
	// An outage fails every task at once and again and again, so its log lines are spaced out.
	loggedAt time.Time
	logged   bool
}

// errStarting is a problem that is not worth a log line.
var errStarting = errors.New("starting")

// report sets a task's problem, or with nil clears it.
func (h *health) report(task string, problem error) {
	const spacing = 10 * time.Second
	h.mu.Lock()
	defer h.mu.Unlock()
	if problem == nil {
		delete(h.problems, task)
		if h.logged && len(h.problems) == 0 {
			h.log.Info("recovered")
			h.logged = false
		}
		return
	}
	h.problems[task] = problem
	if !errors.Is(problem, errStarting) && time.Since(h.loggedAt) > spacing {
		h.log.Warn("waiting out a failure", "task", task, "error", problem)
		h.loggedAt, h.logged = time.Now(), true
	}
}

func (h *health) list() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	var list []string
	for _, problem := range h.problems {
		list = append(list, problem.Error())
	}
	slices.Sort(list)
	return slices.Compact(list)
}

// retry repeats a task until it succeeds, is fenced or ctx ends. Meanwhile its failure is a problem.
func (h *health) retry(ctx context.Context, task string, try func() error) error {
	defer h.report(task, nil)
	return backOff(ctx, func() (bool, error) {
		err := try()
		again := err != nil && ctx.Err() == nil && !errors.Is(err, store.ErrFenced)
		if again {
			h.report(task, err)
		}
		return again, err
	})
}

// backOff calls try until it says not to or ctx ends, with pauses that grow to two seconds.
func backOff(ctx context.Context, try func() (again bool, err error)) error {
	for pause := 20 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		if again, err := try(); !again {
			return err
		}
		if !sleep(ctx, pause/2+rand.N(pause/2)) {
			return ctx.Err()
		}
	}
}

// sleep reports whether the time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(d):
		return true
	}
}

// send reports whether the channel took the value before ctx ended.
func send[T any](ctx context.Context, to chan<- T, value T) bool {
	select {
	case <-ctx.Done():
		return false
	case to <- value:
		return true
	}
}
