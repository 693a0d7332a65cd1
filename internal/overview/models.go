package overview

import (
	"context"
	"errors"
	"fmt"

	"github.com/nextwhen/nextwhen/internal/graph"
	"github.com/nextwhen/nextwhen/model/families"
	"github.com/nextwhen/nextwhen/online"
	"github.com/nextwhen/nextwhen/store"
)

// ErrNoGraph says that a model's family has no graph.
var ErrNoGraph = errors.New("has no graph")

// Model is a kept version, and how it did while it served.
type Model struct {
	online.VersionInfo
	Quality *online.Quality `json:"quality"`
}

// Models returns the kept versions, newest first.
func Models(ctx context.Context, st *store.Store) ([]Model, error) {
	versions, err := online.Versions(ctx, st)
	models := make([]Model, len(versions))
	for i := 0; i < len(versions) && err == nil; i++ {
		models[i].VersionInfo = versions[i]
		models[i].Quality, err = online.ReadQuality(ctx, st, versions[i].Version)
	}
	return models, err
}

// ReadModel returns one kept version; 0 means the live one.
func ReadModel(ctx context.Context, st *store.Store, version int) (m Model, err error) {
	if m.VersionInfo, err = online.Describe(ctx, st, version); err == nil {
		m.Quality, err = online.ReadQuality(ctx, st, m.Version)
	}
	return m, err
}

// ReadGraph returns the graph of a kept version; 0 means the live one.
func ReadGraph(ctx context.Context, st *store.Store, version int) (*graph.Graph, error) {
	snapshot, version, err := online.Load(ctx, st, version)
	if err != nil {
		return nil, err
	}
	g, err := GraphOf(snapshot, fmt.Sprint("version ", version))
	if err == nil {
		g.Version = version
	}
	return g, err
}

// GraphOf returns a model's graph, or else ErrNoGraph under the model's name.
func GraphOf(s *families.Snapshot, name string) (*graph.Graph, error) {
	if g := graph.OfSnapshot(s); g != nil {
		return g, nil
	}
	return nil, fmt.Errorf("%s is of the %s family, which %w", name, s.Model.Family(), ErrNoGraph)
}
