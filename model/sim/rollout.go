package sim

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
)

const (
	// MaxRolloutEvents is the most events that a rollout draws. What would follow is extrapolated.
	MaxRolloutEvents = 1000
	// Within these bounds, the number of rollouts is left to a budget.
	minRollouts, maxRollouts = 20, 10_000
	// However small the budget, a rollout may draw leastEvents.
	leastEvents = 40
	// A drawn event costs as much as its model's rows and baseCost more. Only cheap families have over costlyRows.
	baseCost, costlyRows = 100, 256
)

// Rollouts draws futures of one user from a model, on one goroutine.
type Rollouts struct {
	process *modelled
	history event.History
	silence float64
	first   model.Forecast
}

// NewRollouts starts from a history that is not empty, with types in the given table, and the silence since.
func NewRollouts(m model.Model, limits event.Limits, h *event.History, types *event.Types, silence float64) *Rollouts {
	r := &Rollouts{process: newModelled(m, limits), history: h.Newest(limits.Events), silence: silence}
	r.history.Entries = slices.Clone(r.history.Entries)
	r.history.Summarise()
	r.history.Retype(func(t event.Type) event.Type { return r.process.types.Intern(types.Name(t)) })
	r.first = m.NewPredictor(r.process.types).Forecast(&r.history)
	return r
}

// Plan says how many futures to draw, and how far.
type Plan struct {
	Seconds float64
	// Rollouts is their number. If it is 0, they go on until Budget is spent.
	Rollouts int
	// Budget counts drawn events, each at a cost that grows with the model's rows. So it stands for time and still gives the same result anywhere.
	Budget int
	Seed   uint64
}

// Outlook is what rollouts say of one horizon.
type Outlook struct {
	Rollouts int
	// Extrapolated counts those that held too many events to draw them all.
	Extrapolated int
	// Rows holds an estimate for each row that the model's vocabulary shows.
	Rows []Estimate
}

// Estimate is the chance that a type occurs at all and its expected count, each with its standard error.
type Estimate struct{ P, PError, Count, CountError float64 }

// Draw follows a plan. Every rollout is made to hold an event, and is weighted by
// the exact chance of one, so that a quiet user's small chances are as precise as any.
func (r *Rollouts) Draw(ctx context.Context, plan Plan) (Outlook, error) {
	domain, rng := r.process.Domain(), rand.New(rand.NewPCG(plan.Seed, 0))
	until, spent := domain.Until(r.silence, plan.Seconds), r.first.Hazard(r.silence)
	anyEvent := -math.Expm1(-max(0, r.first.Hazard(until)-spent))
	tallies := make(tallies, domain.Vocabulary.Shown())
	eventCost, maxEvents := baseCost+min(len(tallies), costlyRows), MaxRolloutEvents
	if plan.Rollouts == 0 {
		maxEvents = min(maxEvents, max(leastEvents, plan.Budget/(minRollouts*eventCost)))
	}
	var outlook Outlook
	var h event.History
	late := pace{shares: make([]float64, len(tallies))}
	for cost := 0; plan.wants(outlook.Rollouts, cost); {
		outlook.Rollouts++
		h, h.Entries = r.history, append(h.Entries[:0], r.history.Entries...)
		h.Summarise() // which copies the summary
		f, left, events := r.first, until, 0
		late.reset()
		for gap := min(f.Gap(spent-math.Log1p(-anyEvent*rng.Float64())), math.Nextafter(left, 0)); gap < left; gap = f.Gap(rng.ExpFloat64()) {
			if err := ctx.Err(); err != nil {
				return outlook, err
			}
			recorded := domain.Floor(gap)
			at, ok := after(h.Last().Time, recorded)
			if !ok {
				break
			}
			shares := f.Shares(gap)[:len(tallies)]
			e := event.Entry{Time: at, Type: pick(rng, shares)}
			tallies.addEvent(e.Type, shares)
			if events++; events > maxEvents/2 {
				late.add(f, shares, left)
			}
			if events == maxEvents {
				outlook.Extrapolated++
				tallies.addCounts(late.counts(left - recorded))
				break
			}
			r.process.remember(&h, e)
			f, left = r.process.predictor.Forecast(&h), left-recorded
		}
		tallies.endRollout()
		cost += max(1, events) * eventCost
	}
	for _, t := range tallies {
		outlook.Rows = append(outlook.Rows, t.estimate(float64(outlook.Rollouts), anyEvent))
	}
	return outlook, nil
}

func (p Plan) wants(done, cost int) bool {
	if p.Rollouts > 0 {
		return done < p.Rollouts
	}
	return done < minRollouts || done < maxRollouts && cost < p.Budget
}
