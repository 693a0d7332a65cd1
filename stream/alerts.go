package stream

import (
	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/alert"
	"github.com/nextwhen/nextwhen/internal/kafka"
)

// alertSink puts what a home's alerter decides into the batch in hand.
type alertSink struct{ *home }

func (s alertSink) Raise(key string, kind alert.Kind, record []byte) {
	switch counts := &s.batch.counts; kind {
	case alert.Overdue:
		counts.OverdueAlerts++
	case alert.Deadline:
		counts.DeadlineAlerts++
	case alert.Watch:
		counts.WatchAlerts++
	case alert.Odd:
		counts.OddAlerts++
	case alert.Feed:
		counts.FeedAlerts++
	case alert.Resolved:
		counts.ResolvedAlerts++
	}
	s.batch.alerts = append(s.batch.alerts, kafka.Message{Key: []byte(key), Value: record})
}

func (s alertSink) Withhold(alert.Kind) { s.batch.counts.StaleAlerts++ }

func (s alertSink) Schedule(user string, due *event.Time) { s.batch.schedule(user, due) }

func (s alertSink) Count(log string, more alert.Tally) { s.feed.Logs.Add(log, more) }

func (it *item) timeliness() alert.Timeliness {
	switch {
	case it.Moved:
		return alert.Moved
	case it.rebuilding:
		return alert.Rebuilt
	case it.stale:
		return alert.Stale
	}
	return alert.Fresh
}

// takeDue runs a chunk of users whose deadlines had passed when Redis was asked.
func (h *home) takeDue(c *chunk, users []*cached) {
	h.alerter.Verdict = c.due.verdict
	for i := range c.items {
		h.unpack(users[i])
		if h.alerter.Due(c.items[i].User, &h.user, alert.Clock(c.due.Clock), (*alert.Clock)(h.state.Swept)) {
			h.scratch = h.packer.Pack(h.scratch[:0], &h.user)
			h.save(users[i], h.scratch)
			users[i].visitor = h.user.Visitor()
		}
	}
	if c.due.last {
		h.state.Swept = new(c.due.Clock)
		h.judgeFeed(c.due.reading)
	}
}
