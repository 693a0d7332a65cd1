package totals

import (
	"math"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/nextwhen/nextwhen/event"
)

const (
	hour, day, week = event.Time(time.Hour), 24 * hour, 7 * day
	weekHours       = 7 * 24
	// rhythmDays is the most days that a rhythm is learned from.
	rhythmDays = 364
	// rhythmHalfLife is in days, and rhythmDoubt, which is what the prior is worth, in hours.
	rhythmHalfLife, rhythmDoubt = 42, 24
)

// shape is how busy each hour of the week is. Its mean is 1.
type shape [weekHours]float64

// shapes are rival views of a week: by time of day, by that times the weekday, and by each hour for itself.
type shapes struct{ daily, product, weekly shape }

// slot returns the hour of the week that starts at or just before a time.
func slot(t event.Time) int { return int((t%week + week) % week / hour) }

// calendar holds the whole days of hours before a moment, and the shapes of all events together after each.
type calendar struct {
	hours  grid
	start  event.Time
	pooled []shapes
}

func newCalendar(all Series, start, at event.Time) *calendar {
	end := at - (at%hour+hour)%hour
	days := int(min(rhythmDays, end.Since(start-hour)/day.Seconds()))
	c := &calendar{hours: grid{end: end, step: hour, bins: 24 * days}, start: start, pooled: make([]shapes, days)}
	counts, seen := c.hours.tally(all, start).count, weekTally{}
	for d := range c.pooled {
		seen.add(counts[24*d:24*d+24], slot(c.hours.edge(24*d)))
		seen.shapes(&c.pooled[d])
	}
	return c
}

// weekTally holds, for each hour of the week, its events and the times that it has come round. Older ones count less.
type weekTally struct{ events, times [weekHours]float64 }

// add takes the counts of 24 hours.
func (w *weekTally) add(counts []float64, firstSlot int) {
	keep := decay(7, rhythmHalfLife)
	for i, count := range counts {
		s := (firstSlot + i) % weekHours
		w.events[s], w.times[s] = keep*w.events[s]+count, keep*w.times[s]+1
	}
}

// shapes takes a day that is yet to be seen for a usual one.
func (w *weekTally) shapes(dst *shapes) {
	var byHour [24]float64
	for h := range byHour {
		var events, times float64
		for s := h; s < weekHours; s += 24 {
			events, times = events+w.events[s], times+w.times[s]
		}
		byHour[h] = events / times
	}
	for first := 0; first < weekHours; first += 24 {
		// One usual event is added, so that a day with none is not ruled out.
		busy := (floats.Sum(w.events[first:first+24]) + 1) / (floats.Dot(w.times[first:first+24], byHour[:]) + 1)
		for h, rate := range byHour {
			s := first + h
			dst.daily[s], dst.product[s], dst.weekly[s] = rate, busy*rate, busy*rate
			if w.times[s] > 0 {
				dst.weekly[s] = w.events[s] / w.times[s]
			}
		}
	}
	dst.daily.normalise()
	dst.product.normalise()
	dst.weekly.normalise()
}

var flat = func() (s shape) {
	floats.AddConst(1, s[:])
	return s
}()

func (s *shape) normalise() {
	if sum := floats.Sum(s[:]); sum > 0 {
		floats.Scale(weekHours/sum, s[:])
	} else {
		*s = flat
	}
}

// rhythm is the shape of one series' week, as it was known after each of a calendar's days.
type rhythm struct {
	hours grid
	// sums are the running sums of each shape.
	sums [][weekHours + 1]float64
}

// rhythmPrior weights a flat week, the three shapes of all events, and the series' own three.
var rhythmPrior = []float64{0.1, 0.1, 0.3, 0.1, 0.1, 0.2, 0.1}

// learn fills a rhythm, whose memory it reuses.
func (c *calendar) learn(r *rhythm, s Series) {
	var own shapes
	var seen weekTally
	r.hours, r.sums = c.hours, r.sums[:0]
	counts, mix := c.hours.tally(s, c.start).count, newBlend(rhythmPrior, rhythmDoubt, 24*rhythmHalfLife)
	rivals := func(d int) [7]*shape {
		all := &c.pooled[d]
		return [...]*shape{&flat, &all.daily, &all.product, &all.weekly, &own.daily, &own.product, &own.weekly}
	}
	for d := range c.pooled {
		today, first := counts[24*d:24*d+24], slot(c.hours.edge(24*d))
		lastWeek := counts[max(0, 24*d+24-weekHours) : 24*d+24]
		if level := floats.Sum(lastWeek) / float64(len(lastWeek)); d > 0 && level > 0 {
			said, views, scale := [7]float64{}, rivals(d-1), spread(24*level)
			for i, count := range today {
				for j, view := range views {
					said[j] = level * view[(first+i)%weekHours]
				}
				mix.observe(said[:], count, scale)
			}
			mix.refit()
		}
		seen.add(today, first)
		seen.shapes(&own)
		var sums [weekHours + 1]float64
		for j, view := range rivals(d) {
			floats.AddScaled(sums[1:], mix.weights[j], view[:])
		}
		floats.CumSum(sums[:], sums[:])
		r.sums = append(r.sums, sums)
	}
}

// exposure returns the usual hours' worth of events from one time until another, by what was known at the first.
func (r *rhythm) exposure(from, until event.Time) float64 {
	hours, days := until.Since(from)/3600, min(len(r.sums), int(from.Since(r.hours.edge(0))/day.Seconds()))
	if days == 0 {
		return hours
	}
	sums, first := &r.sums[days-1], float64((from%week+week)%week)/float64(hour)
	upTo := func(hours float64) float64 {
		whole, part := math.Modf(hours)
		s := int(whole) % weekHours
		return whole - float64(s) + sums[s] + part*(sums[s+1]-sums[s])
	}
	// No hour is ruled out, or an event in it would give an endless level.
	const leastShare = 0.005
	return leastShare*hours + (1-leastShare)*(upTo(first+hours)-upTo(first))
}

// decay returns what is left of 1 after some time.
func decay(elapsed, halfLife float64) float64 { return math.Exp2(-elapsed / halfLife) }
