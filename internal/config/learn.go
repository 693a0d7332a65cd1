package config

import (
	"errors"
	"fmt"

	"github.com/nextwhen/nextwhen/online"
)

// leastLog is the smallest bound on the training log that leaves enough to learn from.
const leastLog = 1000

// Learn says when and on what the learner trains.
type Learn struct{ online.Settings }

func (l *Learn) declare() []Setting {
	d := online.DefaultSettings()
	return []Setting{
		key("learn.every", &l.Every, d.Every, "The time between runs of the learner, while new events come. The first run starts as soon as there is enough data.").flag("learn-every"),
		key("learn.window", &l.Window, d.Window, "The span of event time that the training log keeps."),
		key("learn.window_events", &l.WindowEvents, d.WindowEvents, "The training log keeps this many of the newest events even if they are older than learn.window, so that a slow stream has enough."),
		key("learn.max_events", &l.MaxEvents, d.MaxEvents, "The most events that the training log holds. Past it, the log keeps a share of the users."),
	}
}

func (l *Learn) check() error {
	switch {
	case l.Every <= 0 || l.Window <= 0:
		return errors.New("learn.every and learn.window must be longer than 0")
	case l.WindowEvents < leastLog || l.MaxEvents < leastLog:
		return fmt.Errorf("learn.window_events and learn.max_events must be at least %d", leastLog)
	}
	return nil
}
