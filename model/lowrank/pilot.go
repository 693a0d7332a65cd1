package lowrank

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/nextwhen/nextwhen/internal/model/clock"
	"github.com/nextwhen/nextwhen/internal/model/parallel"
	"github.com/nextwhen/nextwhen/internal/model/timescale"
	"github.com/nextwhen/nextwhen/model"
)

// A pilot takes one in pilotStride events, but about leastPilot at least and mostPilot at most.
const pilotStride, leastPilot, mostPilot = 5, 12_000, 100_000

// chooseScale returns one group, fitted in seconds or on the clock, whichever is better. Unless the
// data is small, a pilot on a part of it decides, so that the whole is recorded only once.
func (s *search) chooseScale(settled shape) *candidate {
	job := pilotOf(s.job)
	whole := job.Lower == s.job.Lower && job.Upper == s.job.Upper
	scales := []*timescale.Scale{timescale.Fit(s.job.Lower, nil)}
	if !settled.pure {
		scales = append(scales, timescale.Fit(s.job.Lower, clock.Choose(job, 1)))
	}
	pilot, best := (&search{ctx: s.ctx, job: &job}).tryScales(settled, scales)
	shift := pilot.lower.peakShift(best.w)
	if s.done = pilot.done; whole && shift == 1 {
		s.lower, s.upper = pilot.lower, pilot.upper
		return best
	}
	settled.Scale = &timescale.Scale{Clock: best.Clock, Slowest: best.Slowest * shift, Decays: best.Decays}
	if !whole && best.Clock != nil {
		settled.Clock = clock.Choose(*s.job, 1)
	}
	s.record(&settled)
	w := s.random(1) // P starts afresh, since a pilot misses rare types
	copy(w.theta, best.w.theta)
	return s.climb(s.refresh(w), noRival, 0.04)
}

// tryScales fits one group on each scale. It returns the best, and the search that holds its tapes.
func (s *search) tryScales(settled shape, scales []*timescale.Scale) (*search, *candidate) {
	winner, best := s, &candidate{score: noRival}
	for _, tried := range scales {
		scaled, trial := settled, *s
		scaled.Scale = tried
		trial.record(&scaled)
		if fitted := trial.climb(trial.random(1), best.score, 0.04); best.w == nil || fitted.score > best.score {
			winner, best = &trial, fitted
		}
		s.done, winner.done = trial.done, trial.done
	}
	return winner, best
}

// pilotOf returns a job on a part of the data, or on all if a part is too little to learn from.
func pilotOf(whole *model.Job) model.Job {
	job, events := *whole, min(mostPilot, max(leastPilot, whole.Lower.Events()/pilotStride))
	if job.Lower, job.Upper = thinned(job.Lower, events), thinned(job.Upper, events); job.Check() != nil {
		return *whole
	}
	return job
}

// thinned returns about so many events, in runs within which histories
// still overlap, or data itself if that would spare little.
func thinned(data *model.Data, events int) *model.Data {
	const run = 250
	stride := (data.Events() + events/2) / events
	if stride <= 2 {
		return data
	}
	samples := make([]model.Sample, 0, len(data.Samples)/stride+run)
	for at := 0; at < len(data.Samples); at += stride * run {
		samples = append(samples, data.Samples[at:min(at+run, len(data.Samples))]...)
	}
	return data.With(samples)
}

// record lays out the job's data as the search's tapes.
func (s *search) record(scaled *shape) {
	tapes, data := []**tape{&s.lower, &s.upper}, []*model.Data{s.job.Lower, s.job.Upper}
	parallel.For(s.job.Workers, len(tapes), func(_, i int) { *tapes[i] = newTape(data[i], scaled) })
	s.lower.smooth(fullSmoothing)
	s.shuffle()
	s.lower.layTiles(s.job.Workers)
	s.upper.layTiles(s.job.Workers)
}

// peakShift returns the factor that moves a decay to where nearly all of one group's excitement is, or 1 if
// there is no such place. Fitting one exponential by the decays on either side loses up to 0.01 nats an event.
func (t *tape) peakShift(w *weights) float64 {
	const nearlyAll = 0.85
	cost := newWeights(t.shape, 1)
	newLikelihood(t, 1, 1).integrate(cost, w)
	floats.Mul(cost.theta, w.theta)
	counts := floats.AddTo(make([]float64, t.Decays), cost.repeat[:t.Decays], cost.repeat[t.Decays:])
	floats.Add(counts, cost.alpha)
	peak := floats.MaxIdx(counts)
	if peak == 0 || peak == t.Decays-1 {
		return 1
	}
	near := floats.Sum(counts[peak-1 : peak+2])
	if !(near > nearlyAll*floats.Sum(counts)) {
		return 1
	}
	return math.Pow(timescale.Ratio, (counts[peak+1]-counts[peak-1])/near)
}
