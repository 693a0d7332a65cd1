package alert

import (
	"math"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/output"
)

// Clock pairs a time of the stream with the wall clock's.
type Clock struct {
	Stream event.Time `json:"stream"`
	Wall   time.Time  `json:"wall"`
}

// startSilence replaces the time at which a user is overdue, after its newest event.
func (a *Alerter) startSilence(record *output.Record) {
	a.state.prediction = a.state.prediction[:0]
	// Past the idle time the user is gone, and past the year 2262 a time overflows.
	last, wait := a.profile.Last().Time, record.Prediction.Overdue
	if !(wait < event.Time(math.MaxInt64).Since(max(0, last))-1) || a.idle > 0 && wait >= a.idle.Seconds() {
		return
	}
	s := &a.state
	s.prediction, s.due, s.model = append(s.prediction, record.ID...), last+event.Time(wait*1e9), record.Model
}

// overdue reports whether the user's silence has passed its time, and alerts if so.
func (a *Alerter) overdue(now Clock, previous *Clock) bool {
	s := &a.state
	if len(s.prediction) == 0 || s.due >= now.Stream {
		return false
	}
	if a.passedInBacklog(s.due, now, previous) {
		a.Sink.Withhold(Overdue)
	} else if a.query.Overdue > 0 {
		last := a.profile.Last().Time
		text := output.AppendNumber(append(a.begin(Overdue, "/overdue", s.prediction, s.model), `"quantile":`...), a.query.Overdue)
		text = output.AppendNumber(append(text, `,"wait":`...), s.due.Since(last))
		a.raise(Overdue, output.AppendNumber(append(text, `,"silence":`...), now.Stream.Since(last)))
	}
	s.prediction = s.prediction[:0]
	return true
}

// passedInBacklog reports whether a time passed while nobody could have been told: before the first look,
// before the user's last event was read, or in a backlog that held both that event and that time.
// A silence that lasts through an outage of the processors is none of these, and alerts.
func (a *Alerter) passedInBacklog(due event.Time, now Clock, previous *Clock) bool {
	if previous == nil || due < previous.Stream-event.Time(time.Millisecond) {
		return true
	}
	return a.profile.Last().Time > previous.Stream && now.Stream.Since(due) > (now.Wall.Sub(previous.Wall)+a.options.MaxLag).Seconds()
}
