package watch

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/nextwhen/nextwhen/model"
)

const (
	// maxIntervals is about the most intervals that questions are asked in.
	maxIntervals = 200_000
	// silences is the number of silences that are tried on each interval. A third of them fit into it.
	silences = 3
)

// question is a moment at which the head might be asked: some silence into an interval.
type question struct {
	future   *model.Future
	interval int
	silence  float64
	// spread is the part of a tick that is added to every recorded time ahead.
	spread float64
}

// answer returns the seconds from the question to a row's next occurrence, or to the end of what is seen.
func (q *question) answer(row int) (seconds float64, occurs bool) {
	seconds, occurs = q.future.Until(q.interval, row)
	return max(0, seconds+q.spread-q.silence), occurs
}

// asker draws questions. Silences are drawn without regard to the interval, and kept
// if it lasted that long: so each is a fair sample of the users who have been that quiet.
type asker struct {
	questions []question
	gaps      []float64 // sorted
	random    *rand.Rand
}

func newAsker(data *model.Data, random *rand.Rand) *asker {
	a := &asker{random: random}
	for range min(len(data.Samples), maxIntervals/10) {
		a.gaps = append(a.gaps, data.Samples[random.IntN(len(data.Samples))].Gap)
	}
	slices.Sort(a.gaps)
	return a
}

// ask returns a sample for each new question. Its User is the question's position, and it has no ending of its own.
func (a *asker) ask(data *model.Data, v *model.Vocabulary) *model.Data {
	future, asked := model.NewFuture(data, v), data.With(nil)
	for i := range data.Samples {
		if a.random.IntN(len(data.Samples)) >= maxIntervals {
			continue
		}
		s := &data.Samples[i]
		for try, silence := 0, 0.0; try <= silences; try, silence = try+1, a.silence() {
			if silence <= s.Gap {
				asked.Samples = append(asked.Samples, model.Sample{History: s.History, User: uint32(len(a.questions)), Weight: s.Weight})
				a.questions = append(a.questions, question{future: future, interval: i, silence: silence, spread: s.Gap - s.Recorded})
			}
		}
	}
	return asked
}

// silence favours long gaps, since few intervals outlast them.
func (a *asker) silence() float64 {
	return a.gaps[len(a.gaps)-1-int(math.Pow(a.random.Float64(), 2)*float64(len(a.gaps)))]
}
