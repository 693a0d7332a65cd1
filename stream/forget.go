package stream

import (
	"encoding/json"
	"slices"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/store"
)

// forgetSender is the name under which a home marks how far it has taken requests to forget.
const forgetSender = "forget"

// forgetRequest is a request to forget a user.
type forgetRequest struct {
	// User, and With, the ids that were asked to be forgotten together, are left out of what the home keeps.
	User string   `json:"user,omitempty"`
	With []string `json:"with,omitempty"`
	// Ends hold the end of each input log when the request was made, until Kafka has deleted all before them. Made is that time.
	Ends map[string]store.Position `json:"ends"`
	Made time.Time                 `json:"made"`
	// Digest stands for the user in the copy of a tombstone.
	Digest []byte `json:"digest,omitempty"`
}

// covers reports whether an item of the user dates from before the request.
func (f *forgetRequest) covers(it *item) bool {
	if it.backfilled || f.Ends == nil && !it.Undated {
		return it.Time < event.FromTime(f.Made)
	}
	return it.origin.Before(f.Ends[it.origin.log])
}

func (f *forgetRequest) encode() []byte {
	encoded, _ := json.Marshal(f) // strings, numbers and present times always encode
	return encoded
}

func (f *forgetRequest) message(homes kafka.Partitioner, group uint32) kafka.Message {
	return kafka.Message{Partition: homes.Of([]byte(f.User)), Value: append(internalHeader(forgetKind, group), f.encode()...)}
}

func (record internalRecord) appendForgetRequest(dst []item, at store.Position) ([]item, error) {
	it := item{forget: &forgetRequest{}, hop: logPosition{forgetSender, at}, to: here}
	if json.Unmarshal(record.content, it.forget) != nil || it.forget.User == "" {
		return dst, errForeign
	}
	it.User = it.forget.User
	return append(dst, it), nil
}

// forget erases a user, and has the anonymous ids erased that were linked to it since the request was made.
func (h *home) forget(it *item, stored *cached) {
	b := h.batch
	_ = h.packer.Unpack(&h.user, stored.packed) // one that cannot be read names no aliases
	for _, alias := range h.user.Aliases {
		if !slices.Contains(it.forget.With, alias) {
			h.forgetAlias(*it.forget, alias)
		}
	}
	h.tombstones.set(digest(it.User), *it.forget, &b.change)
	b.change.Log.Forget(it.User)
	b.forgot, h.state.StrayType, h.state.Unread = true, "", "" // which may quote the user's records
	h.alerter.Clear(it.User, &h.user, nil)
	b.schedule(it.User, nil)
	h.save(stored, nil)
}

// dropForgotten takes an item that a request to forget covers.
func (h *home) dropForgotten(it *item) {
	switch {
	case it.Unresolved() && it.Links(): // the device is forgotten, but it may be another person's event
		h.step.PassOn(&it.Message, it.User)
	case it.Handover != nil: // a login from before the request, which has only now been applied
		for _, alias := range append(it.Handover.Aliases, it.Anonymous) {
			h.forgetAlias(*h.tombstones.covering(it), alias)
		}
	default:
		h.skip(it, "forgotten")
	}
}

// forgetAlias passes a request on to the home of an anonymous id.
func (h *home) forgetAlias(request forgetRequest, alias string) {
	if forwards := &h.batch.forwards; !h.item.rebuilding {
		request.User, request.With = alias, nil
		forwards.messages = append(forwards.messages, request.message(h.homes, h.group))
	}
}
