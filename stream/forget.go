package stream

import (
	"crypto/sha256"
	"encoding/json"
	"slices"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/store"
)

const (
	// forgetSender is the name under which a home marks how far it has taken requests to forget.
	forgetSender = "forget"
	// forgetFor is how long a home keeps dropping what a request covers. A rebuild reads the request anew.
	forgetFor = 30 * 24 * time.Hour
)

// forgetRequest is a request to forget a user.
type forgetRequest struct {
	// User, and With, the ids that were asked to be forgotten together, are left out of what the home keeps.
	User string   `json:"user,omitempty"`
	With []string `json:"with,omitempty"`
	// Ends hold the end of each input log when the request was made, and Made that time.
	Ends map[string]store.Position `json:"ends"`
	Made time.Time                 `json:"made"`
	// Taken is when the home applied it.
	Taken time.Time `json:"taken,omitzero"`
}

// covers reports whether an item of the user dates from before the request.
func (f *forgetRequest) covers(it *item) bool {
	if it.backfilled {
		return it.Time < event.FromTime(f.Made)
	}
	return it.origin.Before(f.Ends[it.origin.log])
}

func (f *forgetRequest) encode() []byte {
	encoded, _ := json.Marshal(f) // strings, numbers and present times always encode
	return encoded
}

func (f *forgetRequest) message(homes kafka.Partitioner) kafka.Message {
	return kafka.Message{Partition: homes.Of([]byte(f.User)), Value: append(internalHeader(forgetKind), f.encode()...)}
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
func (h *home) forget(it *item, stored *cached, now time.Time) {
	b := h.batch
	_ = h.packer.Unpack(&h.user, stored.packed, h.types.Len()) // one that cannot be read names no aliases
	for _, alias := range h.user.Aliases {
		if !slices.Contains(it.forget.With, alias) {
			h.forgetAlias(*it.forget, alias)
		}
	}
	b.change.Forgotten = append(b.change.Forgotten, h.forgotten.add(*it.forget, now))
	b.change.Log.Forget(it.User)
	b.forgot = true
	b.Schedule(it.User, nil)
	h.save(stored, nil)
}

// dropForgotten takes an item that a request to forget covers.
func (h *home) dropForgotten(it *item) {
	switch {
	case it.Unresolved() && it.Links(): // the device is forgotten, but it may be another person's event
		h.step.PassOn(&it.Message, it.User)
	case it.Handover != nil: // a login from before the request, which has only now been applied
		for _, alias := range append(it.Handover.Aliases, it.Anonymous) {
			h.forgetAlias(*h.forgotten.covering(it), alias)
		}
	default:
		h.skip(it, "forgotten")
	}
}

// forgetAlias passes a request on to the home of an anonymous id.
func (h *home) forgetAlias(request forgetRequest, alias string) {
	if forwards := &h.batch.forwards; !h.item.rebuilding {
		request.User, request.With, request.Taken = alias, nil, time.Time{}
		forwards.messages = append(forwards.messages, request.message(h.homes))
	}
}

// forgotten holds the requests that a home has applied, by a digest of the user, so that no id stays behind.
type forgotten struct {
	stored map[string]string
	// decoded spares a user who came back the decoding of the request for each event.
	decoded map[string]*forgetRequest
	swept   time.Time
}

func digest(user string) string {
	sum := sha256.Sum256([]byte(user))
	return string(sum[:16])
}

func (f *forgotten) add(request forgetRequest, now time.Time) store.Write {
	name := digest(request.User)
	request.User, request.With, request.Taken = "", nil, now
	encoded := request.encode()
	f.stored[name] = string(encoded)
	delete(f.decoded, name)
	return store.Write{Name: name, Value: encoded}
}

// covering returns the request that covers an item, or nil.
func (f *forgotten) covering(it *item) *forgetRequest {
	if len(f.stored) == 0 {
		return nil
	}
	name := digest(it.Addressee())
	stored, ok := f.stored[name]
	if !ok {
		return nil
	}
	if f.decoded[name] == nil {
		f.decoded[name] = decodeForgetRequest(stored)
	}
	if request := f.decoded[name]; request.covers(it) {
		return request
	}
	return nil
}

// sweep drops, about once an hour, the requests that have served their time.
func (f *forgotten) sweep(now time.Time) (dropped []store.Write) {
	if now.Sub(f.swept) < time.Hour {
		return nil
	}
	f.swept, f.decoded = now, map[string]*forgetRequest{}
	for name, stored := range f.stored {
		if now.Sub(decodeForgetRequest(stored).Taken) > forgetFor {
			delete(f.stored, name)
			dropped = append(dropped, store.Write{Name: name})
		}
	}
	return dropped
}

func decodeForgetRequest(stored string) *forgetRequest {
	request := &forgetRequest{}
	_ = json.Unmarshal([]byte(stored), request) // a damaged one covers nothing, and is swept
	return request
}
