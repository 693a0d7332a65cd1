package online

import (
	"cmp"
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
)

// A silence is unusual for its user from unusualGap times the upper quartile of the user's gaps, of which it takes fewGaps.
const unusualGap, fewGaps = 1.5, 4

// silence is an interval that is long for its user.
type silence struct {
	start   event.Time
	seconds float64
	user    uint32
	after   event.Type
	// joined is the start of its user's first interval.
	joined event.Time
	// before and through count the intervals that start earlier, and no later.
	before, through int32
}

// silencesOf returns the starts of all intervals, and the intervals that are unusual for their users, both in order.
func silencesOf(data *model.Data, end event.Time) (starts timeline, silences []silence) {
	starts = make(timeline, 0, len(data.Samples))
	var gaps []float64
	for rest := data.Samples; len(rest) > 0; {
		count, usual := 0, 0.0
		for gaps = gaps[:0]; count < len(rest) && rest[count].User == rest[0].User; count++ {
			if s := &rest[count]; !s.Censored {
				gaps = append(gaps, s.Recorded)
			}
		}
		if len(gaps) >= fewGaps {
			slices.Sort(gaps)
			usual = gaps[(len(gaps)-1)*3/4]
		}
		for i := range rest[:count] {
			s := &rest[i]
			starts = append(starts, s.Start())
			if seconds := min(s.Recorded, end.Since(s.Start())); seconds > unusualGap*usual {
				silences = append(silences, silence{start: s.Start(), seconds: seconds, user: s.User, after: s.History.Last().Type, joined: rest[0].Start()})
			}
		}
		rest = rest[count:]
	}
	slices.Sort(starts)
	slices.SortFunc(silences, func(a, b silence) int { return cmp.Compare(a.start, b.start) })
	var before, through int32
	for i := range silences {
		s := &silences[i]
		for starts[before] < s.start {
			before++
		}
		for int(through) < len(starts) && starts[through] <= s.start {
			through++
		}
		s.before, s.through = before, through
	}
	return starts, silences
}
