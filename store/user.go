package store

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/redis/go-redis/v9"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/profile"
	"github.com/nextwhen/nextwhen/internal/wire"
)

var (
	// ErrDamaged is a stored profile that cannot be read.
	ErrDamaged = profile.ErrDamaged
	// ErrTooNew is state that a later release wrote.
	ErrTooNew = wire.ErrTooNew
)

// Profile reads what a partition holds under an id, and a table of just the types in it.
func (s *Store) Profile(ctx context.Context, partition int, id string) (*profile.Profile, *event.Types, error) {
	data, err := s.client.Get(ctx, s.partitionKey(partition, userPrefix+id)).Bytes()
	if err != nil && !errors.Is(err, redis.Nil) {
		return nil, nil, fmt.Errorf("read a history: %w", err)
	}
	p, types := &profile.Profile{}, event.NewTypes()
	if err := new(profile.Packer).Unpack(p, data, math.MaxInt32); err != nil {
		return p, types, err
	}
	// The partition's table only grows, so a later read names every type.
	pipe, key, names := s.client.Pipeline(), s.partitionKey(partition, typesKey), map[event.Type]*redis.StringCmd{}
	p.Retype(func(t event.Type) event.Type {
		if names[t] == nil {
			names[t] = pipe.LIndex(ctx, key, int64(t))
		}
		return t
	})
	if _, err := pipe.Exec(ctx); errors.Is(err, redis.Nil) {
		return &profile.Profile{}, types, ErrDamaged
	} else if err != nil {
		return nil, nil, fmt.Errorf("read the names of types: %w", err)
	}
	p.Retype(func(t event.Type) event.Type { return types.Intern(names[t].Val()) })
	return p, types, nil
}
