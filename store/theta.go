package store

import (
	"cmp"
	"context"
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"
)

// Graph is a model's θ and triggers as plain rows. It is zero for a family that has none.
type Graph struct {
	Kind     string    `json:"kind,omitempty"`
	Types    []string  `json:"types,omitempty"`
	Edges    []Edge    `json:"edges,omitempty"`
	Triggers []Trigger `json:"triggers,omitempty"`
}

// Trigger says that one of a graph's Types sets off so many of another, after a median delay in seconds.
type Trigger struct {
	Cause     int     `json:"cause"`
	Effect    int     `json:"effect"`
	Offspring float32 `json:"offspring"`
	Delay     float32 `json:"delay"`
}

// Edge joins two positions in a graph's Types.
type Edge struct {
	Cause  int     `json:"cause"`
	Effect int     `json:"effect"`
	Theta  float32 `json:"theta"`
}

// queueTheta replaces the keys in which other programs read the live θ and triggers.
func (s *Store) queueTheta(ctx context.Context, tx *redis.Tx, pipe redis.Pipeliner, g Graph) error {
	old, err := tx.SMembers(ctx, s.modelKey("types")).Result()
	if err != nil {
		return fmt.Errorf("read the live types: %w", err)
	}
	stale := []string{s.modelKey("kind"), s.modelKey("types")}
	for _, effect := range old {
		stale = append(stale, s.modelKey("theta:"+effect), s.modelKey("triggers:"+effect), s.modelKey("delays:"+effect))
	}
	pipe.Del(ctx, stale...)
	if len(g.Types) == 0 {
		return nil
	}
	// hashes holds the fields and values of each key.
	hashes := map[string][]string{}
	add := func(figure string, cause, effect int, value float32) {
		if min(cause, effect) < 0 || max(cause, effect) >= len(g.Types) {
			err = cmp.Or(err, fmt.Errorf("the graph has %d types, and an edge from %d to %d", len(g.Types), cause, effect))
			return
		}
		key := figure + ":" + g.Types[effect]
		hashes[key] = append(hashes[key], g.Types[cause], strconv.FormatFloat(float64(value), 'f', -1, 32))
	}
	for _, e := range g.Edges {
		add("theta", e.Cause, e.Effect, e.Theta)
	}
	for _, t := range g.Triggers {
		add("triggers", t.Cause, t.Effect, t.Offspring)
		add("delays", t.Cause, t.Effect, t.Delay)
	}
	pipe.Set(ctx, s.modelKey("kind"), g.Kind, 0)
	pipe.SAdd(ctx, s.modelKey("types"), g.Types)
	for key, pairs := range hashes {
		pipe.HSet(ctx, s.modelKey(key), pairs)
	}
	return err
}
