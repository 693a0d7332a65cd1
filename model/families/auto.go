package families

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/nextwhen/nextwhen/internal/model/attention"
	"github.com/nextwhen/nextwhen/internal/model/markov"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/eval"
	"github.com/nextwhen/nextwhen/model/lowrank"
	"github.com/nextwhen/nextwhen/model/theta"
)

// Attention on 256 types is the costliest fit there is. It is not tried if the
// types that it would pool make up hopelessShare of the held-out events, or if
// telling them apart is worth hopelessLead nats per event.
const hopelessShare, hopelessLead = 0.9, 1.0

// clearLead is the nats per event by which the Markov baseline must win to be chosen over a model that also has a graph.
const clearLead = 0.02

// choose fits the family that suits a job, and says why if there was a choice.
func choose(ctx context.Context, job model.Job, options Options, baseline *markov.Model) (m model.Model, why string, err error) {
	if len(options.LowRank.Adjacency) > 0 {
		m, err = fitFamily(ctx, job, options, lowrank.Family)
		return m, "an adjacency was given, and only lowrank takes one", err
	}
	types := baseline.Domain().Vocabulary
	if types.Other() <= theta.MaxTypes {
		m, err = fitFamily(ctx, job, options, attention.Family)
		return m, "", err
	}
	if m, why, err = compete(ctx, job, options); err != nil {
		return nil, "", err
	}
	if lead := leadOver(baseline, m, job); lead > clearLead {
		const format = "the Markov baseline beat %s by %.2f nats per event. It has no graph; for one, set the family to %s"
		m, why = baseline, fmt.Sprintf(format, m.Family(), lead, m.Family())
	}
	return m, fmt.Sprintf("%d types are more than the %d that attention tells apart; on held-out events, %s",
		types.Other()+types.Pooled(), theta.MaxTypes, why), nil
}

// leadOver estimates the nats per held-out event by which a model beats another.
func leadOver(m, other model.Model, job model.Job) float64 {
	const samples = 20_000 // the Markov baseline visits every type for each
	few := slices.Clone(job.Upper.Samples)
	rand.New(rand.NewPCG(job.Seed, 0)).Shuffle(len(few), func(i, j int) { few[i], few[j] = few[j], few[i] })
	job.Upper = job.Upper.With(few[:min(samples, len(few))])
	return heldOutScore(m, job) - heldOutScore(other, job)
}

// compete returns the better of lowrank and attention, and how they compared.
func compete(ctx context.Context, job model.Job, options Options) (model.Model, string, error) {
	enter := func(name string, doneBefore float64) contestant {
		part := job.Part(doneBefore, doneBefore+0.5)
		c := contestant{name: name, score: math.Inf(-1)}
		if c.model, c.err = fitFamily(ctx, part, options, name); c.err == nil {
			c.score = heldOutScore(c.model, job)
		}
		return c
	}
	winner := enter(lowrank.Family, 0)
	if winner.failed() {
		return nil, "", winner.err
	}
	if winner.err == nil {
		if share, lead := beyondAttention(winner.model, job); share >= hopelessShare || lead >= hopelessLead {
			const format = "%.0f%% are of the types that it would pool, and lowrank gains %.2f nats per event by telling those apart, so attention was not fitted"
			return winner.model, fmt.Sprintf(format, 100*share, lead), nil
		}
	}
	loser := enter(attention.Family, 0.5)
	if loser.failed() {
		return nil, "", loser.err
	}
	if loser.score >= winner.score {
		winner, loser = loser, winner
	}
	return winner.model, fmt.Sprintf("%s and %s", winner, loser), winner.err
}

type contestant struct {
	name  string
	model model.Model
	score float64
	err   error
}

// failed reports an error that is more than one family's bad luck.
func (c contestant) failed() bool { return c.err != nil && !errors.Is(c.err, model.ErrDiverged) }

func (c contestant) String() string {
	if c.err != nil {
		return c.name + " diverged"
	}
	return fmt.Sprintf("%s had a log-likelihood of %.3f", c.name, c.score)
}

// beyondAttention estimates the share of held-out events whose types attention has
// no row for, and the nats per event that m would lose by pooling them as it does.
func beyondAttention(m model.Model, job model.Job) (share, lead float64) {
	const samples = 4000
	common, judge := model.FitVocabulary(job.Lower, theta.MaxTypes), eval.NewJudge(m, job.Upper)
	parts, predictor := float64(job.Upper.Types.Len()-common.Other()), m.NewPredictor(job.Upper.Types)
	rows := make([]int, common.Other())
	for i := range rows {
		rows[i] = m.Domain().Vocabulary.Row(common.Name(i))
	}
	stride, seen, events := 1+job.Upper.Events()/samples, 0, 0.0
	for i := range job.Upper.Samples {
		s := &job.Upper.Samples[i]
		if s.Censored {
			continue
		}
		if seen++; seen%stride != 0 {
			continue
		}
		if events++; common.Row(job.Upper.Types.Name(s.Next)) != common.Other() {
			continue
		}
		f := predictor.Forecast(&s.History)
		pooled := f.Total(s.Gap)
		least := 1e-6 * pooled // the precision of intensities
		for _, row := range rows {
			pooled -= f.Intensity(row, s.Gap)
		}
		share++
		lead += judge.LogLikelihood(f, s) - (math.Log(max(least, pooled)/parts) - f.Hazard(s.Gap))
	}
	return share / events, lead / events
}

// heldOutScore returns the weighted log-likelihood per event of a job's upper data.
func heldOutScore(m model.Model, job model.Job) float64 {
	var sum, events float64
	for i, logLikelihood := range eval.LogLikelihoods(m, job.Upper, job.Workers) {
		s := &job.Upper.Samples[i]
		if sum += float64(s.Weight) * logLikelihood; !s.Censored {
			events += float64(s.Weight)
		}
	}
	return sum / events
}
