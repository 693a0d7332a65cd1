package online

import (
	"fmt"
	"math"
	"time"

	"github.com/nextwhen/nextwhen/event"
)

const day, week = 24 * time.Hour, 7 * 24 * time.Hour

// rhythms are the shifts in time after which a feed's habits come again.
var rhythms = []time.Duration{-week, -day, day, week}

// mayBeWeekend reports a silence of one to four days, over a Saturday or Sunday noon, in a log too short to show another weekend.
func (l timeline) mayBeWeekend(silence Span) bool {
	seconds := silence.Until.Since(silence.From)
	if seconds < day.Seconds() || seconds > 4*day.Seconds() || silence.From.Since(l[0]) > week.Seconds() || l[len(l)-1].Since(silence.Until) > week.Seconds() {
		return false
	}
	for noon := silence.From.UTC().Add(day / 2).Truncate(day).Add(day / 2); noon.Before(silence.Until.UTC()); noon = noon.Add(day) {
		if noon.Weekday() == time.Saturday || noon.Weekday() == time.Sunday {
			return true
		}
	}
	return false
}

// shifted returns the time some seconds from t, within the range of times.
func shifted(t event.Time, seconds float64) event.Time {
	const most = math.MaxInt64 / 1e9
	if exact := t.Seconds() + seconds; math.Abs(exact) >= most-1 || math.Abs(seconds) >= most-1 {
		return event.Time(max(1-most, min(most-1, exact)) * 1e9)
	}
	return t + event.Time(seconds*1e9)
}

// rounded words a length of time.
func rounded(seconds float64) string {
	for _, unit := range []struct {
		name    string
		seconds float64
	}{{"years", 365 * day.Seconds()}, {"days", day.Seconds()}, {"hours", 3600}, {"minutes", 60}} {
		if seconds >= 2*unit.seconds {
			return fmt.Sprintf("%.0f %s", seconds/unit.seconds, unit.name)
		}
	}
	return fmt.Sprintf("%.3g seconds", seconds)
}
