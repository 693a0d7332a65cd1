// Package profile holds all that is known of one user, and the one step that changes it.
// The stream, files and the library all apply events through that step. It does no I/O.
package profile

import (
	"slices"
	"time"

	"github.com/nextwhen/nextwhen/event"
)

// MaxAliases is the most anonymous ids that a profile lists.
const MaxAliases = 256

// Profile is all that is stored under one id. The zero value is a user never seen.
type Profile struct {
	event.History
	// Undated marks times with no calendar.
	Undated bool
	// LinkedTo, if set, is the user that this id turned out to be.
	LinkedTo string
	// Aliases are the newest ids that are linked to this user, oldest first.
	Aliases []string
	// Alerts is what alerts remember of the user, in their own encoding.
	Alerts []byte
}

// Reset empties the profile, and keeps its memory.
func (p *Profile) Reset() {
	p.History.Reset()
	*p = Profile{History: p.History, Alerts: p.Alerts[:0]}
}

// Visitor reports whether the user has come on one day only, and has neither spent nor logged in.
func (p *Profile) Visitor() bool {
	if len(p.Entries) == 0 || p.Dropped > 0 && (p.Summary == nil || p.Summary.Count < p.Dropped) || len(p.Aliases) > 0 {
		return false
	}
	first := p.Entries[0].Time
	if p.Dropped > 0 {
		if first = p.Summary.First; slices.ContainsFunc(p.Summary.Types, func(t event.TypeSummary) bool { return t.Amount != 0 }) {
			return false
		}
	}
	return p.Last().Time.Since(first) < (24*time.Hour).Seconds() && !slices.ContainsFunc(p.Entries, func(e event.Entry) bool {
		_, spent := e.Attributes.Amount()
		return spent
	})
}
