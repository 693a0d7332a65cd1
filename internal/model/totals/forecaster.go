package totals

import (
	"time"

	"github.com/nextwhen/nextwhen/event"
)

const (
	// stepsPerPeriod is the number of forecasts that are made in the length of one period.
	stepsPerPeriod = 8
	// maxPeriods is the most past periods that are followed.
	maxPeriods = 360
)

// Forecaster forecasts the parts of some events, as of one moment. It is not safe for concurrent use.
type Forecaster struct {
	start    event.Time
	calendar *calendar
	rhythm   rhythm
	// There is a grid for each horizon, with the levels of all events on it.
	grids  []grid
	pooled [][]levels
}

// New returns a forecaster for events that were watched from start until at, which must be later.
// Each horizon must be at least a microsecond, and end within the range of times.
func New(all Series, start, at event.Time, horizons []time.Duration) *Forecaster {
	f := &Forecaster{start: start, calendar: newCalendar(all, start, at)}
	f.calendar.learn(&f.rhythm, all)
	for _, horizon := range horizons {
		g := grid{end: at, step: event.Time(horizon / stepsPerPeriod)}
		// A sliver of a first bin would give a wild level, so only whole ones are kept.
		g.bins = int(min(maxPeriods*stepsPerPeriod, max(1, at.Since(start)/g.step.Seconds())))
		f.grids, f.pooled = append(f.grids, g), append(f.pooled, levelsOf(g, g.tally(all, start).count, &f.rhythm, start))
	}
	return f
}

// Follow returns the path of some of the events for each horizon.
func (f *Forecaster) Follow(s Series) []*Path {
	f.calendar.learn(&f.rhythm, s)
	paths := make([]*Path, len(f.grids))
	for i, g := range f.grids {
		paths[i] = follow(g, s, &f.rhythm, f.pooled[i], f.start)
	}
	return paths
}
