package bilevel

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/nextwhen/nextwhen/internal/model/fused"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/theta"
)

const (
	// measuredSamples bounds the held-out samples that lift and gain come from.
	measuredSamples = 8192
	// Adam's step sizes are damped, and bounded by a floor under their divisors,
	// before the hypergradient takes them for those of plain descent.
	damping, sizeFloor = 0.1, 1e-3
	// The upper level's Adam remembers about this many steps.
	upperMemory = 30
)

// Result is what to serve.
type Result struct {
	Weights model.Floats `json:"weights"`
	Mask    *theta.Mask  `json:"mask"`
	Inputs  []Input      `json:"inputs,omitempty"`
}

// Fit learns the weights and the mask.
func Fit(ctx context.Context, job model.Job, problem Problem, options Options) (Result, error) {
	if err := options.Validate(); err != nil {
		return Result{}, err
	}
	r, err := newRun(job, problem, options)
	if err != nil {
		return Result{}, err
	}
	for step := range r.steps {
		if err := ctx.Err(); err != nil {
			return Result{}, err
		}
		if err := r.advance(step); err != nil {
			return Result{}, err
		}
		job.Report(0.95 * float64(step) / float64(r.steps))
	}
	mask := r.search.mask()
	r.engine.measure(mask, r.best, r.heldOut, problem.Vocabulary.Map(job.Upper.Types).Rows(), r.hidden)
	r.weighInputs(r.best, mask.Served(), false)
	if !fused.Sane(r.best) || !mask.Theta.Finite() || !mask.Lift.Finite() || !mask.Gain.Finite() {
		return Result{}, errNotFinite
	}
	job.Report(1)
	return Result{Weights: r.best, Mask: mask, Inputs: r.inputs}, nil
}

// run is the state of one training run.
type run struct {
	*descent
	problem Problem
	unroll  int
	// served is the mask once it is fixed. Until then, masks are drawn from θ.
	served []float32
	inputs []Input

	upper  *deck
	search *search
	hyper  *hypergradient
	trail  []lowerStep
}

func newRun(job model.Job, problem Problem, options Options) (*run, error) {
	samples := len(job.Lower.Samples)
	d, err := newDescent(job, problem, newSchedule(samples, visits(samples, problem.Vocabulary.Rows(), options.Passes), options.BriefSearch))
	if err != nil {
		return nil, err
	}
	r := &run{
		descent: d, problem: problem, inputs: make([]Input, problem.Inputs), unroll: cmp.Or(options.Unroll, DefaultUnroll),
		upper: newDeck(job.Upper, d.random), search: newSearch(job, problem, options, d.graphCost, d.random), hyper: newHypergradient(d.engine),
	}
	if warm := problem.Warm; warm != nil {
		problem.Layout.Carry(r.weights, warm.Layout, warm.Weights)
		r.search.generator.Resume(warm.Mask, problem.Vocabulary.Within(warm.Vocabulary))
	}
	r.search.refresh(problem.Embeddings.Of(r.weights), 1)
	r.heldOut = r.upper.deal(min(len(job.Upper.Samples), measuredSamples))
	if options.FullGraph {
		r.served = r.search.mask().Served()
	}
	return r, nil
}

func (r *run) searching(step int) bool { return r.served == nil && step >= r.searchFrom }

// advance takes one lower step, and whatever else falls due with it.
func (r *run) advance(step int) error {
	if step == r.searchUntil {
		r.settle()
	}
	if err := r.stepLower(step); err != nil {
		return err
	}
	if r.searching(step) && (step+1)%r.upperEvery == 0 {
		if err := r.stepUpper(step); err != nil {
			return err
		}
	}
	if r.judges(step) {
		r.judge(r.search.mask().Served())
	}
	return nil
}

// untilUnroll returns the number of lower steps that follow this one before the next unrolled upper step.
func (r *run) untilUnroll(step int) int {
	period := r.upperEvery * max(r.unrollEvery, r.unroll)
	return period - 1 - step%period
}

func (r *run) stepLower(step int) error {
	d := r.deal(r.served, true)
	if r.served == nil {
		d.theta, d.fixed = r.search.theta, false
	}
	if !r.searching(step) || r.untilUnroll(step) >= r.unroll {
		return r.step(step, d)
	}
	d.theta = slices.Clone(d.theta)
	recorded := lowerStep{weights: slices.Clone(r.weights), sizes: make([]float32, len(r.weights)), draw: *d}
	r.trail = append(r.trail, recorded)
	err := r.step(step, d)
	r.optimiser.stepSizes(recorded.sizes, damping*r.rate(step), sizeFloor)
	return err
}

func (r *run) stepUpper(step int) error {
	var trail []lowerStep
	if r.untilUnroll(step) == 0 {
		trail, r.trail = r.trail, nil
	}
	d := draw{samples: r.upper.deal(r.upperBatch), theta: r.search.theta, seed: r.random.Uint64(), hidden: r.hidden}
	dMask, err := r.hyper.of(r.weights, &d, trail)
	if err != nil {
		return err
	}
	length := float64(r.searchUntil - r.searchFrom)
	r.search.step(dMask, r.problem.Embeddings.Of(r.weights), float64(step-r.searchFrom)/length, float64(r.upperEvery)/length)
	return nil
}

// settle ends the search, and the trial of inputs.
// If the weights have overfitted meanwhile, it goes back to the best so far.
func (r *run) settle() {
	r.served = r.search.mask().Served()
	if r.overfitted {
		copy(r.weights, r.best)
		copy(r.average, r.best)
	}
	r.weighInputs(r.average, r.served, true)
	r.leastLoss = math.Inf(1)
	r.judge(r.served)
}
