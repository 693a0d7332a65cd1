package profile

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/nextwhen/nextwhen/event"
)

// Users runs the step with every profile in memory, where the stream has Redis and Kafka.
// Source is what the caller keeps about each user's newest event.
type Users[Source any] struct {
	// Applied, if not nil, is told of each message that a profile has taken, such as those of a history that moves.
	Applied func(to *User[Source], m *Message, outcome Outcome)

	step  Step
	users map[string]*User[Source]
	// queue holds the messages that are on their way, with the source of the profile that sent each.
	queue  []sent[Source]
	sender Source
}

// User is a profile with its id.
type User[Source any] struct {
	ID string
	Profile
	Source Source
}

type sent[Source any] struct {
	Message
	source Source
}

// NewUsers returns an empty set of users, for a step whose Intern and Send it supplies.
func NewUsers[Source any](step Step) *Users[Source] {
	u := &Users[Source]{step: step, users: map[string]*User[Source]{}}
	u.step.Intern = step.Types.Intern
	u.step.Send = func(m *Message) { u.queue = append(u.queue, sent[Source]{*m, u.sender}) }
	return u
}

// Types names the types of the profiles.
func (u *Users[Source]) Types() *event.Types { return u.step.Types }

// Add applies an event and all that it leads to. It returns what became of the event, and the last user that it reached.
func (u *Users[Source]) Add(e event.Message, source Source) (user *User[Source], outcome Outcome) {
	if e.Links() { // these may be kept, and may be slices of a large input buffer
		e.User, e.Anonymous = strings.Clone(e.User), strings.Clone(e.Anonymous)
	}
	u.queue = append(u.queue[:0], sent[Source]{Message{Message: e}, source})
	for next := 0; next != len(u.queue); next++ { // it grows meanwhile
		m := &u.queue[next]
		to := u.Own(m.Addressee())
		u.sender = to.Source
		result := u.step.Apply(&to.Profile, &m.Message)
		if u.Applied != nil {
			u.Applied(to, &m.Message, result)
		}
		switch {
		case result == Appended && m.Moved:
			to.Source = m.source
		case result == Appended:
			to.Source = source
		}
		if !m.Moved {
			user, outcome = to, result
		}
	}
	return user, outcome
}

// Own returns an id's own profile, and follows no link.
func (u *Users[Source]) Own(id string) *User[Source] {
	user := u.users[id]
	if user == nil {
		user = &User[Source]{ID: strings.Clone(id)}
		u.users[user.ID] = user
	}
	return user
}

// Find returns the user that an id is, or is linked to, or nil if that has no events.
func (u *Users[Source]) Find(id string) *User[Source] {
	var user *User[Source]
	_ = Follow(id, func(id string) (*Profile, error) { // it fails only if this does
		if user = u.users[id]; user == nil {
			return &Profile{}, nil
		}
		return &user.Profile, nil
	})
	if user == nil || len(user.Entries) == 0 {
		return nil
	}
	return user
}

// Follow reads the profile of an id, and then of each that it is linked to. The last one read is the user's.
func Follow(id string, read func(id string) (*Profile, error)) error {
	for range 2 * maxChain {
		p, err := read(id)
		if err != nil || p.LinkedTo == "" || len(p.Entries) > 0 {
			return err
		}
		id = p.LinkedTo
	}
	return nil
}

// All yields every user who has events, in order of id.
func (u *Users[Source]) All() iter.Seq[*User[Source]] {
	all := slices.DeleteFunc(slices.Collect(maps.Values(u.users)), func(user *User[Source]) bool { return len(user.Entries) == 0 })
	slices.SortFunc(all, func(a, b *User[Source]) int { return strings.Compare(a.ID, b.ID) })
	return slices.Values(all)
}
