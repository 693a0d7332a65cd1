package query

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
	"github.com/nextwhen/nextwhen/model/sim"
)

// The limits of a forecast.
const (
	MaxHorizons = 16
	MaxRollouts = 100_000
	// MaxForecastTypes is the number of likeliest types that a forecast of every type lists.
	MaxForecastTypes = 1000
)

// budget is shared by a forecast's horizons. It draws 2,500 events of 22 types.
const budget = 300_000

// ForecastQuestion says what to forecast.
type ForecastQuestion struct {
	// Types lists those to answer for; none means all.
	Types []string
	// Within lists the horizons, in seconds; none means the default ones.
	Within []float64
	// Rollouts is the number for each horizon; 0 leaves types to their watches, and draws as many as a short time allows for the rest.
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
	// Extrapolated reports that some rollouts held too many events to draw them all.
	Extrapolated bool `json:"extrapolated"`
	// AtLeast is always false. It is there for clients of releases that gave lower bounds instead.
	AtLeast bool `json:"at_least"`
	// Types has the same order in every horizon: likeliest first, by the longest.
	Types []TypeForecast `json:"types"`
}

// The sources of a forecast's figures.
const fromWatch, fromRollouts = "watch", "rollouts"

// TypeForecast is the chance that a type occurs at all, and its expected count.
type TypeForecast struct {
	Type  string `json:"type"`
	P     Number `json:"p"`
	Count Number `json:"count"`
	// Source says whether they are a watch's, or were counted in rollouts.
	Source string `json:"source"`
	// The errors are those of drawing only so many rollouts, and say nothing of the model's own. A watch has none.
	PError     Number `json:"p_error"`
	CountError Number `json:"count_error"`
}

// Forecast answers as a watch does for the types that the model was trained to watch. It draws futures from
// the model for the others, and for all if it is given a number of rollouts. The same question always gets the same answer.
func (s *Subject) Forecast(ctx context.Context, q ForecastQuestion) (*Forecast, error) {
	horizons := slices.Compact(slices.Sorted(slices.Values(q.Within)))
	if len(horizons) > MaxHorizons || len(horizons) > 0 && !(horizons[0] > 0) || q.Rollouts < 0 || q.Rollouts > MaxRollouts {
		return nil, badQuestion("a forecast takes at most %d horizons, each above 0, and at most %d rollouts", MaxHorizons, MaxRollouts)
	}
	snapshot, err := s.model()
	if err != nil {
		return nil, err
	}
	if len(horizons) == 0 {
		horizons = snapshot.Complete(model.DefaultQuery()).Within
	}
	vocabulary := snapshot.Model.Domain().Vocabulary
	rows, err := rowsOf(vocabulary, q.Types)
	if err != nil {
		return nil, err
	}
	forecast := &Forecast{Heading: s.heading(), Seed: q.Seed}
	for _, seconds := range horizons {
		forecast.Within = append(forecast.Within, Horizon{Seconds: seconds})
	}
	if snapshot.Outcomes != nil && q.Rollouts == 0 {
		rows = s.addWatched(forecast.Within, snapshot, rows)
	}
	if len(rows) > 0 {
		if err := s.addRollouts(ctx, forecast.Within, snapshot, rows, q); err != nil {
			return nil, err
		}
	}
	keepLikeliest(forecast.Within)
	return forecast, nil
}

// addWatched answers for the rows that the model was trained to watch, and returns the others.
func (s *Subject) addWatched(horizons []Horizon, snapshot *families.Snapshot, rows []int) (others []int) {
	watcher, shown := snapshot.Outcomes.NewWatcher(s.Types), s.History.Within(snapshot.Limits)
	watcher.Condition(&shown, s.silence())
	for _, row := range rows {
		name := snapshot.Model.Domain().Vocabulary.Name(row)
		if snapshot.Outcomes.Vocabulary.Row(name) == snapshot.Outcomes.Vocabulary.Other() || !snapshot.Outcomes.Watches(name) {
			others = append(others, row)
			continue
		}
		for i, none := 0, Number(math.NaN()); i < len(horizons); i++ {
			p, count := watcher.Outlook(name).Expect(horizons[i].Seconds)
			horizons[i].Types = append(horizons[i].Types, TypeForecast{name, Number(p), Number(count), fromWatch, none, none})
		}
	}
	return others
}

func (s *Subject) addRollouts(ctx context.Context, horizons []Horizon, snapshot *families.Snapshot, rows []int, q ForecastQuestion) (err error) {
	rollouts, vocabulary := sim.NewRollouts(snapshot.Model, snapshot.Limits, &s.History, s.Types, s.silence()), snapshot.Model.Domain().Vocabulary
	outlooks := make([]sim.Outlook, len(horizons))
	for i := range horizons {
		h := &horizons[i]
		if outlooks[i], err = rollouts.Draw(ctx, sim.Plan{Seconds: h.Seconds, Rollouts: q.Rollouts, Budget: budget / len(horizons), Seed: q.Seed}); err != nil {
			return err
		}
		h.Rollouts, h.Extrapolated = outlooks[i].Rollouts, outlooks[i].Extrapolated > 0
		for _, row := range rows { // sampling error must not make a longer time hold less, nor a count fall short of its chance
			e, shorter := &outlooks[i].Rows[row], outlooks[max(0, i-1)].Rows[row]
			e.P, e.Count = max(e.P, shorter.P), max(e.Count, shorter.Count, e.P)
			h.Types = append(h.Types, TypeForecast{vocabulary.Name(row), Number(e.P), Number(e.Count), fromRollouts, Number(e.PError), Number(e.CountError)})
		}
	}
	return nil
}

// keepLikeliest orders every horizon's types by the longest horizon, and keeps the first MaxForecastTypes.
func keepLikeliest(horizons []Horizon) {
	longest := horizons[len(horizons)-1].Types
	order := make([]int, len(longest))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(a, b int) int {
		return cmp.Or(cmp.Compare(longest[b].P, longest[a].P), cmp.Compare(longest[b].Count, longest[a].Count))
	})
	for i, h := range horizons {
		horizons[i].Types = nil
		for _, at := range order[:min(len(order), MaxForecastTypes)] {
			horizons[i].Types = append(horizons[i].Types, h.Types[at])
		}
	}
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
