package stream

import (
	"hash/crc32"
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/store"
)

// AlertOptions shape the alerts that a query asks for.
type AlertOptions struct {
	// Cooldown is the least event time between two alerts of one watch for one user.
	Cooldown time.Duration
	// Grace is how long an event may take to reach Kafka, beyond what is usual, without its user being overdue.
	Grace time.Duration
	// MaxLag is the wait in Kafka past which events are a backlog, and alert no one.
	MaxLag time.Duration
}

// Alerting reports whether a query asks for alerts of any kind.
func Alerting(query model.Query) bool {
	return query.Overdue > 0 || slices.ContainsFunc(query.Watch, func(w model.Watch) bool { return w.Threshold > 0 })
}

// alerter is the part of a home that decides on alerts.
type alerter struct {
	AlertOptions
	on       bool
	quantile float64
	// watches are by position in the query.
	watches []watchName
	kept    []store.WatchState
}

// watchName ends the ids of a watch's alerts, and its checksum names the watch in a stored user.
type watchName struct {
	text string
	key  uint32
}

func newAlerter(options AlertOptions, query model.Query) alerter {
	a := alerter{AlertOptions: options, on: Alerting(query), quantile: query.Overdue}
	for _, w := range query.Watch {
		text := AppendNumber([]byte("/watch/"+w.Type+":"), w.Seconds)
		text = AppendNumber(append(text, ':'), w.Threshold)
		a.watches = append(a.watches, watchName{string(text), crc32.ChecksumIEEE(text)})
	}
	return a
}

// crossings alerts for each watch that a prediction takes to its threshold. One that is
// held back, by the cool-down or by a backlog, alerts at a later event if it is still there.
func (h *home) crossings(it *item, output *Output, b *batch) {
	a, state, now := &h.alerter, &h.user.Alerts, h.user.Last().Time
	pause := math.Inf(1)
	if entries := h.user.Entries; len(entries) > 1 {
		pause = now.Since(entries[len(entries)-2].Time)
	} else if h.user.Dropped > 0 {
		pause = now.Since(h.user.Before)
	}
	a.kept = a.kept[:0]
	for i, watched := range output.Prediction.Watched {
		if watched.Threshold == 0 {
			continue
		}
		last, cooling := store.WatchState{Key: a.watches[i].key}, false
		if at := slices.IndexFunc(state.Watches, func(w store.WatchState) bool { return w.Key == last.Key }); at >= 0 {
			last = state.Watches[at]
			cooling = now.Since(last.At) < a.Cooldown.Seconds()
			// A chance that has outlived its window says nothing of the present.
			last.Above = last.Above && (output.Late || pause <= watched.Seconds)
		}
		switch {
		case watched.P < watched.Threshold:
			last.Above = false
		case last.Above || cooling || math.IsNaN(watched.P):
		case it.muted: // a rebuild cannot know whether it went out, so it takes it that it did
			last.Above, last.At = true, now
		case it.flags&stale != 0:
			h.counts.StaleAlerts++
		default:
			last.Above, last.At = true, now
			h.counts.WatchAlerts++
			record := h.appendAlert(it.User, "watch", a.watches[i].text, output.ID, output.Model)
			record = AppendNumber(append(appendString(append(record, `"type":`...), watched.Type), `,"seconds":`...), watched.Seconds)
			record = AppendNumber(append(AppendNumber(append(record, `,"p":`...), watched.P), `,"threshold":`...), watched.Threshold)
			b.alert(it.User, record)
		}
		if last.Above || cooling {
			a.kept = append(a.kept, last)
		}
	}
	state.Watches = append(state.Watches[:0], a.kept...)
}

// startSilence replaces a user's deadline after its newest event.
func (h *home) startSilence(user string, output *Output, b *batch) {
	h.endSilence(user, b)
	// Past the idle time the user is gone, and past the year 2262 a time overflows.
	last, wait, idle := h.user.Last().Time, output.Prediction.Overdue, h.step.limits.Idle
	if !(wait < event.Time(math.MaxInt64).Since(max(0, last))-1) || idle > 0 && wait >= idle.Seconds() {
		return
	}
	state := &h.user.Alerts
	state.Prediction, state.Due, state.Model = append(state.Prediction, output.ID...), last+event.Time(wait*1e9), output.Model
	b.setDeadline(user, new(state.Due))
}

func (h *home) endSilence(user string, b *batch) {
	if state := &h.user.Alerts; len(state.Prediction) > 0 {
		state.Prediction = state.Prediction[:0]
		b.setDeadline(user, nil)
	}
}

// takeDue runs a chunk of users whose deadlines had passed when Redis was asked.
func (h *home) takeDue(c *chunk, users []*cached, b *batch) error {
	for i := range c.items {
		if err := h.unpack(users[i]); err != nil {
			return err
		}
		user, state := c.items[i].User, &h.user.Alerts
		switch b.setDeadline(user, nil); {
		case len(state.Prediction) == 0 || len(h.user.Entries) == 0:
		case state.Due >= c.due.Stream: // an event has come since
			b.setDeadline(user, new(state.Due))
		case h.unwatched(c.due.Clock):
			h.counts.StaleAlerts++
		default:
			h.counts.OverdueAlerts++
			last := h.user.Last().Time
			record := AppendNumber(append(h.appendAlert(user, "overdue", "/overdue", state.Prediction, state.Model), `"quantile":`...), h.alerter.quantile)
			record = AppendNumber(append(record, `,"wait":`...), state.Due.Since(last))
			b.alert(user, AppendNumber(append(record, `,"silence":`...), c.due.Stream.Since(last)))
		}
	}
	if c.due.last {
		h.state.Swept = new(c.due.Clock)
	}
	return nil
}

// unwatched reports whether the user's deadline passed on a backlog: before the first
// sweep, before its event was read, or within a leap of stream time that also holds that event.
// Time that the processors were down for is no leap, so a silence that outlasts an outage alerts.
func (h *home) unwatched(now store.Clock) bool {
	before, due := h.state.Swept, h.user.Alerts.Due
	if before == nil || due < before.Stream-event.Time(time.Millisecond) {
		return true
	}
	return h.user.Last().Time > before.Stream && now.Stream.Since(due) > (now.Wall.Sub(before.Wall)+h.alerter.MaxLag).Seconds()
}

// appendAlert returns the record of an alert on the present user, up to the inside of the member named for its kind.
func (h *home) appendAlert(user, kind, suffix string, prediction []byte, version int) []byte {
	last := h.user.Last()
	record := appendString([]byte(`{"id":`), string(prediction)+suffix)
	record = appendString(append(record, `,"kind":`...), kind)
	record = appendString(append(record, `,"prediction":`...), string(prediction))
	record = appendString(append(record, `,"user":`...), user)
	record = appendString(append(record, `,"type":`...), h.types.Name(last.Type))
	record = AppendTime(append(record, `,"time":`...), last.Time, h.user.Undated)
	record = strconv.AppendInt(append(record, `,"model":`...), int64(version), 10)
	return append(appendString(append(record, ','), kind), ':', '{')
}

// alert closes a record that appendAlert began.
func (b *batch) alert(user string, record []byte) {
	b.alerts = append(b.alerts, kafka.Message{Key: []byte(user), Value: append(record, '}', '}')})
}

func (b *batch) setDeadline(user string, due *event.Time) {
	if b.change.Deadlines == nil {
		b.change.Deadlines = map[string]*event.Time{}
	}
	b.change.Deadlines[user] = due
}
