package store

import (
	"context"
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"
)

// Graph is a model's θ as plain rows. It is zero for a family that has none.
type Graph struct {
	Kind  string   `json:"kind,omitempty"`
	Types []string `json:"types,omitempty"`
	Edges []Edge   `json:"edges,omitempty"`
}

// Edge joins two positions in a graph's Types.
type Edge struct {
	Cause  int     `json:"cause"`
	Effect int     `json:"effect"`
	Theta  float32 `json:"theta"`
}

// queueTheta replaces the keys in which other programs read the live θ.
func (s *Store) queueTheta(ctx context.Context, tx *redis.Tx, pipe redis.Pipeliner, g Graph) error {
	old, err := tx.SMembers(ctx, s.modelKey("types")).Result()
	if err != nil {
		return fmt.Errorf("read the live types: %w", err)
	}
	stale := []string{s.modelKey("kind"), s.modelKey("types")}
	for _, effect := range old {
		stale = append(stale, s.modelKey("theta:"+effect))
	}
	pipe.Del(ctx, stale...)
	if len(g.Types) == 0 {
		return nil
	}
	causes := make([][]string, len(g.Types))
	for _, e := range g.Edges {
		if min(e.Cause, e.Effect) < 0 || max(e.Cause, e.Effect) >= len(g.Types) {
			return fmt.Errorf("the graph has %d types, and an edge from %d to %d", len(g.Types), e.Cause, e.Effect)
		}
		causes[e.Effect] = append(causes[e.Effect], g.Types[e.Cause], strconv.FormatFloat(float64(e.Theta), 'f', -1, 32))
	}
	pipe.Set(ctx, s.modelKey("kind"), g.Kind, 0)
	pipe.SAdd(ctx, s.modelKey("types"), g.Types)
	for effect, pairs := range causes {
		if len(pairs) > 0 {
			pipe.HSet(ctx, s.modelKey("theta:"+g.Types[effect]), pairs)
		}
	}
	return nil
}
