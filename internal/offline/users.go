// Package offline predicts for events from files, with profiles in memory where the stream has Redis.
package offline

import (
	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/profile"
)

// User is one profile, and where its newest event was read.
type User = profile.User[ingest.Position]

// Users holds the profile of everyone seen so far.
type Users struct {
	*profile.Users[ingest.Position]
	Types *event.Types
	// Newest is the time of the last event that was added.
	Newest event.Time
	// Debounced counts the events that were folded into others.
	Debounced int
}

// NewUsers returns an empty set of users.
func NewUsers(limits event.Limits, debounce ingest.Debounce) *Users {
	types := event.NewTypes()
	return &Users{Users: profile.NewUsers[ingest.Position](profile.Step{Limits: limits, Debounce: debounce, Types: types}), Types: types}
}

// Add takes the next event in time order, and returns the user whose history it
// now ends. It returns nil for a repeat, a debounced event or a mere link.
func (u *Users) Add(e ingest.Event, at ingest.Position) *User {
	user, outcome := u.Users.Add(e, at)
	if outcome == profile.Debounced {
		u.Debounced++
	}
	if !outcome.Inserted() {
		return nil
	}
	u.Newest = e.Time
	return user
}

// Doubts returns advice on the names that may not be meant as they stand.
func (u *Users) Doubts() []string {
	all := u.All()
	return ingest.DoubtsAbout(u.Types.Names(), func(yield func(string, int) bool) {
		for user := range all {
			if !yield(user.ID, int(user.Count())) {
				return
			}
		}
	})
}
