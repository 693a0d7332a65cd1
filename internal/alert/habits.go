package alert

import (
	"slices"
	"time"

	"github.com/nextwhen/nextwhen/event"
)

const (
	day = event.Time(24 * time.Hour)
	// leastQuiet is the shortest stall that may come again each day, and quietMargin how far its ends may move.
	leastQuiet, quietMargin = 30 * time.Minute, time.Hour
	keptQuiet               = 32
)

// habits are what is usual for a feed.
type habits struct {
	// Of the recent users who were Expected, Late ones were overdue. Heard events came in as many Seconds.
	Late     float64 `json:"late"`
	Expected float64 `json:"expected"`
	Heard    float64 `json:"heard"`
	Seconds  float64 `json:"seconds"`
	// Lull is the longest recent time with no event, in seconds, and ended at LullAt. HeardAt is the last time with one.
	Lull    float64    `json:"lull"`
	LullAt  event.Time `json:"lull_at"`
	HeardAt event.Time `json:"heard_at"`
	// Pause is the lull if one follows another, as when all users report at the same moment. Otherwise it is 0.
	Pause float64 `json:"pause"`
	// Quiet are the latest long stalls since Began.
	Quiet []Span     `json:"quiet,omitempty"`
	Began event.Time `json:"began"`
}

// lateShare returns the usual share of overdue users. It starts at a half, so a feed that has barely run cannot stall.
func (h *habits) lateShare() float64 { return max(0.01, (h.Late+1)/(h.Expected+2)) }

func (h *habits) learn(late, expected, heard, seconds float64, fleet int64) {
	kept := min(1, max(1000, 5*float64(fleet))/(h.Expected+1))
	h.Late, h.Expected = kept*h.Late+late, kept*h.Expected+expected
	h.Heard, h.Seconds = kept*h.Heard+heard, kept*h.Seconds+max(0, seconds)
}

// hear takes a time at which events have come.
func (h *habits) hear(now event.Time, stalled bool) {
	switch lull, ran := now.Since(h.HeardAt), h.HeardAt.Since(h.LullAt); {
	case stalled:
	case lull > h.Lull/2 && ran < lull/3:
		h.Lull, h.LullAt, h.Pause = lull, now, lull
	case lull > h.Lull/2 || ran > 3*h.Lull || ran < 0:
		h.Lull, h.LullAt, h.Pause = max(0, lull), now, 0
	}
	h.HeardAt = now
}

func (h *habits) rememberQuiet(stall Span) {
	if stall.seconds() >= leastQuiet.Seconds() {
		h.Quiet = append(slices.Clone(h.Quiet[max(0, len(h.Quiet)+1-keptQuiet):]), stall)
	}
}

// usuallyQuiet reports whether the feed was quiet at this time a week ago and on some other day, or on each
// of the last three days. While less than a week is known, yesterday is enough. ran is a Reading's.
func (h *habits) usuallyQuiet(now event.Time, ran func() []Span) bool {
	quiet, began := slices.Clone(h.Quiet), h.Began
	spans := ran()
	for i, span := range spans {
		if began = min(began, span.From); i > 0 {
			quiet = append(quiet, Span{spans[i-1].Until, span.From})
		}
	}
	var days []int
	for ago := 1; ago <= 14; ago++ {
		then := now - event.Time(ago)*day
		if slices.ContainsFunc(quiet, func(s Span) bool {
			margin := min(event.Time(quietMargin), (s.Until-s.From)/2)
			return s.seconds() >= leastQuiet.Seconds() && s.From-margin <= then && then <= s.Until+margin
		}) {
			days = append(days, ago)
		}
	}
	if now-7*day < began {
		return slices.Contains(days, 1)
	}
	return slices.Contains(days, 7) && len(days) > 1 || len(days) >= 3 && days[2] == 3
}
