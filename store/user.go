package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/codec"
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
	// The partition's list only grows, so a later read names every type. Until then, a type's position stands for it.
	const unnamed = 1 << 30
	p, table, names := &profile.Profile{}, codec.NewTable(), map[event.Type]*redis.StringCmd{}
	pipe, key := s.client.Pipeline(), s.partitionKey(partition, typesKey)
	table.Beyond = func(position int) event.Type {
		t := event.Type(unnamed + position)
		if names[t] == nil {
			names[t] = pipe.LIndex(ctx, key, int64(position))
		}
		return t
	}
	if err := profile.NewPacker(table).Unpack(p, data); err != nil {
		return p, table.Types, err
	}
	if _, err := pipe.Exec(ctx); errors.Is(err, redis.Nil) {
		return &profile.Profile{}, table.Types, ErrDamaged
	} else if err != nil {
		return nil, nil, fmt.Errorf("read the names of types: %w", err)
	}
	p.Retype(func(t event.Type) event.Type {
		if t < unnamed {
			return t
		}
		return table.Types.Intern(names[t].Val())
	})
	return p, table.Types, nil
}
