package web

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"

	"github.com/nextwhen/nextwhen/internal/graph"
	"github.com/nextwhen/nextwhen/online"
)

// listedEdges bounds each of the dashboard's lists of edges.
const listedEdges = 100

// graphView is the dashboard's view of θ. Its lists and drawings stay small whatever the number of types.
type graphView struct {
	// Versions lists those that are kept, newest first.
	Versions []int `json:"versions"`
	// Absent says why, if Learned is nil.
	Learned *learnedView `json:"learned"`
	Absent  string       `json:"absent"`
	Truth   *truthView   `json:"truth"`
}

type learnedView struct {
	Version int      `json:"version"`
	Measure string   `json:"measure"`
	Meaning string   `json:"meaning"`
	Types   []string `json:"types"`
	Nodes   string   `json:"nodes"`
	HeatMap string   `json:"heat_map"`
	// Active, Opened and Closed count the edges before their lists were cut.
	Edges   []graph.Edge   `json:"edges"`
	Active  int            `json:"active"`
	Changes *graph.Changes `json:"changes"`
	Opened  int            `json:"opened"`
	Closed  int            `json:"closed"`
}

type truthView struct {
	Nodes string       `json:"nodes"`
	Edges []graph.Edge `json:"edges"`
}

func (s *server) graphView(ctx context.Context, p *params) (reply, error) {
	version, diff, around := p.version("version"), p.version("diff"), p.text("type")
	if p.err != nil {
		return reply{}, p.err
	}
	versions, err := online.Versions(ctx, s.Store)
	if err != nil {
		return reply{}, err
	}
	view := graphView{Versions: []int{}}
	for _, v := range versions {
		view.Versions = append(view.Versions, v.Version)
	}
	var truth *graph.Graph
	if s.Truth != nil {
		truth = s.Truth().Around(around)
		view.Truth = &truthView{Nodes: truth.Nodes(), Edges: truth.Edges}
	}
	whole, err := s.graphs.read(ctx, s.Store, version)
	if err == nil && around != "" && !slices.Contains(whole.Types, around) {
		err = problem{http.StatusNotFound, fmt.Errorf("version %d has no type %.100q", whole.Version, around)}
	}
	if err != nil {
		view.Absent = err.Error()
		return asJSON(view, unlessMissing(err))
	}
	shown := whole.Around(around)
	view.Learned = newLearnedView(shown, whole.Types, truth)
	if older := slices.IndexFunc(view.Versions, func(v int) bool { return v < whole.Version }); diff == 0 && older >= 0 {
		diff = view.Versions[older]
	}
	if diff == 0 {
		return asJSON(view, nil)
	}
	before, err := s.graphs.read(ctx, s.Store, diff)
	if err == nil {
		view.Learned.compare(graph.Diff(before.Around(around), shown))
	}
	return asJSON(view, unlessMissing(err))
}

func unlessMissing(err error) error {
	if err != nil && codeOf(err) == http.StatusNotFound {
		return nil
	}
	return err
}

// newLearnedView sets the types on the ring as the truth does, if that is not nil.
func newLearnedView(g *graph.Graph, types []string, truth *graph.Graph) *learnedView {
	edges := g.Strongest()
	active := len(edges)
	if active > listedEdges {
		edges = slices.DeleteFunc(edges, func(e graph.Edge) bool { return e.Cause == e.Effect }) // self-edges would fill the list, and say least
	}
	return &learnedView{
		Version: g.Version, Measure: g.Measure(), Meaning: g.Meaning(), Types: types,
		Nodes: g.NodesLike(cmp.Or(truth, g)), HeatMap: g.HeatMap(), Edges: listed(edges), Active: active,
	}
}

func (v *learnedView) compare(c *graph.Changes) {
	v.Changes, v.Opened, v.Closed = c, len(c.Opened), len(c.Closed)
	c.Opened, c.Closed = listed(c.Opened), listed(c.Closed)
	if t := c.Triggers; t != nil {
		t.Gained, t.Lost = listed(t.Gained), listed(t.Lost)
	}
}

func listed[T any](all []T) []T { return append([]T{}, all[:min(len(all), listedEdges)]...) }
