package demo

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/internal/graph"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/sim"
	"github.com/nextwhen/nextwhen/online"
	"github.com/nextwhen/nextwhen/store"
)

var lineStart = regexp.MustCompile(`\n(.)`)

// followLearning tells of the shop's change, and of each run of the learner.
func (s *story) followLearning(ctx context.Context, st *store.Store) error {
	ticker := time.NewTicker(250 * time.Millisecond)
	defer ticker.Stop()
	change := time.After(time.Until(s.began.Add(s.changeAt)))
	judge, lastRun := &judge{truth: sim.Shop().Graph()}, 0
	for {
		select {
		case <-ctx.Done():
			return nil
		case <-change:
			s.changed.Store(true)
			judge.past, judge.truth = judge.truth, sim.ChangedShop().Graph()
			s.tell("%s  THE SHOP CHANGES, and nextwhen is not told.\n      New:  %s\n      Gone: %s",
				s.clock(), arrows(without(judge.truth, judge.past)), arrows(without(judge.past, judge.truth)))
		case <-ticker.C:
			runs, err := online.Runs(ctx, st, 1)
			if err == nil && len(runs) > 0 && runs[0].Number > lastRun {
				lastRun, err = runs[0].Number, s.tellRun(ctx, st, runs[0], judge)
			}
			if err != nil {
				return unlessStopped(ctx, err)
			}
		}
	}
}

// truth returns the graph that the shop follows now.
func (s *story) truth() *graph.Graph {
	shop := sim.Shop()
	if s.changed.Load() {
		shop = sim.ChangedShop()
	}
	g := &graph.Graph{Kind: model.Probability, Types: shop.Types().Names()}
	for _, e := range shop.Graph() {
		g.Edges = append(g.Edges, graph.Edge{Cause: e.Cause, Effect: e.Effect, Theta: 1, Active: true})
	}
	return g
}

func (s *story) tellRun(ctx context.Context, st *store.Store, run online.Run, judge *judge) error {
	if run.Verdict != online.Published {
		s.tell("%s  The learner published nothing: %s", s.clock(), display.Text(run.Reason))
		return nil
	}
	snapshot, _, err := online.Load(ctx, st, run.Version)
	if err != nil {
		return err
	}
	s.models++
	text := fmt.Sprintf("%s  MODEL %d IS LIVE, learned from %s events in %s and swapped in without a pause.",
		s.clock(), run.Version, display.Count(run.Window.Events), display.Seconds(run.Seconds))
	if g := graph.Of(snapshot.Model); g != nil {
		text += judge.describe(g)
	}
	s.tell("%s", lineStart.ReplaceAllString(strings.TrimSpace(text), "\n      $1"))
	return nil
}

// judge sets learned graphs beside the true one.
type judge struct {
	// past is nil until the shop changes.
	truth, past []sim.Edge
	// shown holds the verdicts of the last table, so that the same one is not shown twice.
	shown []string
}

func (j *judge) describe(g *graph.Graph) string {
	learned, listed := map[sim.Edge]graph.Edge{}, slices.Concat(j.truth, without(j.past, j.truth))
	for _, e := range g.Edges {
		learned[sim.Edge{Cause: e.Cause, Effect: e.Effect}] = e
	}
	rows, found := [][]string{{"cause → effect", g.Measure(), "lift", "against the truth"}}, 0
	var verdicts []string
	for _, edge := range listed {
		e, lift := learned[edge], ""
		if e.Active && e.Measured {
			lift = fmt.Sprintf("×%.1f", e.Lift)
		}
		if e.Active && slices.Contains(j.truth, edge) {
			found++
		}
		verdicts = append(verdicts, j.verdict(edge, e.Active))
		rows = append(rows, []string{arrows([]sim.Edge{edge}), fmt.Sprintf("%s %.2f", bar(e.Theta), e.Theta), lift, verdicts[len(verdicts)-1]})
	}

	var text strings.Builder
	fmt.Fprintf(&text, "\nIts graph has %d of the %d true edges, and %s.\n", found, len(j.truth), j.others(g))
	if !slices.Equal(verdicts, j.shown) {
		text.WriteString("\n")
		_ = display.Table(&text, rows) // a strings.Builder cannot fail
	}
	if j.shown == nil {
		fmt.Fprintf(&text, "\n%s\nLift is how much the cause multiplies the effect's rate.\n%s\n", g.Meaning(), graph.Caveat)
	}
	j.shown = verdicts
	return text.String()
}

// others counts the active edges that are not true, and says how much the model leans on them.
func (j *judge) others(g *graph.Graph) string {
	var count int
	var gain, total float64
	for _, e := range g.Strongest() {
		total += max(0, e.Gain)
		if !slices.Contains(j.truth, sim.Edge{Cause: e.Cause, Effect: e.Effect}) {
			count++
			gain += max(0, e.Gain)
		}
	}
	if count == 0 || total == 0 {
		return fmt.Sprintf("%d more", count)
	}
	return fmt.Sprintf("%d more, with %s of the predictive gain", count, display.Percent(gain/total))
}

func (j *judge) verdict(edge sim.Edge, active bool) string {
	switch is := slices.Contains(j.truth, edge); {
	case is && active && j.past != nil && !slices.Contains(j.past, edge):
		return "✓ new, and found"
	case is && active:
		return "✓ found"
	case is:
		return "✗ not found yet"
	case active:
		return "✗ gone, but still believed"
	}
	return "✓ gone, and dropped"
}

func bar(theta float64) string {
	const width = 10
	full := int(min(1, theta)*width + 0.5)
	return strings.Repeat("█", full) + strings.Repeat("·", width-full)
}

func arrows(edges []sim.Edge) string {
	names := make([]string, len(edges))
	for i, e := range edges {
		names[i] = e.Cause + " → " + e.Effect
	}
	return strings.Join(names, ", ")
}

func without(edges, others []sim.Edge) []sim.Edge {
	return slices.DeleteFunc(slices.Clone(edges), func(e sim.Edge) bool { return slices.Contains(others, e) })
}
