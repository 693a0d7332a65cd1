package alert

import (
	"math"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/output"
	"github.com/nextwhen/nextwhen/internal/profile"
)

// Clock pairs a time of the stream with the wall clock's.
type Clock struct {
	Stream event.Time `json:"stream"`
	Wall   time.Time  `json:"wall"`
}

// startSilence replaces the time at which a user is overdue, after its newest event.
func (a *Alerter) startSilence(record *output.Record) {
	a.endSilence()
	// Past the idle time the user is gone, and past the year 2262 a time overflows.
	last, wait := a.profile.Last().Time, record.Prediction.Overdue
	if !(wait < event.Time(math.MaxInt64).Since(max(0, last))-1) || a.idle > 0 && wait >= a.idle.Seconds() {
		return
	}
	s := &a.state
	s.prediction, s.due, s.model = append(s.prediction, record.ID...), last+event.Time(wait*1e9), record.Model
	a.Sink.Schedule(a.user, new(s.due))
}

func (a *Alerter) endSilence() {
	if len(a.state.prediction) > 0 {
		a.state.prediction = a.state.prediction[:0]
		a.Sink.Schedule(a.user, nil)
	}
}

// Due takes a user whose scheduled time was before now. previous is the time of the last look for such users, if there was one.
func (a *Alerter) Due(user string, p *profile.Profile, now Clock, previous *Clock) {
	a.open(user, p)
	switch s := &a.state; {
	case len(s.prediction) == 0 || len(p.Entries) == 0:
		a.Sink.Schedule(user, nil)
	case s.due >= now.Stream: // an event has come since
		a.Sink.Schedule(user, new(s.due))
	case a.passedInBacklog(now, previous):
		a.Sink.Schedule(user, nil)
		a.Sink.Withhold(Overdue)
	default:
		a.Sink.Schedule(user, nil)
		last := p.Last().Time
		text := output.AppendNumber(append(a.begin(Overdue, "/overdue", s.prediction, s.model), `"quantile":`...), a.quantile)
		text = output.AppendNumber(append(text, `,"wait":`...), s.due.Since(last))
		a.raise(Overdue, output.AppendNumber(append(text, `,"silence":`...), now.Stream.Since(last)))
	}
}

// passedInBacklog reports whether the user became overdue while nobody could have been told: before the first look,
// before its last event was read, or in a backlog that held both that event and the time when it was due.
// A silence that lasts through an outage of the processors is none of these, and alerts.
func (a *Alerter) passedInBacklog(now Clock, previous *Clock) bool {
	if previous == nil || a.state.due < previous.Stream-event.Time(time.Millisecond) {
		return true
	}
	return a.profile.Last().Time > previous.Stream && now.Stream.Since(a.state.due) > (now.Wall.Sub(previous.Wall)+a.options.MaxLag).Seconds()
}
