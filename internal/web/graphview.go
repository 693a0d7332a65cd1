package web

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/nextwhen/nextwhen/internal/graph"
	"github.com/nextwhen/nextwhen/online"
)

// listedEdges bounds each of the dashboard's lists of edges.
const listedEdges = 100

// graphView is the dashboard's view of θ. Its lists and drawings stay small whatever the number of types.
type graphView struct {
	// Versions lists those that are kept, newest first.
	Versions []int `json:"versions"`
	// Around is the type that the view keeps to, if any.
	Around string `json:"around"`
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
	// Triggers is nil if the version was not tested for them.
	Triggers *list[graph.Edge] `json:"triggers"`
	Edges    list[graph.Edge]  `json:"edges"`
	// Incomparable says why, if Changes is nil.
	Changes      *changesView `json:"changes"`
	Incomparable string       `json:"incomparable"`
}

type changesView struct {
	From int `json:"from"`
	// Measure is that of the older version.
	Measure  string      `json:"measure"`
	Edges    difference  `json:"edges"`
	Triggers *difference `json:"triggers"`
}

type difference struct {
	Came list[graph.Change] `json:"came"`
	Went list[graph.Change] `json:"went"`
	Kept int                `json:"kept"`
}

type truthView struct {
	Nodes string       `json:"nodes"`
	Edges []graph.Edge `json:"edges"`
	// Missed holds the true edges that the learned graph does not use, with its figures.
	Missed []graph.Edge `json:"missed"`
}

// list holds the first of some number of items.
type list[T any] struct {
	Items []T `json:"items"`
	Total int `json:"total"`
}

func (s *server) graphView(ctx context.Context, p *params) (reply, error) {
	version, diff, around := p.version("version"), p.version("diff"), p.text("type")
	nodes, heatMap := (*graph.Graph).NodesLike, (*graph.Graph).HeatMap
	if parsed(p, "narrow", false, strconv.ParseBool) {
		nodes, heatMap = (*graph.Graph).ColumnLike, (*graph.Graph).SmallHeatMap
	}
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
	whole, err := s.graphs.read(ctx, s.Store, version)
	if err == nil {
		around, err = typeOf(whole, around)
	}
	var truth *graph.Graph
	if view.Around = around; s.Truth != nil {
		truth = s.Truth().Around(around)
		view.Truth = &truthView{Nodes: nodes(truth, truth), Edges: truth.Edges, Missed: []graph.Edge{}}
	}
	if err != nil {
		view.Absent = err.Error()
		return asJSON(view, unlessMissing(err))
	}
	shown := whole.Around(around)
	view.Learned = newLearnedView(shown, whole.Types, nodes(shown, cmp.Or(truth, shown)), heatMap(shown))
	if truth != nil {
		view.Truth.Missed = missed(truth, shown)
	}
	if older := slices.IndexFunc(view.Versions, func(v int) bool { return v < whole.Version }); diff == 0 && older >= 0 {
		diff = view.Versions[older]
	}
	if diff == 0 {
		view.Learned.Incomparable = "no earlier version is kept"
		return asJSON(view, nil)
	}
	before, err := s.graphs.read(ctx, s.Store, diff)
	if err != nil {
		view.Learned.Incomparable = err.Error()
		return asJSON(view, unlessMissing(err))
	}
	view.Learned.Changes = newChangesView(before.Around(around), shown)
	return asJSON(view, nil)
}

// typeOf returns the graph's type of a name, which may have stray spaces or be empty.
func typeOf(g *graph.Graph, name string) (string, error) {
	for _, tried := range []string{name, strings.TrimSpace(name)} {
		if tried == "" || slices.Contains(g.Types, tried) {
			return tried, nil
		}
	}
	return name, problem{http.StatusNotFound, fmt.Errorf("version %d has no type %.100q", g.Version, name)}
}

func unlessMissing(err error) error {
	if err != nil && codeOf(err) == http.StatusNotFound {
		return nil
	}
	return err
}

func newLearnedView(g *graph.Graph, types []string, nodes, heatMap string) *learnedView {
	v := &learnedView{
		Version: g.Version, Measure: g.Measure(), Meaning: g.Meaning(), Types: types, Nodes: nodes, HeatMap: heatMap, Edges: edgeList(g.Strongest()),
	}
	if g.Tested {
		v.Triggers = new(edgeList(slices.DeleteFunc(g.Ranked(), func(e graph.Edge) bool { return !e.Trigger })))
	}
	return v
}

// edgeList gives self-edges and the others a bound each, so that neither kind crowds out the other.
func edgeList(edges []graph.Edge) list[graph.Edge] {
	l, taken := list[graph.Edge]{Items: []graph.Edge{}, Total: len(edges)}, map[bool]int{}
	for _, e := range edges {
		if self := e.Cause == e.Effect; taken[self] < listedEdges {
			l.Items, taken[self] = append(l.Items, e), taken[self]+1
		}
	}
	return l
}

func newChangesView(before, after *graph.Graph) *changesView {
	first := func(all []graph.Change) list[graph.Change] {
		return list[graph.Change]{all[:min(len(all), listedEdges)], len(all)}
	}
	c := graph.Diff(before, after)
	v := &changesView{From: c.From, Measure: before.Measure(), Edges: difference{first(c.Opened), first(c.Closed), c.Kept}}
	if t := c.Triggers; t != nil {
		v.Triggers = &difference{first(t.Gained), first(t.Lost), t.Kept}
	}
	return v
}

func missed(truth, learned *graph.Graph) []graph.Edge {
	edges := []graph.Edge{}
	for _, e := range truth.Edges {
		at := slices.IndexFunc(learned.Edges, func(l graph.Edge) bool { return l.Cause == e.Cause && l.Effect == e.Effect })
		if at < 0 {
			edges = append(edges, graph.Edge{Cause: e.Cause, Effect: e.Effect})
		} else if !learned.Edges[at].Active {
			edges = append(edges, learned.Edges[at])
		}
	}
	return edges
}
