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
	ChanceScores
	// InSilences judges them as a worklist gives them, at moments evenly spread over time.
	InSilences ChanceScores `json:"in_silences"`
}

// ChanceScores compare chances with outcomes. An outcome that the end of observation
// hides is left out, and the others that lasted as long are weighted up in its place.
type ChanceScores struct {
	// Known counts the predictions whose outcome is known, and Rate is the share that came true.
	Known int     `json:"known"`
	Rate  float64 `json:"rate"`
	// Brier is the mean squared error of the chance. LastTypeBrier is that of the
	// rate given the last type, which is measured on these very outcomes.
	Brier         float64     `json:"brier"`
	LastTypeBrier float64     `json:"last_type_brier"`
	Calibration   Reliability `json:"calibration"`
	// Thresholds leaves out those that no chance reaches.
	Thresholds []Threshold `json:"thresholds"`
}

// Threshold judges acting on every chance that is at least P.
type Threshold struct {
	P         float64 `json:"threshold"`
	Flagged   float64 `json:"flagged"`
	Precision float64 `json:"precision"`
	Recall    float64 `json:"recall"`
}

// minMoments lets the few waits of small data be met all the way through.
const minMoments = 20_000

var usualThresholds = []float64{0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9}

// ScoreWatches scores watches that the given oracles answer, in that order.
func ScoreWatches(newOracle func() *model.Oracle, watches []model.Watch, data *model.Data, pace Pace) []WatchScores {
	if len(watches) == 0 {
		return nil
	}
	ask := func(moments []moment) []ChanceScores {
		chances := make([]float32, len(moments)*len(watches))
		finished := eachWith(newOracle, len(moments), pace, func(oracle *model.Oracle, i int) {
			for k, w := range oracle.Predict(&data.Samples[moments[i].sample].History, moments[i].silence).Watched {
				chances[k*len(moments)+i] = float32(w.P)
			}
		})
		scores := make([]ChanceScores, len(watches))
		if !finished {
			return scores
		}
		for k, w := range watches {
			scores[k] = scoreChances(knownOutcomes(w, data, moments, chances[k*len(moments):]), w.Threshold)
		}
		return scores
	}
	var atEvents, inSilences []moment
	for i := range data.Samples {
		atEvents = append(atEvents, moment{sample: i})
	}
	for i, silence := range data.Moments(max(minMoments, len(data.Samples))) {
		inSilences = append(inSilences, moment{i, silence})
	}
	first, second := ask(atEvents), ask(inSilences)
	scores := make([]WatchScores, len(watches))
	for k, w := range watches {
		scores[k] = WatchScores{Type: w.Type, Seconds: w.Seconds, ChanceScores: first[k], InSilences: second[k]}
	}
	return scores
}

// moment is some silence into a sample.
type moment struct {
	sample  int
	silence float64
}

// outcome is a chance, and whether it came true: 1 or 0.
type outcome struct {
	chance, came, weight float64
	last                 event.Type
}

func knownOutcomes(w model.Watch, data *model.Data, moments []moment, chances []float32) []outcome {
	future := model.NewFuture(data, model.NewVocabulary([]string{w.Type}, 0))
	observed := make([]span, len(moments)) // how long each was observed: an occurrence hides that
	for i, m := range moments {
		seconds, occurs := future.Until(m.sample, 0)
		if observed[i] = (span{length: seconds - m.silence, censored: occurs}); occurs {
			observed[i].length = math.Nextafter(observed[i].length, -1) // it is seen even if observation ends with it
		}
	}
	lost := kaplanMeier(slices.Clone(observed))
	var outcomes []outcome
	for i, s := range observed {
		o := outcome{chance: float64(chances[i]), last: data.Samples[moments[i].sample].History.Last().Type}
		if occurs := s.censored; occurs && s.length <= w.Seconds {
			o.came = 1
		} else if s.length < w.Seconds {
			continue
		}
		gone, _ := lost.share(min(s.length, w.Seconds))
		o.weight = 1 / (1 - gone)
		outcomes = append(outcomes, o)
	}
	return outcomes
}

func scoreChances(outcomes []outcome, threshold float64) ChanceScores {
	var all outcomeSums
	var byChance [bins]outcomeSums
	byLast, squares := map[event.Type]outcomeSums{}, 0.0
	for _, o := range outcomes {
		all, byLast[o.last], byChance[binOf(o.chance)] = all.with(o), byLast[o.last].with(o), byChance[binOf(o.chance)].with(o)
		squares += o.weight * (o.chance - o.came) * (o.chance - o.came)
	}
	s := ChanceScores{Known: len(outcomes), Rate: all.rate(), Brier: share(squares, all.weight), Thresholds: []Threshold{}}
	for _, o := range outcomes {
		miss := byLast[o.last].rate() - o.came
		s.LastTypeBrier += o.weight * miss * miss / all.weight
	}
	var sums [bins]Bin
	for bin, t := range byChance {
		sums[bin] = Bin{Count: t.count, Predicted: float64(t.count) * share(t.chance, t.weight), Observed: float64(t.count) * t.rate()}
	}
	s.Calibration = newReliability(sums)
	for _, p := range slices.Compact(slices.Sorted(slices.Values(append([]float64{threshold}, usualThresholds...)))) {
		var flagged outcomeSums
		for _, o := range outcomes {
			if o.chance >= p {
				flagged = flagged.with(o)
			}
		}
		if p > 0 && flagged.count > 0 {
			s.Thresholds = append(s.Thresholds, Threshold{P: p, Flagged: flagged.weight / all.weight, Precision: flagged.rate(), Recall: share(flagged.came, all.came)})
		}
	}
	return s
}

// outcomeSums holds weighted sums of outcomes.
type outcomeSums struct {
	count                int
	weight, chance, came float64
}

func (t outcomeSums) with(o outcome) outcomeSums {
	return outcomeSums{t.count + 1, t.weight + o.weight, t.chance + o.weight*o.chance, t.came + o.weight*o.came}
}

func (t outcomeSums) rate() float64 { return share(t.came, t.weight) }

// share is 0 for a part of nothing.
func share(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return part / whole
}
