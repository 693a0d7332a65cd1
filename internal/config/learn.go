package config

import (
	"errors"
	"fmt"
	"strings"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/online"
)

// leastLog is the smallest bound on the training log that leaves enough to learn from.
const leastLog = 1000

// Learn says when and on what the learner trains.
type Learn struct {
	online.Settings

	spans []string
	// undatedSpans counts those of LeaveOut whose times are plain numbers.
	undatedSpans int
}

func (l *Learn) declare() []Setting {
	d := online.DefaultSettings()
	return []Setting{
		key("learn.every", &l.Every, d.Every, "The time between runs of the learner, while new events come. The first run starts as soon as there is enough data.").flag("learn-every"),
		key("learn.window", &l.Window, d.Window, "The span of event time that the training log keeps."),
		key("learn.watch_window", &l.WatchWindow, d.WatchWindow, "For a watch or deadline the log keeps 1,000 times its time, up to this span, to learn how seldom long-silent users return. 0 keeps only learn.window."),
		key("learn.window_events", &l.WindowEvents, d.WindowEvents, "The training log keeps this many of the newest events even if they are older than learn.window, so that a slow stream has enough."),
		key("learn.max_events", &l.MaxEvents, d.MaxEvents, "The most events that the training log holds. Past it, the log keeps a share of the users."),
		key("learn.leave_out", &l.spans, nil, "Spans of event time not to learn from, as FROM..UNTIL. Nobody counts as silent in them.").flag("leave-out"),
		key("learn.keep_incidents", &l.KeepIncidents, d.KeepIncidents, "Learn from outages and garbled periods too. By default they are found and left out.").flag("keep-incidents"),
		key("learn.hold", &l.Hold, d.Hold, "The event time for which garbled events are held back from training, before they count as a lasting change."),
	}
}

func (l *Learn) check() error {
	switch {
	case l.Every <= 0 || l.Window <= 0:
		return errors.New("learn.every and learn.window must be longer than 0")
	case l.WindowEvents < leastLog || l.MaxEvents < leastLog:
		return fmt.Errorf("learn.window_events and learn.max_events must be at least %d", leastLog)
	case len(l.spans) > online.MaxSpans:
		return fmt.Errorf("learn.leave_out may hold at most %d spans", online.MaxSpans)
	}
	return nil
}

// readSpans completes LeaveOut, whose times are written as the events' are.
func (l *Learn) readSpans(options ingest.Options) error {
	for _, text := range l.spans {
		span, undated, err := ParseSpan(text, options)
		if err != nil {
			return fmt.Errorf("learn.leave_out (--leave-out): %w", err)
		}
		if l.LeaveOut = append(l.LeaveOut, span); undated {
			l.undatedSpans++
		}
	}
	return nil
}

// CheckSpans refuses spans whose times are of another kind than the events', as they would match nothing.
func (l *Learn) CheckSpans(undated bool) error {
	if undated && l.undatedSpans < len(l.LeaveOut) || !undated && l.undatedSpans > 0 {
		return fmt.Errorf("--leave-out must be written as the events are, which have %s", event.TimeKind(undated))
	}
	return nil
}

// ParseSpan reads FROM..UNTIL, or FROM.. for a span with no end.
func ParseSpan(text string, options ingest.Options) (span online.Span, undated bool, err error) {
	from, until, found := strings.Cut(text, "..")
	if !found || from == "" {
		return span, false, fmt.Errorf("%q is not a span of time, such as 2027-01-02T10:00:00Z..2027-01-02T10:15:00Z", text)
	}
	if span.From, undated, err = ingest.ParseTime(from, options); err != nil || until == "" {
		return online.Span{From: span.From, Until: online.Open}, undated, err
	}
	var untilUndated bool
	switch span.Until, untilUndated, err = ingest.ParseTime(until, options); {
	case err != nil:
	case untilUndated != undated:
		err = fmt.Errorf("the ends of %q must both be dates, or both be plain numbers", text)
	case span.Until <= span.From:
		err = fmt.Errorf("%q must end after it starts", text)
	}
	return span, undated, err
}
