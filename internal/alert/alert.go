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
	// Cooldown is the least event time between two alerts of one watch for one user.
	Cooldown time.Duration
	// Grace is how long an event may take to reach Kafka, beyond what is usual, without its user being overdue.
	Grace time.Duration
	// MaxLag is the wait in Kafka past which events are a backlog, and alert no one.
	MaxLag time.Duration
}

// Asked reports whether a query asks for alerts of any kind.
func Asked(query model.Query) bool {
	return Timed(query) || slices.ContainsFunc(query.Watch, func(w model.Watch) bool { return w.Threshold > 0 })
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
)

// Sink takes what an Alerter decides.
type Sink interface {
	// Raise takes an alert's JSON, and may keep it.
	Raise(user string, kind Kind, record []byte)
	// Withhold notes an alert that was not raised, since its moment had passed.
	Withhold(kind Kind)
	// Schedule sets when a user is next to be given to Due, or with nil that there is no such time.
	Schedule(user string, due *event.Time)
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

	options Options
	types   *event.Types
	idle    time.Duration
	query   model.Query
	// These are by position in the query.
	watches, deadlineNames []watchName

	// These are of the user in hand.
	user          string
	profile       *profile.Profile
	state         state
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
	a.user, a.profile = user, p
	a.state.unpack(p.Alerts)
}

func (a *Alerter) close() { a.profile.Alerts = a.state.pack(a.profile.Alerts[:0]) }

// Observe takes the record of an event that has just entered a profile.
func (a *Alerter) Observe(p *profile.Profile, record *output.Record, timeliness Timeliness) {
	a.open(record.Event.User, p)
	defer a.close()
	defer a.reschedule(a.state.next() != nil)
	if !record.Late {
		a.startSilence(record)
	}
	a.deadlines(record, timeliness)
	if timeliness != Moved {
		a.crossings(record, timeliness)
	}
}

// EndSilence takes a newest event that gets no prediction.
func (a *Alerter) EndSilence(user string, p *profile.Profile) {
	if len(p.Alerts) > 0 {
		a.open(user, p)
		defer a.close()
		defer a.reschedule(a.state.next() != nil)
		a.state.prediction = a.state.prediction[:0]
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
	// An overdue alert alone needs no trace in the profile, since nothing schedules the user again before their next event.
	overdue := a.overdue(now, previous)
	if changed = a.deadlinesDue(now, previous) || overdue && len(a.state.deadlines) > 0; changed {
		a.close()
	}
	return changed
}

// Clear drops all that is remembered of a user whose history is gone.
func (a *Alerter) Clear(user string, p *profile.Profile) {
	a.EndSilence(user, p)
	p.Alerts = p.Alerts[:0]
}

// begin returns the record of an alert on the user in hand, up to the inside of the member named for its kind.
func (a *Alerter) begin(kind Kind, suffix string, prediction []byte, version int) []byte {
	last := a.profile.Last()
	record := output.AppendString([]byte(`{"id":`), string(prediction)+suffix)
	record = output.AppendString(append(record, `,"kind":`...), string(kind))
	record = output.AppendString(append(record, `,"prediction":`...), string(prediction))
	record = output.AppendString(append(record, `,"user":`...), a.user)
	record = output.AppendString(append(record, `,"type":`...), a.types.Name(last.Type))
	record = output.AppendTime(append(record, `,"time":`...), last.Time, a.profile.Undated)
	record = strconv.AppendInt(append(record, `,"model":`...), int64(version), 10)
	return append(output.AppendString(append(record, ','), string(kind)), ':', '{')
}

// raise ends a record that begin started.
func (a *Alerter) raise(kind Kind, record []byte) {
	a.Sink.Raise(a.user, kind, append(record, '}', '}'))
}
