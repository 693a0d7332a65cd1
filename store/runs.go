package store

import (
	"context"
	"encoding/json"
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

func (s *Store) queueRun(ctx context.Context, pipe redis.Pipeliner, run []byte, answered []string) {
	pipe.LPush(ctx, s.modelKey("runs"), run)
	pipe.LTrim(ctx, s.modelKey("runs"), 0, keptRuns-1)
	if len(answered) > 0 {
		pipe.HDel(ctx, s.modelKey("requests"), answered...)
	}
}
