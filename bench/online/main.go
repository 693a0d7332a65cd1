// Command online measures the learner: how it follows a change, how still it
// holds without one, and what retraining gains on real logs.
//
//	go run ./bench/online drift [-process shop|planted] [-seed N]
//	go run ./bench/online steady [-process shop|planted] [-seed N]
//	go run ./bench/online replay DIR…
//
// Each DIR holds one data set as *.csv.gz files with the columns user, type and time.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/online"
)

func main() {
	if err := run(context.Background(), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "online:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, args []string) error {
	usage := errors.New("name a study: drift, steady, or replay with its folders")
	if len(args) == 0 {
		return usage
	}
	flags := flag.NewFlagSet(args[0], flag.ExitOnError)
	process := flags.String("process", "shop", "the simulated process: shop or planted")
	config := online.Config{Settings: online.DefaultSettings(), Limits: event.DefaultLimits()}
	flags.Uint64Var(&config.Seed, "seed", 1, "the seed of simulation and training")
	flags.IntVar(&config.Workers, "workers", 1, "the goroutines to train on")
	flags.StringVar(&config.Options.Family, "family", "auto", "the model family")
	if err := flags.Parse(args[1:]); err != nil {
		return err
	}
	switch {
	case args[0] == "drift":
		return drift(ctx, config, *process)
	case args[0] == "steady":
		return steady(ctx, config, *process)
	case args[0] == "replay" && flags.NArg() > 0:
		return replay(ctx, config, flags.Args())
	}
	return usage
}

// learner does runs as the service does, on a log in memory that fits its window.
type learner struct {
	config  online.Config
	live    *online.Incumbent
	slicing online.Slicing
	runs    int
}

// learn runs on the events before a time, and makes the candidate live if it passes.
func (l *learner) learn(ctx context.Context, whole *event.Log, before event.Time) online.Outcome {
	log := &event.Log{Types: whole.Types, Undated: whole.Undated}
	for _, s := range whole.Sequences {
		for len(s.Entries) > 0 && s.Last().Time >= before {
			s.Entries = s.Entries[:len(s.Entries)-1]
		}
		if len(s.Entries) > 0 {
			log.Sequences = append(log.Sequences, s)
		}
	}
	out := online.Attempt{Config: l.config, Log: log, Slicing: l.slicing, Live: l.live}.Run(ctx)
	if l.runs++; out.Verdict == online.Passed {
		l.live, l.slicing = &online.Incumbent{Version: l.runs, Snapshot: out.Candidate}, out.Slicing
	}
	return out
}

// model returns the live model, or an error that gives the reason why the last run left none.
func (l *learner) model(last online.Outcome) (model.Model, error) {
	if l.live == nil {
		return nil, fmt.Errorf("no model is live: %s", last.Reason)
	}
	return l.live.Snapshot.Model, nil
}
