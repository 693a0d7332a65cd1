package main

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/graph"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/eval"
	"github.com/nextwhen/nextwhen/model/sim"
	"github.com/nextwhen/nextwhen/online"
)

const (
	// period is the simulated time between runs: 10,000 to 15,000 events.
	period = 200 * time.Second
	// half is the number of periods on each side of the change.
	half = 3
)

func processes(name string, seed uint64) (before, after sim.Process, err error) {
	switch name {
	case "shop":
		return sim.Shop(), sim.ChangedShop(), nil
	case "planted":
		return sim.Planted(10, seed), sim.Planted(10, seed+1000), nil
	}
	return nil, nil, fmt.Errorf("unknown process %q", name)
}

func stream(periods int, seed uint64) sim.Options {
	return sim.Options{Users: 300, Duration: time.Duration(periods) * period, Tick: time.Millisecond, Seed: seed}
}

func after(periods int) event.Time { return event.Time(time.Duration(periods) * period) }

type edge struct{ cause, effect string }

func trueEdges(p sim.Process) map[edge]bool {
	edges := map[edge]bool{}
	for _, e := range p.Graph() {
		edges[edge{e.Cause, e.Effect}] = true
	}
	return edges
}

func activeEdges(m model.Model) map[edge]bool {
	edges := map[edge]bool{}
	if g := graph.Of(m); g != nil {
		for _, e := range g.Strongest() {
			edges[edge{e.Cause, e.Effect}] = true
		}
	}
	return edges
}

// only counts the edges of a that b lacks, and how many of those are active.
func only(a, b, active map[edge]bool) (count, open int) {
	for e := range a {
		if !b[e] {
			if count++; active[e] {
				open++
			}
		}
	}
	return count, open
}

// drift changes the process midway. After each run it scores the live model on
// the stream's future, beside a reference that learned from the second process
// alone: from other users, of the same age, with as many events as follow the change.
func drift(ctx context.Context, config online.Config, name string) error {
	old, changed, err := processes(name, config.Seed)
	if err != nil {
		return err
	}
	options := stream(3*half, config.Seed)
	options.Change, options.ChangeAt = changed, half*period
	log, end := sim.Log(old, options), after(3*half)
	future := model.NewData(from(log, after(2*half)), model.Observation{Limits: config.Limits, Tick: options.Tick.Seconds(), Until: &end})
	alone := learner{config: config}
	reference, err := alone.model(alone.learn(ctx, from(sim.Log(changed, stream(2*half, config.Seed+1)), after(half)), after(2*half)))
	if err != nil {
		return err
	}
	target := eval.Score(reference, future, config.Workers).LogLikelihood
	fmt.Println("run\tevents\tverdict\tchange found\tbehind reference\tnew edges open\told edges open")
	report := func(run string, out online.Outcome, m model.Model) {
		born, opened := only(trueEdges(changed), trueEdges(old), activeEdges(m))
		dead, lingering := only(trueEdges(old), trueEdges(changed), activeEdges(m))
		found := "-"
		if change := out.Window.Change; change != nil {
			found = fmt.Sprintf("%+.1fs", event.FromTime(*change).Seconds()-options.ChangeAt.Seconds())
		}
		fmt.Printf("%s\t%d\t%s\t%s\t%.4f\t%d of %d\t%d of %d\n", run, out.Window.Events, out.Verdict, found,
			target-eval.Score(m, future, config.Workers).LogLikelihood, opened, born, lingering, dead)
	}
	report("ref", online.Outcome{}, reference)
	l := learner{config: config}
	for run := half; run <= 2*half; run++ {
		out := l.learn(ctx, log, after(run))
		m, err := l.model(out)
		if err != nil {
			return err
		}
		report(fmt.Sprintf("%+d", run-half), out, m)
	}
	return nil
}

// from returns a log in which the events before a time are only context.
func from(whole *event.Log, t event.Time) *event.Log {
	log := *whole
	log.Sequences = slices.Clone(log.Sequences)
	for i := range log.Sequences {
		for s := &log.Sequences[i]; s.Context < len(s.Entries) && s.Entries[s.Context].Time < t; {
			s.Context++
		}
	}
	return &log
}

// steady counts the pairs of types whose edge flips between versions, on a process that never changes.
func steady(ctx context.Context, config online.Config, name string) error {
	process, _, err := processes(name, config.Seed)
	if err != nil {
		return err
	}
	log, l := sim.Log(process, stream(2*half, config.Seed)), learner{config: config}
	pairs := process.Types().Len() * process.Types().Len()
	fmt.Println("run\tevents\tverdict\topen\ttrue ones open\tflipped")
	var before map[edge]bool
	for run := 1; run <= 2*half; run++ {
		out := l.learn(ctx, log, after(run))
		m, err := l.model(out)
		if err != nil {
			return err
		}
		now := activeEdges(m)
		if before == nil {
			before = now
		}
		opened, _ := only(now, before, nil)
		closed, _ := only(before, now, nil)
		planted, found := only(trueEdges(process), nil, now)
		fmt.Printf("%d\t%d\t%s\t%d\t%d of %d\t%d of %d (%.1f%%)\n", run, out.Window.Events, out.Verdict, len(now),
			found, planted, opened+closed, pairs, 100*float64(opened+closed)/float64(pairs))
		before = now
	}
	return nil
}
