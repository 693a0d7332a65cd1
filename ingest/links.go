package ingest

import (
	"strings"

	"github.com/nextwhen/nextwhen/event"
)

// Links maps anonymous ids to the users they belong to.
type Links map[string]string

// Add takes the link that e carries, and reports whether it is new: the caller
// must then Merge the anonymous history into e.User's. An id's first link
// holds, so that a shared device never joins two people.
func (l Links) Add(e Event) bool {
	if !e.Links() {
		return false
	}
	if _, linked := l[e.Anonymous]; linked {
		return false
	}
	l[strings.Clone(e.Anonymous)] = strings.Clone(e.User)
	return true
}

// Owner returns the user whose history takes e. Only an event with nothing but an
// anonymous id follows a link, so links that form a ring do no harm.
func (l Links) Owner(e Event) string {
	if e.Anonymous == e.User {
		if user, linked := l[e.User]; linked {
			return user
		}
	}
	return e.User
}

// Merge moves the events of an anonymous history into its user's, within limits.
func Merge(into *event.History, from event.History, limits event.Limits) {
	for _, e := range from.Entries {
		into.Insert(e, limits)
	}
	if from.Dropped > 0 {
		if into.Dropped == 0 || from.Before > into.Before {
			into.Before = from.Before
		}
		into.Dropped += from.Dropped
	}
}
