package alert

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/nextwhen/nextwhen/internal/display"
)

// Reason says what is odd about a user.
type Reason string

// The reasons.
const (
	NewType  Reason = "new_type"
	Flood    Reason = "flood"
	Unlikely Reason = "unlikely"
)

// Record is a record of the alerts topic, as it is read back. Of its pointers, only the one named for its kind is set.
type Record struct {
	ID       string `json:"id"`
	Kind     Kind   `json:"kind"`
	Incident string `json:"incident"`
	User     string `json:"user"`
	Type     string `json:"type"`
	// Time is a JSON string, or a number if it is undated.
	Time json.RawMessage `json:"time"`

	Watch *struct {
		Type       string
		Seconds, P float64
	} `json:"watch"`
	Deadline *struct {
		Type          string
		Seconds, Miss float64
	} `json:"deadline"`
	Overdue *struct{ Quantile, Wait, Silence float64 } `json:"overdue"`
	Odd     *struct {
		Reason  Reason
		Events  int
		Seconds float64
	} `json:"odd"`
	Feed *struct {
		Users      int64
		Partitions []string
	} `json:"feed"`
	Resolved *struct {
		ID      string
		Kind    Kind
		Seconds float64
	} `json:"resolved"`
}

// ParseRecord reports false for anything that nextwhen did not write as an alert.
func ParseRecord(value []byte) (r Record, ok bool) {
	ok = json.Unmarshal(value, &r) == nil && r.ID != "" && r.Kind != "" && (r.Kind == Resolved) == (r.Resolved != nil)
	return r, ok
}

// Summary says in one sentence what has happened.
func (r *Record) Summary() string {
	switch {
	case r.Watch != nil:
		return fmt.Sprintf("%s has a chance of %s of %s within %s", r.User, display.Percent(r.Watch.P), r.Watch.Type, display.Seconds(r.Watch.Seconds))
	case r.Deadline != nil:
		return fmt.Sprintf("%s has a chance of %s of missing %s within %s of its start", r.User, display.Percent(r.Deadline.Miss), r.Deadline.Type, display.Seconds(r.Deadline.Seconds))
	case r.Overdue != nil:
		return fmt.Sprintf("%s has been silent for %s, and was expected within %s", r.User, display.Seconds(r.Overdue.Silence), display.Seconds(r.Overdue.Wait))
	case r.Odd != nil && r.Odd.Reason == NewType:
		return fmt.Sprintf("%s sent %s, a type never seen before", r.User, r.Type)
	case r.Odd != nil && r.Odd.Reason == Flood:
		return fmt.Sprintf("%s sent %s in %s, far faster than usual", r.User, display.Counted(r.Odd.Events, "event"), display.Seconds(r.Odd.Seconds))
	case r.Odd != nil:
		return fmt.Sprintf("%s sent a run of unlikely types, the last of them %s", r.User, r.Type)
	case r.Feed != nil && len(r.Feed.Partitions) > 0:
		return fmt.Sprintf("the feed has stalled on %s: %s users fell silent together", strings.Join(r.Feed.Partitions, ", "), display.Count(r.Feed.Users))
	case r.Feed != nil:
		return fmt.Sprintf("the feed has stalled: %s users fell silent together", display.Count(r.Feed.Users))
	case r.Resolved != nil && r.Resolved.Kind == Feed:
		return "the feed's stall is over, after " + display.Seconds(r.Resolved.Seconds)
	case r.Resolved != nil:
		return fmt.Sprintf("%s is back after %s", r.User, display.Seconds(r.Resolved.Seconds))
	}
	return string(r.Kind) + " alert"
}
