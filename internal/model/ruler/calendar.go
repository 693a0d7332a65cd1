package ruler

import (
	"math"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/kernel"
)

const (
	// CalendarRows counts a table row for each hour of the day and each day of the week.
	CalendarRows = 24 + 7
	// CalendarTerms is the number of them that a time names.
	CalendarTerms = 3

	maxCountKnots = 10
)

// Calendar writes a time's two neighbouring hours and its weekday, whose table rows start at first.
func Calendar(dst []kernel.Term, first int32, t event.Time) {
	const hour, week = event.Time(time.Hour), event.Time(7 * 24 * time.Hour)
	phase := (t%week + week) % week
	hours, part := int32(phase/hour), float32(phase%hour)/float32(hour)
	dst[0] = kernel.Term{Row: first + hours%24, Weight: 1 - part}
	dst[1] = kernel.Term{Row: first + (hours+1)%24, Weight: part}
	dst[2] = kernel.Whole(first + 24 + hours/24)
}

// CountHats is Hats for a count above 0, with a knot for each power of two, and at most maxCountKnots.
func CountHats(first int32, knots float64, count uint64) (fewer, more kernel.Term) {
	return Hats(PlaceAt(min(octaves[min(count, uint64(len(octaves)-1))], knots-1.001)).Between(first))
}

var octaves = func() (table [1 << maxCountKnots]float64) {
	for count := range table {
		table[count] = math.Log2(float64(count))
	}
	return table
}()
