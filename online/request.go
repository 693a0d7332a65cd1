package online

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/nextwhen/nextwhen/store"
)

const (
	// startGrace is how long Ask waits for a learner that is just starting.
	startGrace = 2 * time.Second
	// awaitedRuns is how many of the newest runs Await looks through for its own.
	awaitedRuns = 10
)

// ErrNoLearner says that no process is learning on this Redis and namespace.
var ErrNoLearner = errors.New("no learner is alive")

// Request says how a run should differ from the usual.
type Request struct {
	// FromScratch starts from new weights instead of the live model's.
	FromScratch bool `json:"from_scratch,omitempty"`
	// DryRun judges the candidate, and then drops it.
	DryRun bool `json:"dry_run,omitempty"`
	// Accept learns from a garbled period that is being held back.
	Accept bool `json:"accept,omitempty"`
}

// Ask asks the learner for a run, and returns the request's id. Like requests
// that wait at the same time are answered by one run.
func Ask(ctx context.Context, s *store.Store, request Request) (string, error) {
	if _, err := awaitLearner(ctx, s, startGrace); err != nil {
		return "", err
	}
	stored, err := json.Marshal(request)
	if err != nil {
		return "", err
	}
	// Ids sort by age, so that no kind of request starves.
	id := time.Now().UTC().Format("20060102T150405.000-") + rand.Text()[:8]
	return id, s.AddRequest(ctx, id, stored)
}

// Await returns the run that answers a request. While that run is under way,
// progress is told how far it is. If the learner dies, Await gives another the time to take over.
func Await(ctx context.Context, s *store.Store, id string, progress func(done float64)) (Run, error) {
	for {
		// A request ends in the same step that records its run, so it must be looked for first.
		requests, err := s.Requests(ctx)
		if err != nil {
			return Run{}, err
		}
		if _, waiting := requests[id]; !waiting {
			return answerTo(ctx, s, id)
		}
		activity, err := awaitLearner(ctx, s, leaseLife)
		if err != nil {
			return Run{}, err
		}
		if activity.Running != nil && slices.Contains(activity.Running.Requests, id) {
			progress(activity.Running.Done)
		}
		if err := pause(ctx, pollEvery/2); err != nil {
			return Run{}, err
		}
	}
}

func answerTo(ctx context.Context, s *store.Store, id string) (Run, error) {
	runs, err := Runs(ctx, s, awaitedRuns)
	if err != nil {
		return Run{}, err
	}
	if at := slices.IndexFunc(runs, func(r Run) bool { return slices.Contains(r.Requests, id) }); at >= 0 {
		return runs[at], nil
	}
	return Run{}, errors.New("the request is gone, as after a loss of Redis's data: ask again")
}

func awaitLearner(ctx context.Context, s *store.Store, patience time.Duration) (*Activity, error) {
	for deadline := time.Now().Add(patience); ; {
		if activity, err := readActivity(ctx, s); activity != nil || err != nil {
			return activity, err
		}
		if time.Now().After(deadline) {
			return nil, ErrNoLearner
		}
		if err := pause(ctx, pollEvery); err != nil {
			return nil, err
		}
	}
}

// oldestRequests returns the oldest waiting request, and the ids of all like it.
func oldestRequests(ctx context.Context, s *store.Store) (oldest Request, ids []string, err error) {
	waiting, err := s.Requests(ctx)
	for _, id := range slices.Sorted(maps.Keys(waiting)) {
		var request Request
		if json.Unmarshal([]byte(waiting[id]), &request) != nil {
			request = Request{DryRun: true} // answer it, and change nothing
		}
		if len(ids) == 0 || request == oldest {
			oldest, ids = request, append(ids, id)
		}
	}
	return oldest, ids, err
}

func pause(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-time.After(d):
		return nil
	}
}
