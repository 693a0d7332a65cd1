// Package families fits any model family by name, and reads and writes the model file.
package families

import (
	"context"
	"fmt"
	"strings"

	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/attention"
	"github.com/nextwhen/nextwhen/model/bilevel"
	"github.com/nextwhen/nextwhen/model/lowrank"
	"github.com/nextwhen/nextwhen/model/markov"
	"github.com/nextwhen/nextwhen/model/poisson"
	"github.com/nextwhen/nextwhen/model/sahp"
	"github.com/nextwhen/nextwhen/model/trigger"
	"github.com/nextwhen/nextwhen/model/watch"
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
	// Watched lists types that the watch head must answer for, however rare they are.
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

// familyShare is the part of a job's progress that comes before the watch head.
const familyShare = 0.9

// Fit trains the chosen family, its triggers, the watch head and the two baselines on a job.
func Fit(ctx context.Context, job model.Job, options Options) (*Snapshot, error) {
	s := &Snapshot{Limits: job.Lower.Limits, Schema: model.FitSchema(job.Lower), Origin: newOrigin(job)}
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
	if name := s.Model.Family(); name == attention.Family || name == sahp.Family || len(options.Watched) > 0 {
		if s.Watch, err = watch.Fit(ctx, head, watch.Options{Wanted: options.Watched, Passes: options.Graph.Passes}); err != nil {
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
