package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/nextwhen/nextwhen/internal/graph"
	"github.com/nextwhen/nextwhen/internal/model/attention"
	"github.com/nextwhen/nextwhen/internal/model/sahp"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/bilevel"
	"github.com/nextwhen/nextwhen/model/eval"
	"github.com/nextwhen/nextwhen/model/families"
	"github.com/nextwhen/nextwhen/model/theta"
)

// study is one data set, and every variant's result on it.
type study struct {
	name string
	job  model.Job
	test *model.Data
	// truth is nil for real data.
	truth *truth
}

// variant is one way to train, and what came of it.
type variant struct {
	name    string
	options families.Options

	model   model.Model
	scores  eval.Scores
	seconds float64
}

var rhos = []float64{0.3, 0.5, theta.DefaultRho, 0.9}

func withGraph(name string, options bilevel.Options) *variant {
	return &variant{name: name, options: families.Options{Family: sahp.Family, Graph: options}}
}

func (s *study) run(ctx context.Context, out string) error {
	var sweep []*variant
	for _, rho := range rhos {
		sweep = append(sweep, withGraph(fmt.Sprintf("sahp, embedding, ρ = %g", rho), bilevel.Options{Generator: theta.Embedding, Rho: rho}))
	}
	plain, published := withGraph("sahp, no graph", bilevel.Options{FullGraph: true}), sweep[slices.Index(rhos, theta.DefaultRho)]
	ours := &variant{name: "attention, logit (the default)", options: families.Options{Family: attention.Family}}
	logit := withGraph("sahp, logit", bilevel.Options{Generator: theta.Logit})

	fmt.Printf("## %s\n\n%d events in the lower slice, %d in the upper, %d in the test set.\n\n",
		s.name, s.job.Lower.Events(), s.job.Upper.Events(), s.test.Events())
	columns := []string{"Model", "Log-likelihood", "Micro F1", "Macro F1", "Wait RMSE", "Open edges", "CPU s", "CPU ratio"}
	if s.truth != nil {
		fmt.Printf("The true process has a log-likelihood of %.4f.\n\n", s.truth.logLikelihood())
		columns = append(columns, "Divergence, a", "Divergence, b")
	}
	printRow(columns)
	printRow(slices.Repeat([]string{"---"}, len(columns)))
	for _, v := range slices.Concat([]*variant{plain}, sweep, []*variant{logit, ours}) {
		if err := s.fit(ctx, v); err != nil {
			return fmt.Errorf("%s: %w", v.name, err)
		}
		printRow(s.describe(v, plain))
	}
	fmt.Println()

	p := plots{folder: out, prefix: s.name}
	p.sweep(sweep, plain)
	p.heatMaps(published.model, s.job.Seed)
	if s.truth != nil {
		p.intensityQuantiles(s.truth, plain, published, ours)
	}
	return p.err
}

func (s *study) fit(ctx context.Context, v *variant) error {
	before := cpuSeconds()
	snapshot, err := families.Fit(ctx, s.job, v.options)
	if err != nil {
		return err
	}
	v.model, v.seconds = snapshot.Model, cpuSeconds()-before
	v.scores = eval.Score(v.model, s.test, s.job.Workers)
	return nil
}

func (s *study) describe(v, plain *variant) []string {
	diagnosis, edges := eval.Diagnose(v.model, s.test, nil, eval.Pace{Workers: s.job.Workers}), graph.Of(v.model).Edges
	open := slices.DeleteFunc(slices.Clone(edges), func(e graph.Edge) bool { return !e.Active })
	row := []string{
		v.name, fmt.Sprintf("%.4f", v.scores.LogLikelihood), fmt.Sprintf("%.3f", diagnosis.MicroF1), fmt.Sprintf("%.3f", diagnosis.MacroF1),
		fmt.Sprintf("%.3f", v.scores.WaitRMSE), fmt.Sprintf("%d of %d", len(open), len(edges)),
		fmt.Sprintf("%.1f", v.seconds), fmt.Sprintf("%.2f", v.seconds/plain.seconds),
	}
	if s.truth != nil {
		for _, divergence := range s.truth.divergences(v.model) {
			row = append(row, fmt.Sprintf("%.4f", divergence))
		}
	}
	return row
}

func printRow(cells []string) { fmt.Println("|", strings.Join(cells, " | "), "|") }
