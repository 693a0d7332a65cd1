package trigger

import (
	"context"
	"math"
	"slices"

	"github.com/nextwhen/nextwhen/internal/model/parallel"
	"github.com/nextwhen/nextwhen/model"
)

const (
	// maxSamples bounds the data that is laid out. Of one effect, at most maxOutcomes events are fitted, on maxCandidates causes.
	maxSamples, maxOutcomes, maxCandidates = 1_000_000, 20_000, 32
	// A quick fit takes quickShare of the events, but quickEvents at least, and quickOutcomes of each effect.
	quickShare, quickEvents, quickOutcomes = 0.1, 5000, 40
	// quickCandidates is its bound on causes, where types are more than maxCandidates.
	quickCandidates = 10
)

// Options say how to fit. The zero value is the default.
type Options struct {
	// Quick fits the commoner types on a sample, to keep in proportion with a family that trains in microseconds an event.
	Quick bool
}

// prepare lays out a job's data, and plans the fit of its effects.
func prepare(job *model.Job, vocabulary *model.Vocabulary, options Options) (l *layout, p plan) {
	types := vocabulary.Shown()
	if p = (plan{sampled: maxOutcomes, candidates: maxCandidates}); options.Quick {
		quota := max(quickEvents, int(quickShare*float64(len(job.Lower.Samples)+len(job.Upper.Samples))))
		// More is laid out than is fitted, so that rare types keep their events.
		l = newLayout(job, vocabulary, min(maxSamples, max(3*quota, quickOutcomes*types)))
		if p.sampled = min(p.sampled, max(quickOutcomes, l.evenShare(quota))); types > maxCandidates {
			p.candidates = quickCandidates
		}
	} else {
		l = newLayout(job, vocabulary, maxSamples)
	}
	p.least, p.sessions = max(leastEvidence, evidenceNeeded(p.candidates*types, types*types)), l.mixing() > leastMixing
	return l, p
}

// Fit finds the triggers between a domain's types, in both slices of a job.
func Fit(ctx context.Context, job model.Job, domain *model.Domain, options Options) (*Set, error) {
	job.Workers = max(1, job.Workers)
	l, p := prepare(&job, domain.Vocabulary, options)
	effects, fitters := make([]effect, len(l.types)), make([]*fitter, job.Workers)
	parallel.For(job.Workers, l.shown, func(worker, row int) {
		if fitters[worker] == nil {
			fitters[worker] = newFitter(l, p)
		}
		if ctx.Err() == nil {
			effects[row] = fitters[worker].fit(int32(row))
		}
	})
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	dropEchoes(effects)
	keepDiscoveries(effects, l.shown*l.shown)
	return &Set{domain: domain, p: parameters{Scale: l.scale, Effects: effects}}, nil
}

// dropEchoes drops the direction of a pair that has under a tenth of the other's evidence, and under a
// quarter of its events. An effect tells of its cause's state, and so seems to set off a little more of it.
func dropEchoes(effects []effect) {
	causes := map[[2]int]cause{}
	for row, e := range effects {
		for _, c := range e.Causes {
			causes[[2]int{int(c.Row), row}] = c
		}
	}
	for row := range effects {
		effects[row].Causes = slices.DeleteFunc(effects[row].Causes, func(c cause) bool {
			reverse := causes[[2]int{row, int(c.Row)}]
			return 10*c.evidence < reverse.evidence && 4*c.events < reverse.events
		})
	}
}

const (
	// leastEvidence is the nats that any trigger needs.
	leastEvidence = 1
	// A pair that is no trigger shows x nats with a chance of about tail·exp(−x) at most, in simulations.
	tail = 0.1
	// falseShare is the share of false ones that is allowed among the triggers.
	falseShare = 0.1
)

// evidenceNeeded returns the nats that each of some triggers, found among some pairs, must show (Benjamini and Hochberg, 1995).
func evidenceNeeded(triggers, pairs int) float64 {
	return math.Log(tail * float64(pairs) / (falseShare * float64(triggers)))
}

// keepDiscoveries keeps the largest number of triggers that all show the evidence needed for that number.
func keepDiscoveries(effects []effect, pairs int) {
	var evidence []float64
	for _, e := range effects {
		for _, c := range e.Causes {
			evidence = append(evidence, c.evidence)
		}
	}
	slices.Sort(evidence)
	for len(evidence) > 0 && evidence[0] < evidenceNeeded(len(evidence), pairs) {
		evidence = evidence[1:]
	}
	for row := range effects {
		effects[row].Causes = slices.DeleteFunc(effects[row].Causes, func(c cause) bool { return len(evidence) == 0 || c.evidence < evidence[0] })
	}
}
