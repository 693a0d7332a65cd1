package query

import (
	"cmp"
	"context"
	"slices"

	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/sim"
)

// The limits of a forecast.
const (
	MaxHorizons = 16
	MaxRollouts = 100_000
	// MaxForecastTypes is the number of likeliest types that a forecast of every type lists.
	MaxForecastTypes = 1000
)

// budget is shared by a forecast's horizons. It is about 40 ms of one core.
const budget = 150_000

// ForecastQuestion says what to forecast.
type ForecastQuestion struct {
	// Types lists those to answer for; none means all.
	Types []string
	// Within lists the horizons, in seconds; none means the default ones.
	Within []float64
	// Rollouts is the number for each horizon; 0 is as many as a short time allows.
	Rollouts int
	Seed     uint64
}

// Forecast says what the time after the moment asked about holds.
type Forecast struct {
	Heading
	Seed uint64 `json:"seed"`
	// Within holds the horizons, shortest first.
	Within []Horizon `json:"within"`
}

// Horizon is the forecast for some seconds ahead.
type Horizon struct {
	Seconds  float64 `json:"seconds"`
	Rollouts int     `json:"rollouts"`
	// AtLeast marks figures that are lower bounds, because rollouts of many events were cut short.
	AtLeast bool `json:"at_least"`
	// Types has the same order in every horizon: likeliest first, by the longest.
	Types []TypeForecast `json:"types"`
}

// TypeForecast is the chance that a type occurs at all, and its expected count, with their standard errors.
type TypeForecast struct {
	Type       string `json:"type"`
	P          Number `json:"p"`
	PError     Number `json:"p_error"`
	Count      Number `json:"count"`
	CountError Number `json:"count_error"`
}

// Forecast draws futures from the model. The same question always gets the same answer.
func (s *Subject) Forecast(ctx context.Context, q ForecastQuestion) (*Forecast, error) {
	if len(q.Within) == 0 {
		q.Within = model.DefaultQuery().Within
	}
	horizons := slices.Compact(slices.Sorted(slices.Values(q.Within)))
	if len(horizons) > MaxHorizons || !(horizons[0] > 0) || q.Rollouts < 0 || q.Rollouts > MaxRollouts {
		return nil, badQuestion("a forecast takes at most %d horizons, each above 0, and at most %d rollouts", MaxHorizons, MaxRollouts)
	}
	snapshot, err := s.model()
	if err != nil {
		return nil, err
	}
	vocabulary := snapshot.Model.Domain().Vocabulary
	rows, err := rowsOf(vocabulary, q.Types)
	if err != nil {
		return nil, err
	}
	rollouts := sim.NewRollouts(snapshot.Model, snapshot.Limits, &s.History, s.Types, s.silence())
	outlooks := make([]sim.Outlook, len(horizons))
	for i, seconds := range horizons {
		if i > 0 && outlooks[i-1].Cut == outlooks[i-1].Rollouts { // the same futures would be cut again
			outlooks[i] = outlooks[i-1]
		} else if outlooks[i], err = rollouts.Draw(ctx, sim.Plan{Seconds: seconds, Rollouts: q.Rollouts, Budget: budget / len(horizons), Seed: q.Seed}); err != nil {
			return nil, err
		}
		for _, row := range rows { // sampling error must not make a longer time hold less, nor a count fall short of its chance
			e, shorter := &outlooks[i].Rows[row], outlooks[max(0, i-1)].Rows[row]
			e.P, e.Count = max(e.P, shorter.P), max(e.Count, shorter.Count, e.P)
		}
	}
	longest := outlooks[len(outlooks)-1].Rows
	slices.SortStableFunc(rows, func(a, b int) int {
		return cmp.Or(cmp.Compare(longest[b].P, longest[a].P), cmp.Compare(longest[b].Count, longest[a].Count))
	})
	forecast := &Forecast{Heading: s.heading(), Seed: q.Seed}
	for i, outlook := range outlooks {
		horizon := Horizon{Seconds: horizons[i], Rollouts: outlook.Rollouts, AtLeast: outlook.Cut > 0}
		for _, row := range rows[:min(len(rows), MaxForecastTypes)] {
			e := outlook.Rows[row]
			horizon.Types = append(horizon.Types, TypeForecast{vocabulary.Name(row), Number(e.P), Number(e.PError), Number(e.Count), Number(e.CountError)})
		}
		forecast.Within = append(forecast.Within, horizon)
	}
	return forecast, nil
}

// rowsOf returns the rows of some names, or of all types if there are none.
func rowsOf(vocabulary *model.Vocabulary, names []string) (rows []int, err error) {
	if len(names) == 0 {
		for row := range vocabulary.Shown() {
			rows = append(rows, row)
		}
	}
	for _, name := range names {
		row, err := rowOf(vocabulary, name)
		if err != nil {
			return nil, err
		}
		rows = append(rows, row)
	}
	slices.Sort(rows)
	return slices.Compact(rows), nil
}
