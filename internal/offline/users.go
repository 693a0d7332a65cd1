// Package offline runs the stream's step over events from files, with histories
// in memory where the stream has Redis.
package offline

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
)

// Users holds the history of everyone seen so far.
type Users struct {
	Types *event.Types
	// Newest is the time of the last event that was added.
	Newest    event.Time
	limits    event.Limits
	debounce  ingest.Debounce
	links     ingest.Links
	histories map[string]*User
}

// User is one history, and where its latest event was read.
type User struct {
	ID      string
	History event.History
	Source  ingest.Position
}

// NewUsers returns an empty set of users.
func NewUsers(limits event.Limits, debounce ingest.Debounce) *Users {
	return &Users{Types: event.NewTypes(), limits: limits, debounce: debounce, links: ingest.Links{}, histories: map[string]*User{}}
}

// Add takes the next event in time order, and returns the user whose history it
// now ends. It returns nil for a repeat, a debounced event or a mere link.
func (u *Users) Add(e ingest.Event, at ingest.Position) *User {
	if u.links.Add(e) {
		u.merge(e.Anonymous, e.User)
	}
	if e.LinkOnly() {
		return nil
	}
	user, entry := u.user(u.links.Owner(e)), event.Entry{Time: e.Time, Type: u.Types.Intern(e.Type), ID: e.ID}
	if u.debounce.Folds(&user.History, entry, e.Type) || user.History.Insert(entry, u.limits) == event.Repeat {
		return nil
	}
	user.Source, u.Newest = at, e.Time
	return user
}

func (u *Users) merge(anonymous, known string) {
	from := u.histories[anonymous]
	if from == nil {
		return
	}
	delete(u.histories, anonymous)
	into := u.user(known)
	if len(into.History.Entries) == 0 || from.History.Last().Time > into.History.Last().Time {
		into.Source = from.Source
	}
	ingest.Merge(&into.History, from.History, u.limits)
}

func (u *Users) user(id string) *User {
	user := u.histories[id]
	if user == nil {
		user = &User{ID: strings.Clone(id)} // it may be a slice of a large input buffer
		u.histories[user.ID] = user
	}
	return user
}

// Find returns the user that an id is, or is linked to, or nil.
func (u *Users) Find(id string) *User {
	if user := u.histories[id]; user != nil {
		return user
	}
	return u.histories[u.links[id]]
}

// All yields every user, in order of id.
func (u *Users) All() iter.Seq[*User] {
	return slices.Values(slices.SortedFunc(maps.Values(u.histories), func(a, b *User) int { return strings.Compare(a.ID, b.ID) }))
}
