package main

import (
	"cmp"
	"context"
	"fmt"
	"math"
	"path/filepath"
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/model/markov"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/eval"
	"github.com/nextwhen/nextwhen/online"
)

// The log is cut into tenths by events. A run follows each from the second on, and the last eight are scored.
const parts, unscored = 10, 2

// replay scores each prediction by the model that was live when it was made.
func replay(ctx context.Context, config online.Config, folders []string) error {
	fmt.Println("set\tmodel\tevents\tlog-likelihood\tgiven an event\taccuracy")
	for _, folder := range folders {
		paths, err := filepath.Glob(filepath.Join(folder, "*.csv.gz"))
		if err != nil {
			return err
		}
		log, _, err := (&ingest.Files{Paths: paths}).Log(ctx, event.NewTypes())
		if err == nil {
			err = replayLog(ctx, config, filepath.Base(folder), log)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", folder, err)
		}
	}
	return nil
}

func replayLog(ctx context.Context, config online.Config, name string, log *event.Log) error {
	end, _ := log.End()
	data := model.NewData(log, model.Observation{Limits: config.Limits, Tick: model.DetectTick(log), Until: &end})
	start := func(s model.Sample) event.Time { return s.History.Last().Time }
	slices.SortStableFunc(data.Samples, func(a, b model.Sample) int { return cmp.Compare(start(a), start(b)) })

	l, running := learner{config: config}, markov.NewRunning(log.Types, model.Query{})
	retrained, frozen, baseline := &tally{name: "retrained"}, &tally{name: "frozen"}, &tally{name: "running Markov"}
	for i, part := 0, unscored; i < len(data.Samples); i++ {
		s := &data.Samples[i]
		if running.Observe(&s.History); i == part*len(data.Samples)/parts {
			out := l.learn(ctx, log, start(*s))
			m, err := l.model(out)
			if err != nil {
				return err
			}
			fmt.Printf("# %s, run %d on %d events: %s (%s), change %v\n", name, l.runs, out.Window.Events, out.Verdict, out.Reason, out.Window.Change)
			if retrained.use(m, data); part == unscored {
				frozen.use(m, data)
			}
			part++
		}
		if part > unscored {
			baseline.use(running.Model(), data)
			for _, t := range []*tally{retrained, frozen, baseline} {
				t.score(s, end.Since(start(*s))+data.Tick)
			}
		}
	}
	for _, t := range []*tally{retrained, frozen, baseline} {
		fmt.Printf("%s\t%s\t%.0f\t%.3f\t%.3f\t%.3f\n", name, t.name, t.events, t.whole/t.events, t.given/t.events, t.hits/t.events)
	}
	return nil
}

// tally adds up the scores of a model that may be replaced.
type tally struct {
	name         string
	model        model.Model
	predictor    model.Predictor
	judge        *eval.Judge
	events, hits float64
	// whole is the log-likelihood of all intervals, final silences too. given is that of the
	// events alone, given that each came before the log's end: it asks nothing about who leaves.
	whole, given float64
}

func (t *tally) use(m model.Model, data *model.Data) {
	if m != t.model {
		t.model, t.predictor, t.judge = m, m.NewPredictor(data.Types), eval.NewJudge(m, data)
	}
}

func (t *tally) score(s *model.Sample, observed float64) {
	forecast := t.predictor.Forecast(&s.History)
	logLikelihood := t.judge.LogLikelihood(forecast, s)
	if t.whole += logLikelihood; s.Censored {
		return
	}
	t.events++
	t.given += logLikelihood - math.Log(-math.Expm1(-forecast.Hazard(observed)))
	if t.judge.Rank(t.judge.Likeliest(nil, forecast, 1), s) == 0 {
		t.hits++
	}
}
