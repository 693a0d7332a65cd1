package online

import (
	"context"
	"log/slog"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
)

// Settings say when the learner runs, and on how much.
type Settings struct {
	// Every is the time between runs, while new events come.
	Every time.Duration
	// The training log keeps the last Window of event time or the newest
	// WindowEvents, whichever is more, but never more than MaxEvents.
	Window       time.Duration
	WindowEvents int
	MaxEvents    int
	// WatchWindow is the most that watches widen Window to. Only the outcome head learns from what that adds.
	WatchWindow time.Duration
	Screen
}

// Screen says which spans of time training leaves out.
type Screen struct {
	// LeaveOut lists spans in which nobody counts as observed.
	LeaveOut []Span
	// KeepIncidents learns from outages and garbled periods, which are otherwise found and left out.
	KeepIncidents bool
	// Hold is the event time for which a garbled period that goes on is held back, before it counts as a lasting change.
	Hold time.Duration
}

// DefaultScreen leaves out incidents, and holds back a garbled period for an hour.
func DefaultScreen() Screen { return Screen{Hold: time.Hour} }

// DefaultSettings retrains every ten minutes, on 30 days or 200,000 events, and at most 2 million. Watches learn from up to three years.
func DefaultSettings() Settings {
	const day = 24 * time.Hour
	return Settings{Every: 10 * time.Minute, Window: 30 * day, WindowEvents: 200_000, MaxEvents: 2_000_000, WatchWindow: 3 * 365 * day, Screen: DefaultScreen()}
}

// Config is all that a learner is given.
type Config struct {
	Settings Settings
	// Limits are those of the histories that processors keep.
	Limits event.Limits
	// Tick is the resolution of event times, in seconds; 0 is detected.
	Tick    float64
	Options families.Options
	Seed    uint64
	// Workers is the number of goroutines to compute on.
	Workers int
	// Yield, if not nil, is called between the steps of a fit and of work on the log, and may hold the next one back.
	Yield func()
	// Fit, if not nil, takes the place of families.Fit. Its models still face the gate.
	Fit    func(context.Context, model.Job, families.Options) (*families.Snapshot, error)
	Logger *slog.Logger
	// OnRun, if not nil, is called with each run once it is recorded.
	OnRun func(Run)
}
