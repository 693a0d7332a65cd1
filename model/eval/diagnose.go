package eval

import (
	"cmp"
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
)

// Diagnosis says where a model is right and wrong, and whether its probabilities can be believed.
type Diagnosis struct {
	// Overall is what Score gives, from the same forecasts.
	Overall Scores `json:"-"`
	// MicroF1 pools all events, and so equals the accuracy. MacroF1 is the mean F1 of Types.
	MicroF1 float64 `json:"micro_f1"`
	MacroF1 float64 `json:"macro_f1"`
	// Types holds each type that came next or was predicted to, the commonest first.
	Types       []TypeScores `json:"per_type"`
	Calibration Calibration  `json:"calibration"`
}

// TypeScores judge the likeliest next type, for one type. A ratio of nothing is 0.
type TypeScores struct {
	Type string `json:"type"`
	// Events counts the times that it came next, and Predicted those that it was the likeliest.
	Events    int     `json:"events"`
	Predicted int     `json:"predicted"`
	Precision float64 `json:"precision"`
	Recall    float64 `json:"recall"`
	F1        float64 `json:"f1"`
}

// Diagnose examines a model on data that holds an event. It checks the chance of
// any event within each of the horizons, in seconds, that the model can speak of.
func Diagnose(m model.Model, data *model.Data, horizons []float64, pace Pace) *Diagnosis {
	scorer, domain, count := newScorer(m, data), m.Domain(), len(data.Samples)
	var within []horizonCheck
	for _, seconds := range horizons {
		if seconds <= domain.Horizon {
			within = append(within, newHorizonCheck(domain, seconds, count))
		}
	}
	guesses, rescaled := make([]guess, count), make([]span, count)
	finished := pace.each(m, data, func(i int, f model.Forecast) {
		s := &data.Samples[i]
		rescaled[i] = span{length: f.Hazard(s.Gap), censored: s.Censored}
		for _, check := range within {
			check.record(i, f)
		}
		guesses[i] = scorer.record(i, f)
	})
	if !finished {
		return &Diagnosis{}
	}
	guesses = slices.DeleteFunc(guesses, func(g guess) bool { return !g.made })

	d := &Diagnosis{Overall: scorer.scores()}
	d.scoreTypes(guesses, data.Types)
	d.Calibration = Calibration{Next: nextReliability(guesses, data.Types), Rescaling: newRescaling(rescaled), Within: []Within{}}
	for _, check := range within {
		if result := check.result(data); len(result.Bins) > 0 {
			d.Calibration.Within = append(d.Calibration.Within, result)
		}
	}
	return d
}

// guess is the likeliest next type, beside the one that came.
type guess struct {
	name   string
	chance float64
	actual event.Type
	made   bool
}

func (d *Diagnosis) scoreTypes(guesses []guess, types *event.Types) {
	type tally struct{ events, predicted, hits int }
	tallies := map[string]*tally{}
	of := func(name string) *tally {
		if tallies[name] == nil {
			tallies[name] = &tally{}
		}
		return tallies[name]
	}
	hits := 0
	for _, g := range guesses {
		actual, predicted := of(types.Name(g.actual)), of(g.name)
		actual.events++
		predicted.predicted++
		if actual == predicted {
			actual.hits++
			hits++
		}
	}
	for name, t := range tallies {
		d.Types = append(d.Types, TypeScores{
			Type: name, Events: t.events, Predicted: t.predicted,
			Precision: ratio(t.hits, t.predicted), Recall: ratio(t.hits, t.events), F1: ratio(2*t.hits, t.events+t.predicted),
		})
	}
	slices.SortFunc(d.Types, func(a, b TypeScores) int { return cmp.Or(cmp.Compare(b.Events, a.Events), cmp.Compare(a.Type, b.Type)) })
	d.MicroF1 = ratio(hits, len(guesses))
	for _, t := range d.Types {
		d.MacroF1 += t.F1 / float64(len(d.Types))
	}
}

func ratio(part, whole int) float64 { return float64(part) / float64(max(1, whole)) }
