package families

import (
	"context"
	"errors"
	"fmt"
	"regexp"

	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/attention"
	"github.com/nextwhen/nextwhen/model/eval"
	"github.com/nextwhen/nextwhen/model/lowrank"
	"github.com/nextwhen/nextwhen/model/theta"
)

// choose fits the family that suits a job on the given types, and says why if there was a choice.
func choose(ctx context.Context, job model.Job, options Options, types *model.Vocabulary) (m model.Model, why string, err error) {
	switch {
	case len(options.LowRank.Adjacency) > 0:
		m, err = fitFamily(ctx, job, options, lowrank.Family)
		return m, "an adjacency was given, and only lowrank takes one", err
	case types.Other() <= theta.MaxTypes:
		m, err = fitFamily(ctx, job, options, attention.Family)
		return m, "", err
	}
	contestants := []*contestant{{name: attention.Family}, {name: lowrank.Family}}
	for i, c := range contestants {
		part := job
		part.Progress = func(done float64) { job.Report((float64(i) + done) / float64(len(contestants))) }
		if c.model, c.err = fitFamily(ctx, part, options, c.name); c.err == nil {
			c.score = heldOutScore(c.model, job)
		} else if !errors.Is(c.err, model.ErrDiverged) {
			return nil, "", c.err
		}
	}
	winner, loser := contestants[0], contestants[1]
	if winner.err != nil || loser.err == nil && loser.score > winner.score {
		winner, loser = loser, winner
	}
	why = fmt.Sprintf("%d types are more than the %d that attention tells apart, so both families were fitted; on held-out events, %s and %s",
		types.Other()+types.Pooled(), theta.MaxTypes, winner, loser)
	return winner.model, why, winner.err
}

type contestant struct {
	name  string
	model model.Model
	score float64
	err   error
}

func (c *contestant) String() string {
	if c.err != nil {
		return c.name + " diverged"
	}
	return fmt.Sprintf("%s had a log-likelihood of %.3f", c.name, c.score)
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

// idLike matches a word, or several joined by hyphens, that holds a digit.
var idLike = regexp.MustCompile(`([[:xdigit:]]+-)*[[:alnum:]]*[0-9][[:alnum:]]*(-[[:xdigit:]]+\b)*`)

// TypeWarning says that a model met more types than any model has rows for, and
// names the likely cause. It is empty if there were no more than that.
func TypeWarning(v *model.Vocabulary) string {
	if v.Other()+v.Pooled() <= model.MaxTypes {
		return ""
	}
	warning := fmt.Sprintf("there are more than %d event types, and the rarest count as %s. "+
		"The likely cause is an id, a URL or free text in the type field", model.MaxTypes, model.OtherName)
	counts, commonest := map[string]int{}, ""
	for row := range v.Other() {
		pattern := idLike.ReplaceAllLiteralString(v.Name(row), "#")
		if counts[pattern]++; counts[pattern] > counts[commonest] {
			commonest = pattern
		}
	}
	if counts[commonest] > max(1, v.Other()/4) {
		warning += fmt.Sprintf(": many types look like %q, where # varies", commonest)
	}
	return warning + ". Check --type-field."
}
