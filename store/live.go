package store

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

// Live is the version that should serve, with all that is needed to put it back into Redis.
type Live struct {
	Version  int             `json:"version"`
	Pinned   bool            `json:"pinned"`
	File     []byte          `json:"file"`
	Graph    Graph           `json:"graph"`
	Info     json.RawMessage `json:"info"`
	Newest   int             `json:"newest"`
	Revision int64           `json:"revision"`
}

// SyncModel returns the live version, or nil if there is none. held is what it
// last returned, or nil. If nothing has changed it returns held, after one round
// trip. If Redis has lost held, it first puts back the model, its θ and its pin.
func (s *Store) SyncModel(ctx context.Context, held *Live) (*Live, error) {
	state, err := s.Registry(ctx)
	switch {
	case err != nil:
		return held, err
	case held != nil && state.Revision < held.Revision:
		return held, s.restore(ctx, held)
	case state.Live == 0 || held != nil && state.Revision == held.Revision:
		return held, nil
	}
	v, err := s.Version(ctx, state.Live)
	if err != nil {
		return held, err
	}
	return &Live{
		Version: v.Number, File: v.File, Graph: v.Graph, Info: v.Info,
		Pinned: state.Pinned, Newest: state.Newest, Revision: state.Revision,
	}, nil
}

func (s *Store) restore(ctx context.Context, held *Live) error {
	err := s.Update(ctx, "", func(state Registry) (Change, error) {
		if state.Revision >= held.Revision {
			return state.Keep(), nil
		}
		return Change{
			Add:  &Version{Number: held.Version, File: held.File, Graph: held.Graph, Info: held.Info},
			Live: held.Version, Pinned: held.Pinned, restored: Registry{Newest: held.Newest, Revision: held.Revision},
		}, nil
	})
	if err != nil {
		return fmt.Errorf("put version %d back into Redis: %w", held.Version, err)
	}
	return nil
}

// Quality holds named sums over the events that a version was scored on as they arrived.
type Quality map[string]float64

// qualityLife outlasts a version's service, and clears up after a late report on a dropped one.
const qualityLife = 90 * 24 * time.Hour

// AddQuality adds to a version's sums.
func (s *Store) AddQuality(ctx context.Context, version int, sums Quality) error {
	if len(sums) == 0 {
		return nil
	}
	key := s.versionKey("quality", version)
	_, err := s.client.TxPipelined(ctx, func(pipe redis.Pipeliner) error {
		for name, sum := range sums {
			pipe.HIncrByFloat(ctx, key, name, sum)
		}
		pipe.Expire(ctx, key, qualityLife)
		return nil
	})
	if err != nil {
		return fmt.Errorf("record live quality: %w", err)
	}
	return nil
}

// Quality returns a version's sums.
func (s *Store) Quality(ctx context.Context, version int) (Quality, error) {
	stored, err := s.client.HGetAll(ctx, s.versionKey("quality", version)).Result()
	sums := Quality{}
	for name, text := range stored {
		if err == nil {
			sums[name], err = strconv.ParseFloat(text, 64)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("read live quality: %w", err)
	}
	return sums, nil
}
