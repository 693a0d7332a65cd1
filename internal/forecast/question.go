package forecast

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/model/totals"
	"github.com/nextwhen/nextwhen/internal/query"
	"github.com/nextwhen/nextwhen/model"
)

const (
	// MaxHorizons is the most horizons in one question.
	MaxHorizons = 16
	// A horizon is from shortest to longest.
	shortest, longest = time.Millisecond, 3650 * 24 * time.Hour
	// recentPeriods is the number of past periods in an answer.
	recentPeriods = 24
)

// ErrNoEvents says that there is nothing to forecast from.
var ErrNoEvents = errors.New("there are no events to forecast from")

func badQuestion(format string, args ...any) error {
	return fmt.Errorf("%w: %w", query.ErrBadQuestion, fmt.Errorf(format, args...))
}

// Question asks for totals.
type Question struct {
	// Within are the horizons in seconds: by default an hour, a day and a week.
	Within []float64
	// Types, unless empty, are the patterns of the only types to count.
	Types []string
}

// Horizons returns those of the question, the shortest first.
func (q Question) Horizons() ([]time.Duration, error) {
	if len(q.Within) == 0 {
		return []time.Duration{time.Hour, 24 * time.Hour, 7 * 24 * time.Hour}, nil
	}
	var horizons []time.Duration
	for _, seconds := range slices.Compact(slices.Sorted(slices.Values(q.Within))) {
		if len(horizons) == MaxHorizons || !(seconds >= shortest.Seconds() && seconds <= longest.Seconds()) {
			return nil, badQuestion("a forecast takes at most %d horizons, each from 1ms to 3650d", MaxHorizons)
		}
		horizons = append(horizons, time.Duration(math.Round(seconds*1e6))*time.Microsecond)
	}
	return horizons, nil
}

// Moment reads a time as the events' own are read, or "now", or "end" for the last event. No text gives Now.
func (e *Events) Moment(text string, o ingest.Options) (event.Time, error) {
	switch {
	case len(e.lists) == 0:
		return 0, ErrNoEvents
	case text == "":
		return e.Now, nil
	case text == "end":
		return e.End, nil
	}
	return query.ParseMoment(text, e.Undated, o)
}

// Forecast answers as of a moment, from the events up to it.
func (e *Events) Forecast(ctx context.Context, at event.Time, q Question) (*Answer, error) {
	horizons, err := q.Horizons()
	if err != nil {
		return nil, err
	}
	keys := e.keys()
	start, ok := e.series(keys).Start(at)
	if start = max(start, e.from); !ok || start >= at {
		return nil, fmt.Errorf("%w before %s", ErrNoEvents, e.stamp(at))
	}
	if margin := 2 * event.Time(longest); at > math.MaxInt64-margin || start < math.MinInt64+margin || at-start < 0 {
		return nil, badQuestion("the time from %s to %s is out of range", e.stamp(start), e.stamp(at))
	}
	forecaster := totals.New(e.series(keys), start, at, horizons)
	keys = slices.DeleteFunc(keys, func(key listKey) bool {
		return len(q.Types) > 0 && !slices.ContainsFunc(q.Types, func(pattern string) bool { return model.Matches(pattern, key.kind) })
	})
	types := e.split(keys, func(key listKey) string { return key.kind }, maxTypes, start-1, at)
	if len(types) == 0 {
		return nil, badQuestion("no event has a type of %.200q", q.Types)
	}
	var groups []part
	if e.by != "" {
		groups = e.split(keys, func(key listKey) string { return key.group }, min(maxGroups, maxSeries/len(types)), start-1, at)
	}

	sheets := make([]sheet, len(horizons))
	for h := range sheets {
		sheets[h] = sheet{events: e, groups: make([]column, len(groups))}
	}
	for _, kind := range types {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		whole, shares := forecaster.Follow(e.series(kind.keys)), e.followGroups(forecaster, kind, groups)
		for h := range sheets {
			sheets[h].add(kind.name, whole[h], shares, h)
		}
	}
	answer := &Answer{At: e.stamp(at), From: e.stamp(start), Share: e.share, By: e.by}
	for h, horizon := range horizons {
		answer.Within = append(answer.Within, sheets[h].horizon(horizon, groups))
	}
	answer.warn(e.End)
	return answer, nil
}

// followGroups returns, for each group, its paths of a type, or nil if it has no such events.
func (e *Events) followGroups(f *totals.Forecaster, kind part, groups []part) [][]*totals.Path {
	paths, isOfKind := make([][]*totals.Path, len(groups)), map[listKey]bool{}
	for _, key := range kind.keys {
		isOfKind[key] = true
	}
	for g, group := range groups {
		if keys := slices.DeleteFunc(slices.Clone(group.keys), func(key listKey) bool { return !isOfKind[key] }); len(keys) > 0 {
			paths[g] = f.Follow(e.series(keys))
		}
	}
	return paths
}

func (e *Events) stamp(t event.Time) query.Time { return query.Time{Time: t, Undated: e.Undated} }
