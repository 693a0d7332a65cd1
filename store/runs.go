package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"
)

// AddRequest asks the learner for a run. The request stays until an Update
// answers it, so it outlives a learner that dies on the way.
func (s *Store) AddRequest(ctx context.Context, id string, request json.RawMessage) error {
	if err := s.client.HSet(ctx, s.modelKey("requests"), id, []byte(request)).Err(); err != nil {
		return fmt.Errorf("ask for a run: %w", err)
	}
	return nil
}

// Requests returns the requests that wait for a run, by id.
func (s *Store) Requests(ctx context.Context) (map[string]string, error) {
	requests, err := s.client.HGetAll(ctx, s.modelKey("requests")).Result()
	if err != nil {
		return nil, fmt.Errorf("read the requests for a run: %w", err)
	}
	return requests, nil
}

// Runs returns the records of at most limit runs, newest first.
func (s *Store) Runs(ctx context.Context, limit int) ([]string, error) {
	runs, err := s.client.LRange(ctx, s.modelKey("runs"), 0, int64(limit)-1).Result()
	if err != nil {
		return nil, fmt.Errorf("read the record of runs: %w", err)
	}
	return runs, nil
}

var markRunning = redis.NewScript(`
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
if ARGV[2] == '' then redis.call('DEL', KEYS[2]) else redis.call('SET', KEYS[2], ARGV[2]) end
return 1`)

// MarkRunning notes that a run has started, or with nil that it was given up. Recording
// a run takes the note away too, so one that a new learner finds is of a run that died.
func (s *Store) MarkRunning(ctx context.Context, lease Lease, run json.RawMessage) error {
	held, err := markRunning.Run(ctx, s.client, []string{s.modelKey("fence"), s.modelKey("running")}, string(lease), string(run)).Bool()
	if err != nil {
		return fmt.Errorf("note the run under way: %w", err)
	}
	if !held {
		return ErrLeaseLost
	}
	return nil
}

// Running returns the note that MarkRunning left, or nil.
func (s *Store) Running(ctx context.Context) (json.RawMessage, error) {
	run, err := s.client.Get(ctx, s.modelKey("running")).Bytes()
	if errors.Is(err, redis.Nil) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read the run under way: %w", err)
	}
	return run, nil
}

func (s *Store) queueRun(ctx context.Context, pipe redis.Pipeliner, run []byte, answered []string) {
	pipe.Del(ctx, s.modelKey("running"))
	pipe.LPush(ctx, s.modelKey("runs"), run)
	pipe.LTrim(ctx, s.modelKey("runs"), 0, keptRuns-1)
	if len(answered) > 0 {
		pipe.HDel(ctx, s.modelKey("requests"), answered...)
	}
}
