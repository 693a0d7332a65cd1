package stream

import (
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
)

// An event with an anonymous id first visits that id's home, which holds its history
// until a link arrives. From then on the home holds the link, and relays to the user's home.

const (
	// maxAliases is the most anonymous ids that a user remembers, to be forgotten with it.
	maxAliases = 256
	// relayRoom is the number of marks that each item of the internal log has for what it sends on.
	relayRoom = 1 << 16
)

// link takes an anonymous id's first link, and sends its history to the user.
func (h *home) link(log string, it *item, b *batch) {
	u, to, hop := &h.user, h.homes.Of([]byte(it.User)), position{log, it.at}
	ahead := *it
	ahead.flags |= resolved | moved
	for _, e := range u.Entries {
		ahead.Event = ingest.Event{Event: event.Event{User: it.User, Type: h.types.Name(e.Type), Time: e.Time, Undated: u.Undated, ID: e.ID}}
		h.forward(&ahead, to, hop, b)
		hop.Index++
	}
	ahead.Event, ahead.dropped = it.Event, &event.History{Dropped: u.Dropped, Before: u.Before}
	ahead.Type = ""
	h.forward(&ahead, to, hop, b)
	if len(u.Entries) > 0 {
		b.change.Log.Forget(it.Anonymous)
	}
	h.endSilence(it.Anonymous, b)
	u.Alerts.Watches = u.Alerts.Watches[:0]
	u.History, u.LinkedTo = event.History{Entries: u.Entries[:0]}, it.User
}

// adopt takes, at the user's home, the item that ends a moved history.
func (h *home) adopt(it *item) {
	u := &h.user
	ingest.Merge(&u.History, *it.dropped, h.step.limits)
	if !slices.Contains(u.Aliases, it.Anonymous) {
		u.Aliases = append(u.Aliases[max(0, len(u.Aliases)+1-maxAliases):], it.Anonymous)
	}
}

// relay sends an event on to the home of the user that it belongs to.
func (h *home) relay(log string, it *item, user string, b *batch) {
	if it.LinkOnly() {
		return
	}
	next, hop := *it, position{log, it.at}
	next.User, next.Anonymous, next.flags = user, "", it.flags|resolved
	hop.Index += relayRoom - 1
	h.scratch = append(h.scratch[:0], user...)
	h.forward(&next, h.homes.Of(h.scratch), hop, b)
}
