// Package incidents groups a log's events by what set them off, and ranks the types that start such groups.
package incidents

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model/families"
	"github.com/nextwhen/nextwhen/model/trigger"
)

// Incident is an event that nothing set off, and all that followed from it.
type Incident struct {
	User string
	// Members are in time order, so the first is the root.
	Members []Member
}

// Member is an event of an incident.
type Member struct {
	Type string
	Time event.Time
	// Parent is the position among the members of the one that most likely set it off, with chance P. The root has −1.
	Parent int
	P      float64
}

// Root returns the event that started the incident.
func (i *Incident) Root() Member { return i.Members[0] }

// End returns the time of the incident's last event.
func (i *Incident) End() event.Time { return i.Members[len(i.Members)-1].Time }

// Seconds returns how long the incident lasted.
func (i *Incident) Seconds() float64 { return i.End().Since(i.Root().Time) }

// Options say what makes an incident.
type Options struct {
	// MinEvents is the fewest events of one.
	MinEvents int
	// MaxGap, unless it is 0, is the longest time between an event and the one that set it off.
	MaxGap time.Duration
}

// Find returns a log's incidents, in order of their start. The snapshot must have triggers.
func Find(ctx context.Context, s *families.Snapshot, log *event.Log, o Options) ([]Incident, error) {
	var found []Incident
	tracer := s.Triggers.NewTracer(log.Types)
	for i := range log.Sequences {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		sequence := &log.Sequences[i]
		links := tracer.Links(sequence, s.Limits, o.MaxGap)
		for _, positions := range trigger.Incidents(links) {
			if len(positions) < o.MinEvents {
				continue
			}
			members := make([]Member, len(positions))
			for j, at := range positions {
				e := &sequence.Entries[at]
				if members[j] = (Member{Type: log.Types.Name(e.Type), Time: e.Time, Parent: -1, P: links[at].Chance}); j > 0 {
					members[j].Parent, _ = slices.BinarySearch(positions, links[at].Parent)
				}
			}
			found = append(found, Incident{User: sequence.User, Members: members})
		}
	}
	slices.SortStableFunc(found, func(a, b Incident) int { return cmp.Compare(a.Root().Time, b.Root().Time) })
	return found, nil
}

// Starter sums the incidents that one type starts.
type Starter struct {
	Type      string `json:"type"`
	Incidents int    `json:"incidents"`
	// Events counts those of its incidents, roots included, and Largest those of the largest.
	Events        int     `json:"events"`
	Largest       int     `json:"largest"`
	MedianSeconds float64 `json:"median_seconds"`
}

// Starters ranks the types that start some incidents: by how many, and then by the events in them.
func Starters(found []Incident) []Starter {
	byType := map[string][]*Incident{}
	for i := range found {
		name := found[i].Root().Type
		byType[name] = append(byType[name], &found[i])
	}
	starters := make([]Starter, 0, len(byType))
	for name, started := range byType {
		s, seconds := Starter{Type: name, Incidents: len(started)}, make([]float64, len(started))
		for i, incident := range started {
			s.Events, s.Largest, seconds[i] = s.Events+len(incident.Members), max(s.Largest, len(incident.Members)), incident.Seconds()
		}
		slices.Sort(seconds)
		s.MedianSeconds = (seconds[(len(seconds)-1)/2] + seconds[len(seconds)/2]) / 2
		starters = append(starters, s)
	}
	slices.SortFunc(starters, func(a, b Starter) int {
		return cmp.Or(cmp.Compare(b.Incidents, a.Incidents), cmp.Compare(b.Events, a.Events), cmp.Compare(a.Type, b.Type))
	})
	return starters
}
