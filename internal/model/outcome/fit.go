package outcome

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/fused"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/bilevel"
)

const (
	// There are momentsEach for every interval, within these bounds.
	momentsEach, minMoments, maxMoments = 8, 4000, 60_000
	// The network visits visitsEach moments for every interval, within these bounds. More, and it learns users by heart.
	visitsEach, minVisits, maxVisits = 12, 24_000, 150_000
)

// Options shape a head. The zero value is the default.
type Options struct {
	// Watches are those to answer best, and to answer for even if their types are rare.
	Watches []model.Watch
	// Schema lists the attributes to read.
	Schema model.Schema
	// Passes, unless it is 0, scales training as that of the model beside it.
	Passes float64
}

// fitting is the state of one Fit.
type fitting struct {
	*examples
	ctx    context.Context
	job    model.Job
	random *rand.Rand
	steps  int
	decay  float64
}

// Fit trains a head on a job's Whole data. It holds out users of its own, to choose
// the trees and to check the result, and then learns from everyone. It returns nil for data with no named type.
func Fit(ctx context.Context, job model.Job, o Options) (*Head, error) {
	if err := job.Check(); err != nil {
		return nil, err
	}
	parts, data := job.Whole, job.Lower
	if parts == nil {
		parts = []*model.Data{job.Lower}
	}
	counts := make([]int, data.Types.Len())
	for _, part := range parts {
		for t, count := range part.TypeCounts() {
			counts[t] += count
		}
	}
	future := model.NewFuture(parts...)
	line := measureTimeline(future, data.Tick)
	prepare := func(from event.Time) *fitting {
		h := &Head{parameters: parameters{Schema: o.Schema, Undated: data.Undated, MeanGap: line.meanGap, MedianGap: line.medianGap, Until: line.end}}
		if h.chooseTargets(data.Types, counts, o.Watches); h.Vocabulary.Other() == 0 {
			return nil
		}
		f := &fitting{ctx: ctx, job: job, random: rand.New(rand.NewPCG(job.Seed, 2))}
		moments := drawMomentsFrom(from, future, line, h.Vocabulary.Map(data.Types).Rows(), min(max(momentsEach*len(future.Samples), minMoments), maxMoments), f.random)
		if len(moments) == 0 {
			return nil
		}
		f.examples = newExamples(h, future, data, moments)
		f.holdOut(line, job.Seed)
		f.schedule(o.Passes)
		return f
	}
	f := prepare(line.start)
	// Until a watch's whole time has passed since a change, only the older data can tell what happens in it.
	if f != nil && job.Change != nil && !slices.ContainsFunc(o.Watches, func(w model.Watch) bool { return w.Seconds > line.end.Since(*job.Change) }) {
		matters, err := f.changeMatters(*job.Change)
		if err != nil {
			return nil, err
		}
		if matters {
			f = prepare(*job.Change)
		}
	}
	if f == nil {
		return nil, nil
	}
	return f.Head, f.run()
}

func (f *fitting) schedule(passes float64) {
	steps := float64(min(max(visitsEach*len(f.future.Samples), minVisits), maxVisits)) / batchSize
	if passes > 0 {
		steps *= passes / bilevel.UsualPasses
	}
	// Decay stands for a prior, so it matters more on less data. A user's events tell far less than as many users.
	size := float64(len(slices.Compact(slices.Clone(f.cells)))) + float64(len(f.future.Samples))/20
	f.steps, f.decay = 1+int(steps), 0.15*math.Sqrt(3500/max(size, 100))
}

// report passes on progress between two shares of the whole.
func (f *fitting) report(from, until float64) func(done float64) error {
	return func(done float64) error {
		f.job.Report(from + done*(until-from))
		return f.ctx.Err()
	}
}

// lesson returns that of the first targets, on the moments that are kept.
func (f *fitting) lesson(targets int, keep func(i int) bool, report func(float64) error) lesson {
	l := lesson{targets: targets, steps: f.steps, decay: f.decay, random: f.random, report: report}
	for i := range f.moments {
		if keep(i) {
			l.moments = append(l.moments, i)
		}
	}
	return l
}

func (f *fitting) run() (err error) {
	named, networkShare := f.named(), 1.0
	if named > 0 {
		networkShare = 0.3
	}
	f.Weights, err = f.train(f.lesson(len(f.Targets), func(int) bool { return true }, f.report(0.05, networkShare)))
	if err == nil && !fused.Sane(f.Weights) {
		err = model.ErrDiverged
	}
	if err != nil || named == 0 || !slices.Contains(f.held, true) || !slices.Contains(f.held, false) {
		return err
	}
	const trialUntil = 0.4
	f.steps = 1 + f.steps/2 // the trial learns only the named targets
	trial, err := f.train(f.lesson(named, func(i int) bool { return !f.held[i] }, f.report(networkShare, trialUntil)))
	for target := 0; target < named && err == nil; target++ {
		each := (1 - trialUntil) / float64(named)
		err = f.addTrees(target, trial, f.report(trialUntil+each*float64(target), trialUntil+each*float64(target+1)))
	}
	return err
}
