package store

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

// Lease names one learner's claim to be the only one. The key "lease" holds what
// that learner is doing, and expires. The key "fence" holds its name until
// another takes over, so a learner that was paused can publish nothing stale.
type Lease string

// ErrLeaseLost says that another learner has taken over, or that Redis has lost the lease.
var ErrLeaseLost = errors.New("this is no longer the active learner")

// NewLease returns a name that no learner has had.
func NewLease() Lease { return Lease(rand.Text()) }

var holdLease = redis.NewScript(`
if redis.call('GET', KEYS[2]) ~= ARGV[1] then
  if ARGV[4] == '0' or redis.call('EXISTS', KEYS[1]) == 1 then return 0 end
  redis.call('SET', KEYS[2], ARGV[1])
end
redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3])
return 1`)

var releaseLease = redis.NewScript(`
if redis.call('GET', KEYS[2]) == ARGV[1] then redis.call('DEL', KEYS[1], KEYS[2]) end
return 1`)

func (s *Store) leaseKeys() []string { return []string{s.modelKey("lease"), s.modelKey("fence")} }

// Acquire takes the lease for a while, and reports false if another learner holds it.
func (s *Store) Acquire(ctx context.Context, lease Lease, activity json.RawMessage, life time.Duration) (bool, error) {
	return s.hold(ctx, lease, activity, life, true)
}

// Renew extends the lease, or returns ErrLeaseLost.
func (s *Store) Renew(ctx context.Context, lease Lease, activity json.RawMessage, life time.Duration) error {
	held, err := s.hold(ctx, lease, activity, life, false)
	if err == nil && !held {
		return ErrLeaseLost
	}
	return err
}

func (s *Store) hold(ctx context.Context, lease Lease, activity []byte, life time.Duration, take bool) (bool, error) {
	held, err := holdLease.Run(ctx, s.client, s.leaseKeys(), string(lease), activity, life.Milliseconds(), take).Bool()
	if err != nil {
		return false, fmt.Errorf("hold the learner's lease: %w", err)
	}
	return held, nil
}

// Release lets another learner take over at once.
func (s *Store) Release(ctx context.Context, lease Lease) error {
	if err := releaseLease.Run(ctx, s.client, s.leaseKeys(), string(lease)).Err(); err != nil {
		return fmt.Errorf("release the learner's lease: %w", err)
	}
	return nil
}

// Activity returns what the active learner last said of itself, or nil if none is alive.
func (s *Store) Activity(ctx context.Context) (json.RawMessage, error) {
	activity, err := s.client.Get(ctx, s.modelKey("lease")).Bytes()
	if errors.Is(err, redis.Nil) {
		return nil, nil
	}
	if err != nil {
		return nil, fmt.Errorf("read the learner's lease: %w", err)
	}
	return activity, nil
}

func (s *Store) checkFence(ctx context.Context, tx *redis.Tx, lease Lease) error {
	if lease == "" {
		return nil
	}
	holder, err := tx.Get(ctx, s.modelKey("fence")).Result()
	if err != nil && !errors.Is(err, redis.Nil) {
		return fmt.Errorf("check the learner's lease: %w", err)
	}
	if Lease(holder) != lease {
		return ErrLeaseLost
	}
	return nil
}
