// Package query answers questions about one user, for the command line and for
// HTTP alike: what comes next as of some moment, why, and what the hours ahead hold.
package query

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/model/markov"
	"github.com/nextwhen/nextwhen/internal/output"
	"github.com/nextwhen/nextwhen/model/families"
)

// The ways in which a question has no answer.
var (
	ErrUnknownUser = errors.New("no such user")
	ErrBadQuestion = errors.New("cannot answer")
	ErrNoModel     = errors.New("no model is trained yet, and this user has too few events for a baseline")
)

// BadQuestion marks an error, unless it is nil, as the asker's mistake.
func BadQuestion(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%w: %w", ErrBadQuestion, err)
}

func badQuestion(format string, args ...any) error { return BadQuestion(fmt.Errorf(format, args...)) }

// Subject is a user as of a moment, with the model that answers for them.
type Subject struct {
	ID string
	// History is not empty, and Types names its types.
	History event.History
	Types   *event.Types
	Undated bool
	// At is the moment asked about. It is not before the history's last event.
	At event.Time
	// Snapshot is nil, and Version 0, while no model is trained.
	Snapshot *families.Snapshot
	Version  int
}

// ParseMoment reads "now", or a time as the events' own are read, on the given kind of clock.
// Without a calendar, "12.5s" is seconds whatever the events' unit, as answers give them.
func ParseMoment(text string, undated bool, o ingest.Options) (at event.Time, err error) {
	given := false
	if seconds, cut := strings.CutSuffix(text, "s"); cut && undated {
		text, o = seconds, ingest.Options{Undated: true}
	}
	if at = event.FromTime(time.Now()); text != "now" {
		if at, given, err = ingest.ParseTime(text, o); err != nil {
			return 0, badQuestion("%w", err)
		}
	}
	if given && !undated {
		return 0, badQuestion("%q has no date, but the events have", text)
	}
	if undated && !given {
		return 0, badQuestion("%q is a date, but the events' times have no calendar: give a number", text)
	}
	return at, nil
}

// MoveTo changes the moment, and drops the events after it. The text is one that
// ParseMoment reads, "last" for the user's last event, or empty for no change.
func (s *Subject) MoveTo(text string, o ingest.Options) (err error) {
	switch text {
	case "":
		return nil
	case "last":
		s.At = s.History.Last().Time
		return nil
	}
	if s.At, err = ParseMoment(text, s.Undated, o); err != nil {
		return err
	}
	later := slices.IndexFunc(s.History.Entries, func(e event.Entry) bool { return e.Time > s.At })
	if later == 0 {
		return badQuestion("every stored event of this user is later than %s", text)
	}
	if later > 0 {
		s.History.Entries = s.History.Entries[:later]
	}
	return nil
}

func (s *Subject) silence() float64 { return s.At.Since(s.History.Last().Time) }

// model returns the trained model. Until there is one, a Markov baseline of the user's own events stands in.
func (s *Subject) model() (*families.Snapshot, error) {
	if s.Snapshot != nil {
		return s.Snapshot, nil
	}
	baseline := markov.OfHistory(&s.History, s.Types)
	if baseline == nil {
		return nil, ErrNoModel
	}
	return &families.Snapshot{Model: baseline, Limits: event.Limits{Events: 1}}, nil
}

// Heading starts every answer.
type Heading struct {
	User string `json:"user"`
	At   Time   `json:"at"`
	// Silence is the seconds from the user's last event to At.
	Silence Number `json:"silence"`
	Model   int    `json:"model"`
	// Horizon is the longest silence that the model learned from, and 0 while no model is trained.
	Horizon Number `json:"horizon,omitempty"`
}

func (s *Subject) heading() Heading {
	h := Heading{User: s.ID, At: Time{s.At, s.Undated}, Silence: Number(s.silence()), Model: s.Version}
	if s.Snapshot != nil {
		h.Horizon = Number(s.Snapshot.Model.Domain().Horizon)
	}
	return h
}

// Event is one event of a history.
type Event struct {
	Type string `json:"type"`
	Time Time   `json:"time"`
	// Age is the seconds from Time to the moment asked about.
	Age float64 `json:"age"`
	// Attributes holds the event's own, and its amount, by field.
	Attributes map[string]Value `json:"attributes,omitempty"`
}

func (s *Subject) event(e event.Entry) Event {
	return Event{Type: s.Types.Name(e.Type), Time: Time{e.Time, s.Undated}, Age: s.At.Since(e.Time), Attributes: valuesOf(e.Attributes)}
}

// Time is written as in output records.
type Time struct {
	Time    event.Time
	Undated bool
}

// MarshalJSON implements json.Marshaler.
func (t Time) MarshalJSON() ([]byte, error) { return output.AppendTime(nil, t.Time, t.Undated), nil }

func (t Time) String() string { return string(ingest.AppendTime(nil, t.Time, t.Undated)) }

// Number is written as in output records: to six digits, and as null unless it is finite.
type Number float64

// MarshalJSON implements json.Marshaler.
func (n Number) MarshalJSON() ([]byte, error) { return output.AppendNumber(nil, float64(n)), nil }
