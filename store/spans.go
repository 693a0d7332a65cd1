package store

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"
)

// The keys of the spans that training leaves out: a set, and a count of its changes.
const leftOutKey, leftOutChangesKey = "left_out", "left_out:changes"

// LeftOut returns the spans of time that training leaves out, as they were given, in no order.
func (s *Store) LeftOut(ctx context.Context) ([]string, error) {
	spans, err := s.client.SMembers(ctx, s.modelKey(leftOutKey)).Result()
	if err != nil {
		return nil, fmt.Errorf("read the spans that are left out: %w", err)
	}
	return spans, nil
}

// SetLeftOut adds a span to those that training leaves out, or removes it.
func (s *Store) SetLeftOut(ctx context.Context, span string, leftOut bool) error {
	_, err := s.client.TxPipelined(ctx, func(pipe redis.Pipeliner) error {
		if leftOut {
			pipe.SAdd(ctx, s.modelKey(leftOutKey), span)
		} else {
			pipe.SRem(ctx, s.modelKey(leftOutKey), span)
		}
		pipe.Incr(ctx, s.modelKey(leftOutChangesKey))
		return nil
	})
	if err != nil {
		return fmt.Errorf("change the spans that are left out: %w", err)
	}
	return nil
}
