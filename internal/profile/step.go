package profile

import (
	"slices"
	"time"

	"github.com/nextwhen/nextwhen/event"
)

// Message is what the step applies: an event on its way to its user's profile, or a part of a profile that is moving.
//
// An event with an anonymous id goes to that id's profile first, which keeps the history until a link arrives.
// From then on that profile holds only the link, and passes on whatever reaches it.
type Message struct {
	event.Message
	Arrival event.Arrival
	// Resolved marks a message that is past its anonymous id, and addressed to its User.
	Resolved bool
	// Moved marks an event, or a Handover, from a history that is joining its user's.
	Moved bool
	// Followed counts the links that it has followed.
	Followed uint8
	// Handover, if not nil, ends a moved history. The message's Anonymous is the id that had it.
	Handover *Handover
}

// Handover is the part of a moved profile that is not its events.
type Handover struct {
	// History has no entries. Its summary's types are positions in Types.
	History event.History
	Types   *event.Types
	Aliases []string
}

// Unresolved reports whether the message must first visit its anonymous id.
func (m *Message) Unresolved() bool { return m.Anonymous != "" && !m.Resolved }

// Addressee returns the id whose profile takes the message next.
func (m *Message) Addressee() string {
	if m.Unresolved() {
		return m.Anonymous
	}
	return m.User
}

// Outcome says what the step did with a message.
type Outcome uint8

// The outcomes.
const (
	// Ignored is a link that was known, and Debounced an event that was folded into another. Neither changes the profile.
	Ignored Outcome = iota
	Debounced
	// Repeat is an event that was counted before.
	Repeat
	// Appended is an event that is now the newest, and Late one that went further back.
	Appended
	Late
	// PassedOn is a message that was sent on to its user, and HandedOver one that took the whole history with it.
	PassedOn
	HandedOver
	// Merged is a Handover that has arrived.
	Merged
)

// Inserted reports whether the message's event has entered this profile.
func (o Outcome) Inserted() bool { return o == Appended || o == Late }

// Step applies messages to profiles.
type Step struct {
	Limits   event.Limits
	Debounce Debounce
	// Whole keeps every event, for training. The rules still see only what Limits would have kept.
	Whole bool
	// Types names the profiles' types, and Intern gives a name its position there.
	Types  *event.Types
	Intern func(name string) event.Type
	// Send takes a message for another profile, which must get its messages in the order of sending.
	// The message is valid only during the call.
	Send func(*Message)
}

// maxChain is the number of links that a message follows before it is taken to be in a cycle.
const maxChain = 16

// Apply applies a message to the profile of its Addressee.
func (s *Step) Apply(p *Profile, m *Message) Outcome {
	if m.Unresolved() && m.Links() {
		return s.link(p, m)
	}
	// Break a cycle of links. Every cycle has an id that sorts before the one it links to, so that link is the one to drop.
	if p.LinkedTo != "" && m.Followed >= maxChain && (m.Addressee() < p.LinkedTo || m.Followed >= 2*maxChain) {
		p.LinkedTo = ""
	}
	switch {
	case p.LinkedTo != "":
		outcome := PassedOn
		if len(p.Entries) > 0 { // a release that followed no chains has left a second history here
			outcome = s.handOver(p, m)
		}
		s.PassOn(m, p.LinkedTo)
		return outcome
	case m.Handover != nil:
		s.merge(p, m)
		return Merged
	case m.LinkOnly():
		return Ignored
	}
	return s.insert(p, m)
}

// link takes an event that names both an anonymous id and a user. An id's first link
// holds, so that a shared device never joins two people.
func (s *Step) link(p *Profile, m *Message) Outcome {
	outcome := PassedOn
	if p.LinkedTo == "" && !slices.Contains(p.Aliases, m.User) {
		p.LinkedTo = m.User
		outcome = s.handOver(p, m)
	}
	s.PassOn(m, m.User)
	return outcome
}

// PassOn sends a message on to a user.
func (s *Step) PassOn(m *Message, user string) {
	next := *m
	next.User, next.Resolved, next.Followed = user, true, m.Followed+1
	if m.Handover == nil {
		next.Anonymous = ""
	}
	if !m.LinkOnly() || m.Handover != nil {
		s.Send(&next)
	}
}

// handOver sends all that a linked profile holds to its user.
func (s *Step) handOver(p *Profile, cause *Message) Outcome {
	moved := Message{Resolved: true, Moved: true}
	for _, e := range p.Entries {
		moved.Event = s.Types.Event(p.LinkedTo, e, p.Undated)
		s.Send(&moved)
	}
	moved.Message = event.Message{Event: event.Event{User: p.LinkedTo, Time: cause.Time, Undated: cause.Undated}, Anonymous: cause.Addressee()}
	moved.Handover = &Handover{History: event.History{Dropped: p.Dropped, Before: p.Before, Summary: p.Summary}, Types: s.Types, Aliases: p.Aliases}
	s.Send(&moved)
	*p = Profile{LinkedTo: p.LinkedTo, Alerts: p.Alerts}
	return HandedOver
}

func (s *Step) merge(p *Profile, m *Message) {
	from := m.Handover
	from.History.Retype(func(t event.Type) event.Type { return s.Intern(from.Types.Name(t)) })
	p.Absorb(&from.History)
	for _, alias := range slices.Concat(from.Aliases, []string{m.Anonymous}) {
		if alias != m.User && !slices.Contains(p.Aliases, alias) {
			p.Aliases = append(p.Aliases[max(0, len(p.Aliases)+1-MaxAliases):], alias)
		}
	}
}

// retryWindow is how long the id of a stamped event makes a repeat. It is bounded, as an id may be a product's.
const retryWindow = event.Time(24 * time.Hour)

func (s *Step) insert(p *Profile, m *Message) Outcome {
	e, limits := event.Entry{Time: m.Time, Type: s.Intern(m.Type), ID: m.ID, Attributes: m.Attributes}, s.Limits
	if s.Whole {
		limits = event.Whole
	}
	var outcome event.Outcome
	switch {
	case m.Moved:
		outcome = p.Adopt(e, limits)
	case m.Stamped && p.TookSince(m.ID, m.Time-retryWindow):
		return Repeat
	case len(s.Debounce) > 0 && s.Debounce.folds(p.Newest(s.Limits.Events).Entries, e, m.Type):
		return Debounced
	default:
		outcome = p.InsertFrom(m.Arrival, e, limits)
	}
	if outcome == event.Repeat {
		return Repeat
	}
	if p.Undated = m.Undated; outcome == event.Late {
		return Late
	}
	return Appended
}
