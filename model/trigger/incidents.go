package trigger

import "github.com/nextwhen/nextwhen/event"

// Link places an event among the others of its user. Positions are those of the user's sequence.
type Link struct {
	// Parent is the event that most likely set it off, or −1 if it is likelier that none did. Chance is the chance of that.
	Parent int
	Chance float64
	// Root starts its chain of parents, and is the event itself if it has none. Events with one root are an incident.
	Root int
}

// Links returns a link for each entry of a sequence. Parents are those that the stream names, from
// histories within the limits. A chain is followed to its start, however far back that lies.
func (t *Tracer) Links(s *event.Sequence, limits event.Limits) []Link {
	links := make([]Link, len(s.Entries))
	for at := range s.Context {
		links[at] = Link{Parent: -1, Chance: 1, Root: at}
	}
	for at, h := range s.Windows(limits) {
		parent, chance := t.Parent(h.Entries)
		if links[at] = (Link{Parent: -1, Chance: chance, Root: at}); parent >= 0 {
			links[at].Parent = at + 1 - len(h.Entries) + parent
			links[at].Root = links[links[at].Parent].Root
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
