package online

import (
	"math"
	"slices"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
)

// longSilence is how many times longer than an incident a silence must already have lasted, to be
// kept whole. The incident hardly changes such a silence, and nothing else tells of long waits.
const longSilence = 100

// Span is the event time from From up to, but not including, Until.
type Span struct {
	From  event.Time `json:"from,string"`
	Until event.Time `json:"until,string"`
}

// Open is the Until of a span that has no end.
const Open event.Time = math.MaxInt64

// Cause says why a span was left out of training.
type Cause string

// The causes.
const (
	// LeftOut is a span that an operator named.
	LeftOut Cause = "left_out"
	// WrongClock is the time before or after a log, in which only a few users' events are dated.
	WrongClock Cause = "wrong_clock"
	// Outage is a silence of many users at once.
	Outage Cause = "outage"
	// Garbled is a period whose types or times look like a fault upstream.
	Garbled Cause = "garbled"
)

// Omission is a span that training left out.
type Omission struct {
	Cause  Cause     `json:"cause"`
	From   time.Time `json:"from"`
	Until  time.Time `json:"until"`
	Reason string    `json:"reason"`
	// Events counts those that are dated in it.
	Events int `json:"events"`
	// Held marks a garbled period that is still going on. It will be learned if it lasts.
	Held bool `json:"held,omitempty"`
}

// Held returns the garbled period that the run held back, or nil.
func (w *Window) Held() *Omission {
	if at := slices.IndexFunc(w.Omitted, func(o Omission) bool { return o.Held }); at >= 0 {
		return &w.Omitted[at]
	}
	return nil
}

// incident is a span to leave out.
type incident struct {
	Span
	cause  Cause
	reason string
	// silence is the seconds for which it kept users silent, if that is longer than the span.
	silence float64
	held    bool
}

// LeaveOut makes data as if nobody had been observed in the spans.
func LeaveOut(data *model.Data, spans ...Span) {
	for _, span := range spans {
		incident{Span: span}.cut(data)
	}
}

// cut drops the intervals that start in the incident, and censors at its start those that reach it.
// That biases no rate, and stops a look ahead there too. It reports whether data changed.
func (in incident) cut(data *model.Data) (changed bool) {
	longAgo, kept := longSilence*max(in.silence, in.Until.Since(in.From)), data.Samples[:0]
	for _, s := range data.Samples {
		start := s.Start()
		age := in.From.Since(start)
		switch {
		case start >= in.Until:
		case start >= in.From:
			changed = true
			continue
		case s.Recorded < age || s.Censored && s.Recorded == age:
		case age < longAgo || !s.Censored && s.Recorded < in.Until.Since(start):
			s.Censored, s.Next, s.Recorded, s.Gap, changed = true, 0, age, age, true
		}
		kept = append(kept, s)
	}
	data.Samples = kept
	return changed
}

// within returns the times in a span.
func (l timeline) within(span Span) timeline {
	from, _ := slices.BinarySearch(l, span.From)
	until, _ := slices.BinarySearch(l, span.Until)
	return l[from:max(from, until)]
}
