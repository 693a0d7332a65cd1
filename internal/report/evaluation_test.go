package report_test

import (
	"context"
	"errors"
	"testing"

	"github.com/nextwhen/nextwhen/internal/report"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
	"github.com/nextwhen/nextwhen/model/sim"
)

func TestEvaluatingShowsProgressAndStopsWithinAModel(t *testing.T) {
	job := sim.Job(sim.Shop(), sim.Options{Users: 100, Events: 60, Seed: 1})
	snapshot, err := families.Fit(t.Context(), job, families.Options{Family: "markov"})
	if err != nil {
		t.Fatal(err)
	}
	// It is stopped in each of its three passes in turn, and then not at all.
	for _, stopAt := range []float64{0.1, 0.5, 0.85, 2} {
		ctx, stop := context.WithCancel(t.Context())
		var last, widest float64
		_, err := report.Evaluate(ctx, snapshot, job.Lower, model.DefaultQuery(), 1, func(done float64) {
			if last, widest = done, max(widest, done-last); done >= stopAt {
				stop()
			}
		})
		stop()
		if want := min(1, stopAt); last < want || last > want+0.1 || widest > 0.05 || errors.Is(err, context.Canceled) != (stopAt < 1) {
			t.Errorf("stopped at %v, it came to %v in steps of up to %v, and gave %v", stopAt, last, widest, err)
		}
	}
}
