package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/redis/go-redis/v9"
)

// Deployment says which Kafka a namespace's offsets and histories belong to.
type Deployment struct {
	Cluster  string `json:"cluster"`
	Group    string `json:"group"`
	Internal string `json:"internal"`
	// FormerGroups are the names that its group has had.
	FormerGroups []string `json:"former_groups,omitempty"`
}

// Namespace returns the start of every key.
func (s *Store) Namespace() string { return s.namespace }

// Deployment returns the one that the namespace belongs to, or nil.
func (s *Store) Deployment(ctx context.Context) (*Deployment, error) {
	stored, err := s.client.Get(ctx, s.modelKey("deployment")).Bytes()
	if errors.Is(err, redis.Nil) {
		return nil, nil
	}
	d := &Deployment{}
	if err == nil {
		_ = json.Unmarshal(stored, d) // a damaged one is a stranger, and can be adopted
		return d, nil
	}
	return nil, fmt.Errorf("read whose namespace this is: %w", err)
}

// Register gives the namespace to a deployment: unless replace is set, only if it has none. It returns the one that has it.
func (s *Store) Register(ctx context.Context, d Deployment, replace bool) (*Deployment, error) {
	if held, err := s.Deployment(ctx); err != nil || held != nil && !replace {
		return held, err
	}
	stored, err := json.Marshal(d)
	if err != nil {
		return nil, err
	}
	if replace {
		err = s.client.Set(ctx, s.modelKey("deployment"), stored, 0).Err()
	} else {
		err = s.client.SetNX(ctx, s.modelKey("deployment"), stored, 0).Err()
	}
	if err != nil {
		return nil, s.failure("register the deployment", err)
	}
	return s.Register(ctx, d, false)
}
