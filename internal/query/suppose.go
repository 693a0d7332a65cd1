package query

import (
	"cmp"
	"context"
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/profile"
)

// Suppose builds a user from some events, as of the last of them, and stores nothing. If id is not
// empty, the events are added to that user's stored history, and the moment is no earlier than now.
func (l *Live) Suppose(ctx context.Context, id string, events []event.Message, limits event.Limits, debounce profile.Debounce) (s *Subject, err error) {
	events = slices.DeleteFunc(slices.Clone(events), event.Message.LinkOnly)
	switch {
	case id != "":
		s, err = l.Subject(ctx, id)
	case len(events) == 0:
		return nil, badQuestion("there are no events")
	default:
		s = &Subject{Types: event.NewTypes(), Undated: events[0].Undated, At: events[0].Time}
		s.Snapshot, s.Version, err = l.Model(ctx)
	}
	if err != nil {
		return nil, err
	}
	if s.Snapshot != nil {
		s.Undated = s.Snapshot.Model.Domain().Undated
	}
	p := profile.Profile{History: s.History, Undated: s.Undated}
	step := profile.Step{Limits: limits, Debounce: debounce, Types: s.Types, Intern: s.Types.Intern}
	slices.SortStableFunc(events, func(a, b event.Message) int { return cmp.Compare(a.Time, b.Time) })
	for _, e := range events {
		if named := e.User != "" && e.User != e.Anonymous; named && s.ID != "" && e.User != s.ID && e.User != id {
			return nil, badQuestion("the events are of several users, %.100q and %.100q: ask about one at a time", s.ID, e.User)
		} else if named {
			s.ID = cmp.Or(s.ID, e.User)
		}
		if e.Undated != s.Undated {
			return nil, badQuestion("the time %s is on another clock than the rest: times are either all dates, or all plain numbers", Time{e.Time, e.Undated})
		}
		step.Apply(&p, &profile.Message{Message: event.Message{Event: e.Event}, Resolved: true})
	}
	s.History, s.At = p.History, max(s.At, p.Last().Time)
	return s, nil
}
