package ingest

import (
	"slices"
	"strings"

	"github.com/nextwhen/nextwhen/event"
)

// Links maps anonymous ids to the users they belong to.
type Links map[string]string

// Add takes the link that e carries, and reports whether it is new: the caller
// must then Merge the anonymous history into e.User's. An id's first link
// holds, so that a shared device never joins two people.
func (l Links) Add(e Event) bool {
	if e.Anonymous == "" {
		return false
	}
	if _, linked := l[e.Anonymous]; linked {
		return false
	}
	l[strings.Clone(e.Anonymous)] = strings.Clone(e.User)
	return true
}

// Resolve returns the user whose history takes an id's events. It follows one
// link only, so links that form a ring do no harm.
func (l Links) Resolve(id string) string {
	if user, linked := l[id]; linked {
		return user
	}
	return id
}

// Merge moves the events of an anonymous history into its user's, within
// limits. Among ties, the anonymous events come first.
func Merge(into *event.History, from event.History, limits event.Limits) {
	entries := mergeEntries(slices.Clone(into.Entries), from.Entries)
	merged := event.History{Entries: into.Entries[:0]}
	for _, part := range []event.History{*into, from} {
		if part.Dropped > 0 && (merged.Dropped == 0 || part.Before > merged.Before) {
			merged.Before = part.Before
		}
		merged.Dropped += part.Dropped
	}
	for _, e := range entries {
		merged.Insert(e, limits)
	}
	*into = merged
}

// mergeEntries merges two sorted lists. It reuses known's memory, and touches only the part that anonymous overlaps.
func mergeEntries(known, anonymous []event.Entry) []event.Entry {
	k, a := len(known), len(anonymous)
	merged := append(known, anonymous...) //nolint:gocritic // known is given up
	for a > 0 {
		if k > 0 && merged[k-1].Time >= anonymous[a-1].Time {
			merged[k+a-1] = merged[k-1]
			k--
		} else {
			merged[k+a-1] = anonymous[a-1]
			a--
		}
	}
	return merged
}
