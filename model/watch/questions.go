package watch

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/nextwhen/nextwhen/model"
)

// silences is the number of other intervals whose lengths are tried as silences in each. A third of them fit into it.
const silences = 2

// questions are moments at which the head might be asked, with what followed. Each is
// a sample whose User is its position here, and whose Gap is the silence so far.
//
// Silences are drawn without regard to an interval, and kept if it lasted that long:
// so each is a fair sample of the users who have been that quiet.
type questions struct {
	vocabulary *model.Vocabulary
	// answers has a row for each question: the seconds from its last event to each
	// type's next occurrence or, with a minus sign, to the end of what is seen.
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

// ask returns about two new questions for each of so many intervals: just after
// events, some way into their waits, and at the moments that worklists meet.
func (q *questions) ask(data *model.Data, intervals int) *model.Data {
	future, asked, targets := model.NewFuture(data, q.vocabulary), data.With(nil), q.vocabulary.Other()
	add := func(i int, silence float64) {
		s := &data.Samples[i]
		asked.Samples = append(asked.Samples, model.Sample{History: s.History, Gap: silence, User: uint32(len(q.answers) / targets), Weight: s.Weight})
		for row := range targets {
			seconds, occurs := future.Until(i, row)
			// Every time ahead is spread over its tick as the next one is.
			if seconds += s.Gap - s.Recorded; !occurs {
				seconds = math.Copysign(seconds, -1)
			}
			q.answers = append(q.answers, float32(seconds))
		}
	}
	for i := range data.Samples {
		if q.random.IntN(len(data.Samples)) >= intervals {
			continue
		}
		add(i, 0)
		for range silences {
			if silence := q.silence(); silence < data.Samples[i].Gap {
				add(i, silence)
			}
		}
	}
	for i, silence := range data.Moments(min(intervals, len(data.Samples)) / 3) {
		add(i, silence)
	}
	return asked
}

// silence favours long gaps, since few intervals outlast them.
func (q *questions) silence() float64 {
	u := q.random.Float64()
	return q.gaps[len(q.gaps)-1-int(u*u*float64(len(q.gaps)))]
}

// answer returns the seconds from a question's last event to a row's next occurrence, or to the end of what is seen.
func (q *questions) answer(question *model.Sample, row int) (seconds float64, occurs bool) {
	seconds = float64(q.answers[int(question.User)*q.vocabulary.Other()+row])
	return math.Abs(seconds), !math.Signbit(seconds)
}
