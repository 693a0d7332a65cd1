package alert

import (
	"bytes"
	"cmp"
	"math"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/output"
	"github.com/nextwhen/nextwhen/model"
)

// Clock pairs a time of the stream with the wall clock's.
type Clock struct {
	Stream event.Time `json:"stream"`
	Wall   time.Time  `json:"wall"`
}

// phase says how far a silence has come. The values are stored.
type phase uint8

const (
	// expected is a silence that has not been found overdue.
	expected phase = iota
	// rebuilt is the same, but its alert may have gone out before Redis lost its state.
	rebuilt
	// held is overdue, and waits for the verdict on the feed.
	held
	// delayed was overdue on arrival, after a stall. It is held too, but is no evidence of one.
	delayed
	// alerted waits for its resolved notice.
	alerted
)

// startSilence sets the time at which a user is overdue, after its newest event.
func (a *Alerter) startSilence(record *output.Record, timeliness Timeliness) {
	// Past the idle time the user is gone, and past the year 2262 a time overflows.
	last, wait := a.profile.Last().Time, record.Prediction.Overdue
	if !(wait < event.Time(math.MaxInt64).Since(max(0, last))-1) || a.idle > 0 && wait >= a.idle.Seconds() {
		return
	}
	s := &a.state
	if s.prediction, s.due, s.model = append(s.prediction, record.ID...), last+event.Time(wait*1e9), record.Model; timeliness == Rebuilt {
		s.phase, s.since = rebuilt, last
	}
}

// endSilence takes the event that ends a silence, or nil if the user is forgotten. The notice then does not name them, even in its key.
func (a *Alerter) endSilence(e *event.Event, timeliness Timeliness) {
	s := &a.state
	switch {
	case s.phase == held:
		a.count(Tally{Back: 1})
	case !Asked(a.query): // alerts have been turned off, and their topic may be gone
	case s.phase == alerted, s.phase == rebuilt && timeliness != Rebuilt && e != nil && e.Time.Since(s.due) > a.options.Grace.Seconds():
		id, seconds := string(s.prediction)+"/overdue", 0.0
		key, text := id, beginRecord(id+"/resolved", Resolved, cmp.Or(string(s.incident), id))
		if e != nil {
			key, text, seconds = a.user, a.appendSource(text, s.prediction, e, s.model), e.Time.Since(s.since)
		}
		a.Sink.Raise(key, Resolved, appendResolved(text, id, Overdue, seconds))
	}
	s.prediction, s.phase = s.prediction[:0], expected
}

// count adds to the tally of the log that the silence's prediction names, as in events/3/1042.
func (a *Alerter) count(more Tally) {
	id := a.state.prediction
	a.Sink.Count(string(id[:max(0, bytes.LastIndexByte(id, '/'))]), more)
}

// overdue takes a silence as far as it can go by now, and reports whether that changed what is stored of it.
func (a *Alerter) overdue(now Clock, previous *Clock) (changed bool) {
	s := &a.state
	if len(s.prediction) == 0 || s.phase == alerted || s.due >= now.Stream {
		return false
	}
	before := s.phase
	if s.phase <= rebuilt && !a.hold(now, previous) {
		return true
	}
	incident := ""
	if a.options.MaxHold > 0 {
		s.recheck, incident = a.Verdict.release(s.since, s.due, s.notBefore, now.Stream, a.query.Overdue)
		if s.recheck = max(s.recheck, s.notBefore); s.recheck >= now.Stream {
			return s.phase != before
		}
	}
	if s.phase == held && a.options.MaxHold > 0 {
		a.count(Tally{Alerted: 1})
	}
	if incident != "" {
		a.enterIncident(incident)
	}
	a.raiseOverdue(a.profile.Last(), now.Stream)
	return true
}

// alertEnded alerts, in a replay, for an overdue silence that the newest event has ended before any sweep found it.
func (a *Alerter) alertEnded(timeliness Timeliness) {
	s, entries := &a.state, a.profile.Entries
	if !a.options.Replay || a.query.Overdue == 0 || timeliness > Stale || s.phase != expected || len(s.prediction) == 0 || len(entries) < 2 {
		return
	}
	if now := a.profile.Last().Time; now.Since(s.due) > a.options.Grace.Seconds() {
		a.raiseOverdue(entries[len(entries)-2], now)
	}
}

// raiseOverdue alerts for the silence that followed an event.
func (a *Alerter) raiseOverdue(last event.Entry, now event.Time) {
	s := &a.state
	s.phase, s.since, s.recheck = alerted, last.Time, 0
	text := output.AppendNumber(append(a.begin(Overdue, "/overdue", s.prediction, s.model, last), `"quantile":`...), a.query.Overdue)
	text = output.AppendNumber(append(text, `,"wait":`...), s.due.Since(s.since))
	a.raise(Overdue, output.AppendNumber(append(text, `,"silence":`...), now.Since(s.since)))
}

// hold takes a silence that has just been found overdue, and reports whether it may still alert.
func (a *Alerter) hold(now Clock, previous *Clock) bool {
	s := &a.state
	s.since, s.notBefore = a.profile.Last().Time, now.Stream
	switch {
	case a.query.Overdue == 0: // the settings have changed
	case a.options.Replay && s.phase != rebuilt, !a.passedInBacklog(s.due, now, previous):
		if s.phase = held; a.options.MaxHold > 0 {
			a.count(Tally{Late: 1})
		}
		return true
	case s.phase == rebuilt:
		s.phase = alerted
		a.Sink.Withhold(Overdue)
		return false
	case previous != nil && a.Verdict.stalledAt(s.due): // the stall kept the last event back, and may still keep the next
		s.phase, s.notBefore = delayed, model.After(now.Stream, s.due.Since(s.since)+a.options.Grace.Seconds())
		return true
	default:
		a.Sink.Withhold(Overdue)
	}
	s.prediction, s.phase = s.prediction[:0], expected
	return false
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
