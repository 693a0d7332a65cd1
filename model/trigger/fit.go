package trigger

import (
	"context"
	"math"
	"slices"

	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/internal/parallel"
)

const (
	// maxSamples bounds the data that is laid out, and maxOutcomes the events of one effect that are fitted.
	maxSamples, maxOutcomes = 1_000_000, 20_000
	// A quick fit takes quickShare of the events, but at least quickEvents, and quickOutcomes of each effect. It lays
	// out three times that share, or more where types are so many that it would leave each too little.
	quickShare, quickEvents, quickOutcomes = 0.15, 5000, 50
)

// Options say how to fit. The zero value is the default.
type Options struct {
	// Quick fits the commoner types on a sample, to keep in proportion with a family that trains in microseconds an event.
	Quick bool
}

// Fit finds the triggers between a domain's types, in both slices of a job.
func Fit(ctx context.Context, job model.Job, domain *model.Domain, options Options) (*Set, error) {
	job.Workers = max(1, job.Workers)
	samples, quota := maxSamples, quickShare*float64(len(job.Lower.Samples)+len(job.Upper.Samples))
	if options.Quick {
		quota = max(quota, quickEvents)
		samples = min(samples, max(int(3*quota), quickOutcomes*domain.Vocabulary.Shown()))
	}
	l := newLayout(&job, domain.Vocabulary, samples)
	pairs := l.shown * l.shown
	p := plan{least: max(leastEvidence, evidenceNeeded(maxCandidates*l.shown, pairs)), sessions: l.mixing() > leastMixing, most: maxOutcomes}
	if options.Quick {
		p.most = min(p.most, max(quickOutcomes, l.evenShare(int(quota))))
	}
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
	keepDiscoveries(effects, pairs)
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
