package trigger

import (
	"time"

	"github.com/nextwhen/nextwhen/event"
)

// Link places an event among the others of its user. Positions are those of the user's sequence.
type Link struct {
	// Parent is the event that most likely set it off, with that Chance, or −1 if it is likelier that none did.
	Parent int
	Chance float64
	// Root starts its chain of parents, and is the event itself if it has none. Events with one root are an incident.
	Root int
}

// Links returns a link for each entry of a sequence. Parents are those that the stream names, from
// histories within the limits. A chain is followed to its start, however far back that lies. Unless
// maxGap is 0, an event that comes longer than that after its parent starts a chain of its own.
func (t *Tracer) Links(s *event.Sequence, limits event.Limits, maxGap time.Duration) []Link {
	links := make([]Link, len(s.Entries))
	for at := range s.Context {
		links[at] = Link{Parent: -1, Root: at}
	}
	for at, h := range s.Windows(limits) {
		parent, chance := t.Parent(h.Entries)
		links[at] = Link{Parent: -1, Root: at}
		if parent >= 0 && (maxGap == 0 || h.Last().Time.Since(h.Entries[parent].Time) <= maxGap.Seconds()) {
			parent += at + 1 - len(h.Entries)
			links[at] = Link{Parent: parent, Chance: chance, Root: links[parent].Root}
		}
	}
	return links
}

// Incidents returns the positions of each incident's events, root first, in order of root.
// An event that sets off no other, and that none set off, is an incident of one.
func Incidents(links []Link) (incidents [][]int) {
	numbers := make([]int, len(links))
	for at, link := range links {
		if link.Root == at {
			numbers[at], incidents = len(incidents), append(incidents, nil)
		}
		incidents[numbers[link.Root]] = append(incidents[numbers[link.Root]], at)
	}
	return incidents
}
