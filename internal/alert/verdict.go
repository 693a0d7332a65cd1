package alert

import (
	"math"
	"slices"
	"strconv"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
)

const (
	// A silence waits for a verdict for half its predicted wait, within these bounds.
	leastPatience, mostPatience = 30 * time.Second, 10 * time.Minute
	// missedWaits is how many of its waits a user may stay silent between stalls, however often they come.
	missedWaits = 3
)

// Verdict says which overdue users to put down to the feed.
type Verdict struct {
	// Cleared is the time up to which each deadline is known to lie in a stall or not.
	Cleared event.Time `json:"cleared"`
	// Stalls are the latest, oldest first. Only the last can be open.
	Stalls []Stall `json:"stalls,omitempty"`
	// Cluster holds the deadlines of the last users who fell silent together, but were too few for a stall.
	Cluster Span `json:"cluster,omitzero"`
}

// Span is a stretch of stream time.
type Span struct {
	From  event.Time `json:"from"`
	Until event.Time `json:"until"`
}

func (s Span) holds(t event.Time) bool { return s.From <= t && t < s.Until }

func (s Span) seconds() float64 { return s.Until.Since(s.From) }

// Stall is a time in which the feed, or a large part of it, brought nothing. While it is open, Until is the present.
type Stall struct {
	Span
	Open bool `json:"open,omitempty"`
	// Raised is set once it has alerted. A usual quiet time never does.
	Raised bool `json:"raised,omitempty"`
	// Covers is the last time at which users fell silent in numbers. Whoever was heard later is not in the stalled part.
	Covers event.Time `json:"covers"`
	// Settled is when the users who are coming back slowly should all be back.
	Settled event.Time `json:"settled,omitempty"`
}

// ID returns the id of the stall's alert and incident.
func (s *Stall) ID() string { return "feed/" + millis(s.From) }

func millis(t event.Time) string { return strconv.FormatInt(int64(t/1e6), 10) }

// OpenStall returns the stall that has not ended, or nil.
func (v *Verdict) OpenStall() *Stall {
	if n := len(v.Stalls); n > 0 && v.Stalls[n-1].Open {
		return &v.Stalls[n-1]
	}
	return nil
}

func (v *Verdict) stalledAt(t event.Time) bool {
	return slices.ContainsFunc(v.Stalls, func(s Stall) bool { return s.holds(t) || s.Open && t >= s.From })
}

// release returns when to check a held silence again. The silence began at last, became overdue at due, and was noticed at found.
// A time before now means that it alerts. incident, unless it is empty, is one that it shares with other users.
func (v *Verdict) release(last, due, found, now event.Time, quantile float64) (again event.Time, incident string) {
	wait, stalled := due.Since(last), 0.0
	again = math.MinInt64
	for i := range v.Stalls {
		s := &v.Stalls[i]
		switch {
		case due < s.From || last > s.Covers && !s.holds(due) || last > s.Covers && s.Open:
		case s.Open: // looking once in each wait costs less than the user's events did
			return model.After(now, max(1, min(wait, now.Since(s.From)))), ""
		case s.seconds() >= (1-quantile)*wait: // a shorter one explains the silence less well than chance does
			// The event that was due may be lost, so the user has until the one after.
			again, incident = max(s.Settled, model.After(s.Until, wait)), s.ID()
			stalled += s.Until.Since(max(s.From, last))
			again = min(again, max(s.Settled, model.After(last, stalled+missedWaits*wait)))
		}
	}
	patience := min(max(wait/2, leastPatience.Seconds()), mostPatience.Seconds())
	switch held := max(0, now.Since(found)); {
	case again >= now:
	case due >= v.Cleared && held < patience:
		return model.After(now, min(held/16, patience-held)), ""
	case incident == "" && v.Cluster.holds(due):
		incident = "silent/" + millis(v.Cluster.From)
	}
	return again, incident
}
