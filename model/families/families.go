// Package families fits any model family by name, and reads and writes the model file.
package families

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/nextwhen/nextwhen/internal/model/attention"
	"github.com/nextwhen/nextwhen/internal/model/markov"
	"github.com/nextwhen/nextwhen/internal/model/outcome"
	"github.com/nextwhen/nextwhen/internal/model/poisson"
	"github.com/nextwhen/nextwhen/internal/model/sahp"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/bilevel"
	"github.com/nextwhen/nextwhen/model/lowrank"
	"github.com/nextwhen/nextwhen/model/trigger"
)

// Auto is the name that leaves the choice of family to the data.
const Auto = "auto"

// Options choose a family and shape it. The zero value is the default.
type Options struct {
	// Family is one of Names; empty means Auto.
	Family string
	// Graph shapes the mask of the families that have one.
	Graph bilevel.Options
	// SAHP sizes the sahp family.
	SAHP sahp.Shape
	// LowRank shapes the lowrank family.
	LowRank lowrank.Options
	// Watches are those that the outcome head is to answer best. Watched lists more types that it must answer for, however rare they are.
	Watches []model.Watch
	Watched []string
}

type family struct {
	name   string
	fit    func(context.Context, model.Job, Options) (model.Model, error)
	decode func([]byte) (model.Model, error)
}

var registry = []family{
	{
		name: attention.Family,
		fit: func(ctx context.Context, job model.Job, o Options) (model.Model, error) {
			return attention.Fit(ctx, job, o.Graph)
		},
		decode: func(data []byte) (model.Model, error) { return attention.Decode(data) },
	},
	{
		name: sahp.Family,
		fit: func(ctx context.Context, job model.Job, o Options) (model.Model, error) {
			return sahp.Fit(ctx, job, o.SAHP, o.Graph)
		},
		decode: func(data []byte) (model.Model, error) { return sahp.Decode(data) },
	},
	{
		name: lowrank.Family,
		fit: func(ctx context.Context, job model.Job, o Options) (model.Model, error) {
			return lowrank.Fit(ctx, job, o.LowRank)
		},
		decode: func(data []byte) (model.Model, error) { return lowrank.Decode(data) },
	},
	{
		name:   markov.Family,
		fit:    func(ctx context.Context, job model.Job, _ Options) (model.Model, error) { return markov.Fit(ctx, job) },
		decode: func(data []byte) (model.Model, error) { return markov.Decode(data) },
	},
	{
		name:   poisson.Family,
		fit:    func(ctx context.Context, job model.Job, _ Options) (model.Model, error) { return poisson.Fit(ctx, job) },
		decode: func(data []byte) (model.Model, error) { return poisson.Decode(data) },
	},
}

// Names returns every name that Options.Family accepts.
func Names() []string {
	names := []string{Auto}
	for _, f := range registry {
		names = append(names, f.name)
	}
	return names
}

func find(name string) (family, error) {
	for _, f := range registry {
		if f.name == name {
			return f, nil
		}
	}
	return family{}, fmt.Errorf("unknown model family %q: choose from %s", name, strings.Join(Names(), ", "))
}

// familyShare is the part of a job's progress that comes before the outcome head.
const familyShare = 0.8

// Fit trains the chosen family, its triggers, the outcome head and the two baselines on a job.
func Fit(ctx context.Context, job model.Job, options Options) (*Snapshot, error) {
	s := &Snapshot{Limits: job.Lower.Limits, Schema: model.FitSchema(job.Lower), Horizons: longerHorizons(job.Lower), Origin: newOrigin(job)}
	var err error
	if s.Markov, err = markov.Fit(ctx, job); err != nil {
		return nil, err
	}
	if s.Poisson, err = poisson.Fit(ctx, job); err != nil {
		return nil, err
	}
	head := job.Part(familyShare, 1)
	if job = job.Part(0, familyShare); options.Family == "" || options.Family == Auto {
		s.Model, s.Origin.Choice, err = choose(ctx, job, options, s.Markov)
	} else {
		s.Model, err = fitFamily(ctx, job, options, options.Family)
	}
	if err != nil {
		return nil, err
	}
	if s.Model.Graph() != nil {
		if s.Triggers, err = trigger.Fit(ctx, job, s.Model.Domain(), trigger.Options{Quick: s.Model.Family() == lowrank.Family}); err != nil {
			return nil, err
		}
	}
	// Beside a network the head adds little to the time, so it is there for watches that are thought of later.
	watches := slices.Clone(options.Watches)
	for _, name := range options.Watched {
		watches = append(watches, model.Watch{Type: name})
	}
	if name := s.Model.Family(); !job.Headless && (name == attention.Family || name == sahp.Family || len(watches) > 0) {
		if s.Outcomes, err = outcome.Fit(ctx, head, outcome.Options{Watches: watches, Schema: s.Schema, Passes: options.Graph.Passes}); err != nil {
			return nil, err
		}
	}
	head.Report(1)
	return s, nil
}

func fitFamily(ctx context.Context, job model.Job, options Options, name string) (model.Model, error) {
	f, err := find(name)
	if err != nil {
		return nil, err
	}
	return f.fit(ctx, job, options)
}
