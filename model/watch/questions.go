package watch

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/nextwhen/nextwhen/model"
)

// silences is the number of silences that are tried on each interval. A third of them fit into it.
const silences = 3

// questions are moments at which the head might be asked, with what followed. Each is
// a sample whose User is its position here, and whose Gap is the silence so far.
//
// Silences are drawn without regard to an interval, and kept if it lasted that long:
// so each is a fair sample of the users who have been that quiet.
type questions struct {
	vocabulary *model.Vocabulary
	// answers has a row for each question: the seconds to each type's next
	// occurrence or, with a minus sign, to the end of what is seen.
	answers []float32
	gaps    []float64 // sorted
	random  *rand.Rand
}

func newQuestions(data *model.Data, v *model.Vocabulary, random *rand.Rand) *questions {
	q := &questions{vocabulary: v, random: random}
	for range min(len(data.Samples), measured) {
		q.gaps = append(q.gaps, data.Samples[random.IntN(len(data.Samples))].Gap)
	}
	slices.Sort(q.gaps)
	return q
}

// ask returns new questions: about two in each of about so many intervals.
func (q *questions) ask(data *model.Data, intervals int) *model.Data {
	future, asked, targets := model.NewFuture(data, q.vocabulary), data.With(nil), q.vocabulary.Other()
	for i := range data.Samples {
		if q.random.IntN(len(data.Samples)) >= intervals {
			continue
		}
		s := &data.Samples[i]
		for try, silence := 0, 0.0; try <= silences; try, silence = try+1, q.silence() {
			if silence > s.Gap {
				continue
			}
			asked.Samples = append(asked.Samples, model.Sample{History: s.History, Gap: silence, User: uint32(len(q.answers) / targets), Weight: s.Weight})
			for row := range targets {
				seconds, occurs := future.Until(i, row)
				// Every time ahead is spread over its tick as the next one is.
				if seconds = max(0, seconds+s.Gap-s.Recorded-silence); !occurs {
					seconds = math.Copysign(seconds, -1)
				}
				q.answers = append(q.answers, float32(seconds))
			}
		}
	}
	return asked
}

// silence favours long gaps, since few intervals outlast them.
func (q *questions) silence() float64 {
	u := q.random.Float64()
	return q.gaps[len(q.gaps)-1-int(u*u*float64(len(q.gaps)))]
}

// answer returns the seconds from a question to a row's next occurrence, or to the end of what is seen.
func (q *questions) answer(question *model.Sample, row int) (seconds float64, occurs bool) {
	seconds = float64(q.answers[int(question.User)*q.vocabulary.Other()+row])
	return math.Abs(seconds), !math.Signbit(seconds)
}
