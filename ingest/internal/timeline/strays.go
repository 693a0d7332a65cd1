package timeline

import (
	"math"
	"slices"
	"time"

	"github.com/nextwhen/nextwhen/event"
)

const day = event.Time(24 * time.Hour)

// Days counts dated events by their day.
type Days struct {
	// counts starts at the day first, counted from 1970.
	counts []int32
	first  int
	total  int
}

// Add counts an event.
func (d *Days) Add(t event.Time) {
	at := int(t / day)
	if t%day < 0 {
		at--
	}
	if d.total++; d.total == 1 {
		d.first = at
	}
	if at < d.first {
		more := max(d.first-at, len(d.counts))
		d.counts, d.first = slices.Insert(d.counts, 0, make([]int32, more)...), d.first-more
	}
	if more := at - d.first + 1 - len(d.counts); more > 0 {
		d.counts = append(d.counts, make([]int32, more)...)
	}
	d.counts[at-d.first]++
}

// Span is the times from From, and before Until.
type Span struct{ From, Until event.Time }

// Always holds every time.
var Always = Span{math.MinInt64, math.MaxInt64}

// Holds reports whether a time is in the span.
func (s Span) Holds(t event.Time) bool { return s.From <= t && t < s.Until }

// Observed returns the span without the strays: the 1% of events, at most, that lie past a
// silence of everyone that is over a week, and over ten times the longest among the rest.
func (d *Days) Observed() Span {
	const leastEvents, week = 50, 7
	if d.total < leastEvents {
		return Always
	}
	return d.around(max(1, d.total/100), func(_, longestGap int) int { return max(week, 10*longestGap) })
}

// Believable returns the span without the placeholders, such as 1970-01-01: the 10% of events,
// at most, that lie over ten years from the rest, and over twice as far as those reach.
func (d *Days) Believable() Span {
	const leastEvents, decade = 5, 3652
	if d.total < leastEvents {
		return Always
	}
	return d.around(max(1, d.total/10), func(span, _ int) int { return max(decade, 2*span) })
}

// around sets so many events aside at each end, and then takes them back up to the first gap that is too long.
func (d *Days) around(aside int, longest func(span, longestGap int) int) Span {
	var days []int
	low, high, before := -1, 0, 0
	for at, count := range d.counts {
		if count == 0 {
			continue
		}
		if before < d.total-aside {
			high = len(days)
		}
		if before += int(count); before > aside && low < 0 {
			low = len(days)
		}
		days = append(days, d.first+at)
	}
	gap := 1
	for i := low; i < high; i++ {
		gap = max(gap, days[i+1]-days[i])
	}
	// A log may thin out towards its ends, so the gaps that are taken back count too.
	takes := func(next int) bool {
		if next > longest(days[high]-days[low], gap) {
			return false
		}
		gap = max(gap, next)
		return true
	}
	for low > 0 && takes(days[low]-days[low-1]) {
		low--
	}
	for high < len(days)-1 && takes(days[high+1]-days[high]) {
		high++
	}
	span := Always
	if low > 0 {
		span.From = event.Time(days[low]) * day
	}
	if high < len(days)-1 {
		span.Until = event.Time(days[high]+1) * day
	}
	return span
}
