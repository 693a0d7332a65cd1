package eval

import (
	"math"
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
)

// WatchScores judge the chances of one watch as the stream gives them, just after each event.
type WatchScores struct {
	Type    string  `json:"type"`
	Seconds float64 `json:"seconds"`
	MomentScores
	// InSilences judges them as a worklist gives them, at moments evenly spread over time.
	InSilences MomentScores `json:"in_silences"`
}

// MomentScores judge the chances at some moments. An outcome that the end of observation
// hides is left out, and the others that lasted as long are weighted up in its place.
type MomentScores struct {
	ChanceScores
	// LastTypeBrier is that of the rate given the last type, which is measured on these very outcomes.
	LastTypeBrier float64 `json:"last_type_brier"`
}

// minMoments lets the few waits of small data be met all the way through.
const minMoments = 20_000

// Endings returns the types that nearly always end a user's history.
func Endings(data *model.Data) (names []string) {
	const least, followedShare = 20, 0.05
	counts, followed := make([]float64, data.Types.Len()), make([]float64, data.Types.Len())
	for i := range data.Samples {
		s := &data.Samples[i]
		if counts[s.History.Last().Type]++; !s.Censored {
			followed[s.History.Last().Type]++
		}
	}
	for t, name := range data.Types.Names() {
		if counts[t] >= least && followed[t] <= followedShare*counts[t] && data.Types.Len() > 1 {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// ScoreWatches scores a query's watches, which the given oracles answer. It leaves out the cases that the query
// says have ended: nothing is easier to predict, and in time they outnumber the rest.
func ScoreWatches(newOracle func() *model.Oracle, query model.Query, data *model.Data, pace Pace) []WatchScores {
	watches := query.Watch
	if len(watches) == 0 {
		return nil
	}
	future := model.NewFuture(data)
	ask := func(moments []moment) []MomentScores {
		chances := make([]float32, len(moments)*len(watches))
		finished := eachWith(newOracle, len(moments), pace, func(oracle *model.Oracle, i int) {
			for k, w := range oracle.Outcomes(&data.Samples[moments[i].sample].History, moments[i].silence).Watched {
				chances[k*len(moments)+i] = float32(w.P)
			}
		})
		scores := make([]MomentScores, len(watches))
		for k := 0; k < len(watches) && finished; k++ {
			scores[k] = scoreMoments(watches[k], future, data.Types, moments, chances[k*len(moments):])
		}
		return scores
	}
	var atEvents, inSilences []moment
	var life model.Life
	open, ends := data.With(nil), model.NewTypeSet(data.Types, query.End...)
	for i, s := range data.Samples {
		if !life.Had(&s.History, ends) {
			atEvents, open.Samples = append(atEvents, moment{sample: int32(i)}), append(open.Samples, s)
		}
	}
	for i, silence := range open.Moments(max(minMoments, len(open.Samples))) {
		inSilences = append(inSilences, moment{atEvents[i].sample, silence})
	}
	first, second := ask(atEvents), ask(inSilences)
	scores := make([]WatchScores, len(watches))
	for k, w := range watches {
		scores[k] = WatchScores{Type: w.Type, Seconds: w.Seconds, MomentScores: first[k], InSilences: second[k]}
	}
	return scores
}

// moment is some silence into a sample.
type moment struct {
	sample  int32
	silence float64
}

func scoreMoments(w model.Watch, future *model.Future, types *event.Types, moments []moment, chances []float32) MomentScores {
	occurrences := future.Occurrences(model.NewTypeSet(types, w.Type).Marked())
	observed := make([]span, len(moments)) // how long each was observed: an occurrence hides that
	for i, m := range moments {
		start := future.Samples[m.sample].Start()
		observed[i].length = future.SeenUntil(m.sample).Since(start) - m.silence
		if ahead := future.Ahead(occurrences, m.sample); len(ahead) > 0 {
			// It is seen even if observation ends with it.
			observed[i] = span{length: math.Nextafter(future.End(ahead[0]).Since(start)-m.silence, -1), censored: true}
		}
	}
	lost, byLast := kaplanMeier(slices.Clone(observed)), map[event.Type]outcomeSums{}
	var outcomes []Outcome
	for i, s := range observed {
		o, last := Outcome{Chance: float64(chances[i])}, future.Samples[moments[i].sample].History.Last().Type
		if occurs := s.censored; occurs && s.length <= w.Seconds {
			o.Came = 1
		} else if s.length < w.Seconds {
			continue
		}
		gone, _ := lost.share(min(s.length, w.Seconds))
		o.Weight = 1 / (1 - gone)
		outcomes, byLast[last] = append(outcomes, o), byLast[last].with(o)
	}
	squares, weight := 0.0, 0.0
	for t := range types.Len() {
		sums := byLast[event.Type(t)]
		squares, weight = squares+sums.came*(1-sums.rate()), weight+sums.weight
	}
	return MomentScores{ChanceScores: ScoreChances(outcomes, w.Threshold), LastTypeBrier: share(squares, weight)}
}
