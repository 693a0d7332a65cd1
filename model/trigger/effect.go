package trigger

import (
	"cmp"
	"math"
	"slices"

	"github.com/nextwhen/nextwhen/internal/model/kernel"
	"github.com/nextwhen/nextwhen/model"
)

const (
	// margin is the share by which a cause must raise its effect's rate. No model is exact, and on ample data any slighter misfit would pass for a trigger.
	margin = 0.25
	// tolerance is the gain of a step, in nats, at which a fit has converged.
	tolerance = 0.02
)

// fitter fits one effect after another, for one goroutine.
type fitter struct {
	design
	screen *screen
	plan
	// best is the fit of the design. Its value is NaN if the design has changed since.
	best, trial solution
	// evidence holds the nats that each cause has shown.
	evidence map[int32]float64
}

// plan is what holds for every effect of a fit.
type plan struct {
	// least is the evidence, in nats, under which a cause is dropped at once.
	least float64
	// sessions says whether intensities have a term for activity.
	sessions bool
	// sampled is about the most events of one effect that are fitted, and candidates the most causes.
	sampled, candidates int
}

func newFitter(l *layout, p plan) *fitter {
	return &fitter{design: design{layout: l, fader: fader{exponents: l.scale.Exponents()}}, screen: newScreen(l), plan: p, evidence: map[int32]float64{}}
}

// fit returns a row's intensity, which is empty if it has no cause.
func (f *fitter) fit(row int32) effect {
	var chains int
	f.strata, chains = f.sample(f.strata[:0], row, f.sampled)
	// The effect's own block is the last.
	f.causes = append(f.screen.candidates(f.strata, f.candidates), row)
	if len(f.causes) == 1 && !slices.ContainsFunc(f.strata, func(st stratum) bool { return len(st.group.positions) > 1 }) {
		return effect{}
	}
	f.build(chains)
	if f.penalty = margin; f.sessions {
		f.startWithActivity()
	} else {
		f.start(false)
	}
	if f.eliminate(); len(f.causes) == 0 {
		return effect{}
	}
	f.penalty = 0
	f.maximise(&f.best, converged)
	return f.estimate(chains)
}

func converged(gained float64) bool { return gained < tolerance }

// start fits the design afresh. It begins with most events put down to the background.
func (f *fitter) start(activity bool) {
	s := &f.best
	s.theta, s.habits = resized(s.theta, f.x.Stride), kernel.Fill(resized(s.habits, len(f.totals)), 1)
	kernel.SumRows(f.cost[:kernel.Lanes], nil, f.integrals, len(f.sizes))
	copy(f.cost[kernel.Lanes:], f.exposure[kernel.Lanes:])
	for j, cost := range f.cost[:f.columns] {
		columns := activityColumn
		if j >= kernel.Lanes {
			columns = f.columns - kernel.Lanes
		} else if j >= activityColumn {
			columns = f.scale.Decays
		}
		if cost > leastCost {
			s.theta[j] = float32(f.outcomes) / float32(3*columns) / cost
		}
	}
	if !activity {
		clear(f.activity(s.theta))
	}
	f.maximise(s, converged)
}

// explained returns the outcomes that a block accounts for, once the best fit has been evaluated.
func (f *fitter) explained(block int) (outcomes float64) {
	for k, gain := range f.block(f.gain, block) {
		outcomes += float64(gain * f.block(f.best.theta, block)[k])
	}
	return outcomes
}

// eliminate drops the causes that the likelihood can do without, weakest
// first, so that of two which stand for each other one stays.
func (f *fitter) eliminate() {
	explained := map[int32]float64{}
	for block, cause := range f.causes {
		explained[cause] = f.explained(block)
	}
	for _, cause := range slices.SortedStableFunc(slices.Values(f.causes), func(a, b int32) int { return cmp.Compare(explained[a], explained[b]) }) {
		block := slices.Index(f.causes, cause)
		if explained[cause] < 1 {
			f.remove(block, f.best.theta)
			f.best.value = math.NaN()
		} else if nats := f.test(block); nats < f.least {
			f.best.set(&f.trial)
			f.remove(block, f.best.theta)
		} else {
			f.evidence[cause] = nats
		}
	}
}

// test refits the trial without a block, and returns the nats that it loses.
func (f *fitter) test(block int) float64 {
	if math.IsNaN(f.best.value) {
		f.maximise(&f.best, converged)
	}
	// A refit that would not come within ample nats in this many more steps need not finish.
	const ample, steps = 15, 30
	f.trial.set(&f.best)
	clear(f.block(f.trial.theta, block))
	f.maximise(&f.trial, func(gained float64) bool {
		return converged(gained) || f.best.value-f.trial.value-steps*gained > f.least+ample
	})
	return f.best.value - f.trial.value
}

// estimate turns the fit into the intensity of the average user.
func (f *fitter) estimate(chains int) effect {
	theta, total := f.best.theta, f.before[chains]
	// A column's offspring are its outcomes over the causes that were watched for as long as it lasts.
	offspring := func(theta, gain, exposure []float32) model.Floats {
		values := make(model.Floats, len(theta))
		for k := range values {
			if outcomes := float64(theta[k] * gain[k]); outcomes > 10*leastOutcomes {
				values[k] = float32(min(maxOffspring, outcomes/(float64(exposure[k])*f.scale.Decay(k)/f.scale.Slowest)))
			}
		}
		return values
	}
	spontaneous := 1.0
	for j := range activityColumn {
		spontaneous += float64(theta[j] * f.gain[j])
	}
	all := make([]float32, f.scale.Decays)
	for k := range all {
		all[k] = float32(total.exposure[k])
	}
	e := effect{Base: float32(spontaneous / total.span * f.scale.Slowest), Activity: offspring(f.activity(theta), f.activity(f.gain), all)}
	for block, row := range f.causes {
		if f.explained(block) >= 1 {
			c := cause{Row: row, Offspring: offspring(f.block(theta, block), f.block(f.gain, block), f.block(f.exposure, block)), Delay: f.delay(row, block), evidence: f.evidence[row]}
			c.events = sum(c.Offspring) * float64(f.types[row].events)
			e.Causes = append(e.Causes, c)
		}
	}
	slices.SortFunc(e.Causes, func(a, b cause) int { return cmp.Compare(a.Row, b.Row) })
	return e
}
