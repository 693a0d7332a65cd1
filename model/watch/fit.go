package watch

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/bilevel"
	"github.com/nextwhen/nextwhen/model/internal/clock"
	"github.com/nextwhen/nextwhen/model/internal/kernel"
	"github.com/nextwhen/nextwhen/model/internal/ruler"
)

const (
	// Training visits each interval's questions this many times, but makes at most maxVisits.
	visitsEach, maxVisits = 10, 200_000
	// A visit costs in proportion to the types. Past cheapTypes, maxVisits shrinks to match.
	cheapTypes = 32
	// measured is the number of questions that the clock, the ages and the first rates come from.
	measured = 10_000
)

// Options shape a head. The zero value is the default.
type Options struct {
	// Wanted lists types to answer for, if the data holds them, beside the commonest.
	Wanted []string
	// Passes, unless it is 0, scales training as that of the model beside it.
	Passes float64
}

// Fit trains a head. It returns nil for data with no named type.
func Fit(ctx context.Context, job model.Job, o Options) (*Head, error) {
	if err := job.Check(); err != nil {
		return nil, err
	}
	vocabulary, random := chooseTypes(job.Lower, o.Wanted), rand.New(rand.NewPCG(job.Seed, 2))
	if vocabulary.Other() == 0 {
		return nil, nil
	}
	h := &Head{parameters: parameters{Vocabulary: vocabulary, Undated: job.Lower.Undated}, network: newNetwork(vocabulary.Rows())}
	visits := min(visitsEach*len(job.Lower.Samples), maxVisits*cheapTypes/max(cheapTypes, vocabulary.Other()))
	if o.Passes > 0 {
		visits = int(float64(visits) * o.Passes / bilevel.UsualPasses)
	}
	q, shares := newQuestions(job.Lower, vocabulary, random), job.Lower.Shares(vocabulary)
	job.Lower, job.Upper = q.ask(job.Lower, max(visits, measured)/2), q.ask(job.Upper, measured/2)
	h.Ages = measureAges(job.Lower, random)
	h.Clock = clock.Choose(model.Job{Lower: pool(job.Lower, q, shares), Upper: pool(job.Upper, q, shares)}, bins)
	typeRows := vocabulary.Map(job.Lower.Types).Rows()
	problem := bilevel.Problem{
		Start:   bilevel.Start{Layout: &h.layout, Weights: h.layout.Random(random)},
		NewPass: func(capacity int) bilevel.Pass { return newLoss(h, q, typeRows, capacity) },
	}
	h.start(problem.Weights, job.Lower, q)
	var err error
	if h.Weights, err = bilevel.Descend(ctx, job, problem, visits); err != nil {
		return nil, err
	}
	return h, nil
}

func chooseTypes(data *model.Data, wanted []string) *model.Vocabulary {
	common, counts := model.FitVocabulary(data, CommonTypes), data.TypeCounts()
	var names []string
	for t, name := range data.Types.Names() {
		if common.Row(name) != common.Other() || counts[t] > 0 && name != model.OtherName && slices.Contains(wanted, name) {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return model.NewVocabulary(names, common.Pooled()+common.Other()-len(names))
}

// some returns a few of the samples that ask made, evenly spaced.
func some(asked *model.Data) []model.Sample {
	var samples []model.Sample
	for i := 0; i < len(asked.Samples); i += 1 + len(asked.Samples)/measured {
		samples = append(samples, asked.Samples[i])
	}
	return samples
}

func measureAges(asked *model.Data, random *rand.Rand) *ruler.Ruler {
	var ages []float64
	for _, s := range some(asked) {
		entries := s.History.Newest(reach).Entries
		ages = append(ages, s.Gap, s.Gap+s.Start().Since(entries[random.IntN(len(entries))].Time))
	}
	return ruler.Fit(ages, ageKnots)
}

// pool returns the times from events to many types as intervals, to fit a clock on. Each type is
// drawn by the root of its share, so that the long waits for rare ones get bins too.
func pool(asked *model.Data, q *questions, shares model.Floats) *model.Data {
	var sums []float64
	total := 0.0
	for _, share := range shares[:len(shares)-1] {
		total += math.Sqrt(float64(share))
		sums = append(sums, total)
	}
	pooled := asked.With(nil)
	for _, s := range some(asked.With(slices.DeleteFunc(slices.Clone(asked.Samples), func(s model.Sample) bool { return s.Gap > 0 }))) {
		row, _ := slices.BinarySearch(sums, total*q.random.Float64())
		seconds, occurs := q.answer(&s, row)
		pooled.Samples = append(pooled.Samples, model.Sample{History: s.History, Gap: seconds, Recorded: seconds, Censored: !occurs, Weight: s.Weight})
	}
	if pooled.Events() == 0 { // a clock needs one
		pooled.Samples[0].Censored = false
	}
	return pooled
}

// start sets each type's first rates to its averages.
func (h *Head) start(weights []float32, asked *model.Data, q *questions) {
	samples, one := some(asked), kernel.Alloc(bins)
	edges := make([]clock.Edges, len(samples))
	for i := range samples {
		edges[i] = h.Clock.After(nil, samples[i].Start(), samples[i].Gap)
	}
	for row := range h.Vocabulary.Other() {
		var counts [bins]float64
		exposure, events, total := kernel.Alloc(bins), 0.5, 0.5
		for i := range samples {
			seconds, occurs := q.answer(&samples[i], row)
			z, _ := h.Clock.At(samples[i].Start(), seconds)
			if bin := edges[i].Expose(one, z); occurs {
				counts[bin]++
				events++
			}
			kernel.AddScaled(exposure, 1, one)
			total += max(0, z-edges[i][0])
		}
		const prior = 2 // events, at the type's overall rate
		for bin, count := range counts {
			h.outBias.Of(weights).Row(row, bins)[bin] = float32(math.Log((count + prior) / (float64(exposure[bin]) + prior*total/events)))
		}
	}
}
