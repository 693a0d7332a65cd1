// Package alert decides, from profiles and their predictions, which alerts to raise. It does no I/O, and reads no clock.
package alert

import (
	"slices"
	"strconv"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/output"
	"github.com/nextwhen/nextwhen/internal/profile"
	"github.com/nextwhen/nextwhen/model"
)

// Options shape the alerts that a query asks for.
type Options struct {
	// Cooldown is the least event time between two alerts of one watch, or for one odd behaviour, for one user.
	Cooldown time.Duration
	// Grace is how long an event may take to reach Kafka, beyond what is usual, without its user being overdue.
	Grace time.Duration
	// MaxLag is the wait in Kafka past which events are a backlog, and alert no one.
	MaxLag time.Duration
	// MaxHold is how long a stall of part of the feed holds overdue alerts back. With 0, stalls are not looked for.
	MaxHold time.Duration
	// Replay alerts for every overdue silence, even one that has ended by the time that it is found.
	Replay bool
}

// Asked reports whether a query asks for alerts of any kind.
func Asked(query model.Query) bool {
	return Timed(query) || query.Odd > 0 || slices.ContainsFunc(query.Watch, func(w model.Watch) bool { return w.Threshold > 0 })
}

// Timed reports whether a query asks for alerts that come in a silence, and so need the stream's clock.
func Timed(query model.Query) bool {
	return query.Overdue > 0 || slices.ContainsFunc(query.Deadlines, func(d model.Deadline) bool { return d.Threshold > 0 })
}

// Kind names a kind of alert.
type Kind string

// The kinds of alert.
const (
	Watch    Kind = "watch"
	Overdue  Kind = "overdue"
	Deadline Kind = "deadline"
	Odd      Kind = "odd"
	Feed     Kind = "feed"
	// Resolved is the notice that an overdue or feed alert has ended.
	Resolved Kind = "resolved"
)

// Sink takes what an Alerter decides.
type Sink interface {
	// Raise takes an alert's JSON, and may keep it. Records with the same key must stay in order.
	Raise(key string, kind Kind, record []byte)
	// Withhold notes an alert that was not raised, since its moment had passed or it is one of too many.
	Withhold(kind Kind)
	// Schedule sets when a user is next to be given to Due, or with nil that there is no such time.
	Schedule(user string, due *event.Time)
	// Count adds to the tally of the input log that carried a silent user's last event.
	Count(log string, more Tally)
}

// Timeliness says how an event has reached the alerter.
type Timeliness uint8

// The values of Timeliness.
const (
	// Fresh is an event that has just happened, and Stale one that waited in a backlog.
	Fresh Timeliness = iota
	Stale
	// Rebuilt is an event that is read again to rebuild state. Its alerts are taken to have gone out.
	Rebuilt
	// Moved is an event from a linked history, which has had its chance to alert.
	Moved
)

// Alerter decides on the alerts of many users, for one goroutine.
type Alerter struct {
	// Sink must be set before any use.
	Sink Sink
	// Verdict is what is known of the feed. With MaxHold, no overdue alert is raised until it allows.
	Verdict Verdict

	options Options
	types   *event.Types
	idle    time.Duration
	query   model.Query
	// These are by position in the query.
	watches, deadlineNames []watchName
	odd                    oddJudge

	// These are of the user in hand.
	user    string
	profile *profile.Profile
	state   state
	// root, unless it is nil, is the time of the first in the chain of causes of their event.
	root          *event.Time
	kept          []watchState
	keptDeadlines []deadlineState
}

// New returns an alerter for profiles whose types are positions in the given table.
func New(options Options, query model.Query, limits event.Limits, types *event.Types) *Alerter {
	return &Alerter{
		options: options, types: types, idle: limits.Idle, query: query,
		watches: nameWatches(Watch, query.Watch), deadlineNames: nameWatches(Deadline, query.Watched()[len(query.Watch):]),
	}
}

func (a *Alerter) open(user string, p *profile.Profile) {
	a.user, a.profile, a.root = user, p, nil
	a.state.unpack(p.Alerts)
}

func (a *Alerter) close() { a.profile.Alerts = a.state.pack(a.profile.Alerts[:0]) }

// Observe takes the record of an event that has just entered a profile.
func (a *Alerter) Observe(p *profile.Profile, record *output.Record, timeliness Timeliness) {
	a.open(record.Event.User, p)
	defer a.close()
	defer a.reschedule(a.state.next() != nil)
	if record.Cause != nil {
		a.root = &record.Cause.Root.Time
	}
	if !record.Late {
		a.alertEnded(timeliness)
		a.endSilence(&record.Event, timeliness)
		a.startSilence(record, timeliness)
	}
	a.leaveOldIncident()
	a.deadlines(record, timeliness)
	if timeliness != Moved {
		a.crossings(record, timeliness)
		a.oddities(record, timeliness)
	}
}

// EndSilence takes a newest event that gets no prediction.
func (a *Alerter) EndSilence(user string, p *profile.Profile, e *event.Event) {
	if len(p.Alerts) > 0 {
		a.open(user, p)
		defer a.close()
		defer a.reschedule(a.state.next() != nil)
		a.endSilence(e, Stale)
		a.state.deadlines = slices.DeleteFunc(a.state.deadlines, func(d deadlineState) bool { return !d.alerted })
	}
}

// reschedule tells the sink when the user in hand is next due, unless there is no such time and was none before.
func (a *Alerter) reschedule(was bool) {
	if due := a.state.next(); due != nil {
		a.Sink.Schedule(a.user, new(*due))
	} else if was {
		a.Sink.Schedule(a.user, nil)
	}
}

// Due takes a user whose scheduled time was before now, and reports whether it changed their
// profile. previous is the time of the last look for such users, if there was one.
func (a *Alerter) Due(user string, p *profile.Profile, now Clock, previous *Clock) (changed bool) {
	if a.open(user, p); len(p.Entries) == 0 {
		a.Sink.Schedule(user, nil)
		return false
	}
	defer a.reschedule(true)
	overdue := a.overdue(now, previous)
	if changed = a.deadlinesDue(now, previous) || overdue; changed {
		a.close()
	}
	return changed
}

// Clear drops all that is remembered of a user whose history is gone. e is the event that moved it, or nil if the user is forgotten.
func (a *Alerter) Clear(user string, p *profile.Profile, e *event.Event) {
	a.EndSilence(user, p, e)
	p.Alerts = p.Alerts[:0]
}

// beginRecord returns the members that every record starts with.
func beginRecord(id string, kind Kind, incident string) []byte {
	record := output.AppendString([]byte(`{"id":`), id)
	record = output.AppendString(append(record, `,"kind":`...), string(kind))
	return output.AppendString(append(record, `,"incident":`...), incident)
}

// begin returns the record of an alert on an event of the user in hand, up to the inside of the member named for its kind.
func (a *Alerter) begin(kind Kind, suffix string, prediction []byte, version int, last event.Entry) []byte {
	id, source := string(prediction)+suffix, a.types.Event(a.user, last, a.profile.Undated)
	record := a.appendSource(beginRecord(id, kind, a.joinIncident(id)), prediction, &source, version)
	return append(output.AppendString(append(record, ','), string(kind)), ':', '{')
}

func (a *Alerter) appendSource(record, prediction []byte, e *event.Event, version int) []byte {
	record = output.AppendString(append(record, `,"prediction":`...), string(prediction))
	record = output.AppendString(append(record, `,"user":`...), a.user)
	record = output.AppendString(append(record, `,"type":`...), e.Type)
	record = output.AppendTime(append(record, `,"time":`...), e.Time, e.Undated)
	return strconv.AppendInt(append(record, `,"model":`...), int64(version), 10)
}

// appendResolved ends the notice that an alert is over, after some seconds.
func appendResolved(record []byte, id string, kind Kind, seconds float64) []byte {
	record = output.AppendString(append(record, `,"resolved":{"id":`...), id)
	record = output.AppendString(append(record, `,"kind":`...), string(kind))
	return append(output.AppendNumber(append(record, `,"seconds":`...), max(0, seconds)), '}', '}')
}

// raise ends a record that begin started.
func (a *Alerter) raise(kind Kind, record []byte) {
	a.Sink.Raise(a.user, kind, append(record, '}', '}'))
}
