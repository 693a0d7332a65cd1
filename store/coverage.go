package store

import (
	"cmp"
	"math"
	"slices"

	"github.com/nextwhen/nextwhen/event"
)

// Coverage says in which periods of event time a home has read events, so that a backfill can leave those out.
// Periods are in time order, and do not overlap.
type Coverage []Period

// Period is a stretch of event time, and the number of events in it.
type Period struct {
	From   event.Time `json:"from"`
	Until  event.Time `json:"until"`
	Events int64      `json:"events"`
}

const (
	maxPeriods = 16
	// A gap that would have held fewer than fewEvents, at the rate beside it, is no gap in the feed.
	fewEvents = 12
	// settledEvents is the number of events from which a period has a rate to go by.
	settledEvents = 16
	// Periods before the feed are strays if they hold under strayShare of the events, at under that share of the rate.
	strayShare = 0.02
)

// rate returns events per second. Times are often whole seconds, so a period counts as at least one.
func (p Period) rate() float64 { return float64(p.Events-1) / max(1, p.Until.Since(p.From)) }

// missing returns the number of events that the gap between two periods would have held, at no less than some rate.
func missing(before, after Period, leastRate float64) float64 {
	return after.From.Since(before.Until) * max(before.rate(), after.rate(), leastRate)
}

// Add takes an event's time.
func (c *Coverage) Add(t event.Time) {
	periods, at, one := *c, len(*c), Period{From: t, Until: t, Events: 1}
	for at > 0 && periods[at-1].From > t {
		at--
	}
	if at > 0 {
		if before := &periods[at-1]; t <= before.Until || before.Events >= settledEvents && missing(*before, one, 0) < fewEvents {
			before.Until, before.Events = max(before.Until, t), before.Events+1
			return
		}
	}
	if periods = slices.Insert(periods, at, one); len(periods) > maxPeriods {
		least, fewest, usual := 0, math.Inf(1), periods.usualRate()
		for i := range len(periods) - 1 {
			if events := missing(periods[i], periods[i+1], usual); events < fewest {
				least, fewest = i, events
			}
		}
		periods = periods.join(least)
	}
	*c = periods
}

// usualRate is that of one event in the median gap between periods, of which there must be two.
func (c Coverage) usualRate() float64 {
	var room [maxPeriods]float64
	gaps := room[:0]
	for i := range len(c) - 1 {
		gaps = append(gaps, c[i+1].From.Since(c[i].Until))
	}
	slices.Sort(gaps)
	return 1 / max(1e-9, gaps[(len(gaps)-1)/2])
}

// join makes one of the period at a position and the next.
func (c Coverage) join(at int) Coverage {
	c[at].Until, c[at].Events = max(c[at].Until, c[at+1].Until), c[at].Events+c[at+1].Events
	return slices.Delete(c, at+1, at+2)
}

// Unite returns the periods in which the feed of some homes was running. Strays before it, such as late events, cover only their own instants.
func Unite(homes ...Coverage) Coverage {
	all := slices.Concat(homes...)
	slices.SortFunc(all, func(a, b Period) int { return cmp.Compare(a.From, b.From) })
	var events int64
	var densest Period
	for _, p := range all {
		if events += p.Events; p.Events > densest.Events {
			densest = p
		}
	}
	var strays Coverage
	for left := int64(strayShare * float64(events)); len(all) > 1 && all[0].Events <= left && all[0].rate() < strayShare*densest.rate(); all = all[1:] {
		if left -= all[0].Events; all[0].From == all[0].Until {
			strays = append(strays, all[0])
		}
	}
	for i := 0; i+1 < len(all); {
		if all[i+1].From <= all[i].Until {
			all = all.join(i)
		} else {
			i++
		}
	}
	if len(all) > 1 {
		usual := all.usualRate()
		for i := 0; i+1 < len(all); {
			if missing(all[i], all[i+1], 0) < fewEvents && (all[i].Events+all[i+1].Events >= settledEvents || missing(all[i], all[i+1], usual) < fewEvents) {
				all = all.join(i)
			} else {
				i++
			}
		}
	}
	return append(strays, all...)
}

// Covers reports whether a time lies in a period.
func (c Coverage) Covers(t event.Time) bool {
	return slices.ContainsFunc(c, func(p Period) bool { return p.From <= t && t <= p.Until })
}
