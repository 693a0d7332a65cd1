package stream

import (
	"crypto/sha256"
	"encoding/json"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/store"
)

const (
	// forgetSender is the name under which a home marks how far it has taken requests to forget.
	forgetSender = "forget"
	// forgetFor is how long a home keeps dropping what a request covers. A rebuild reads the request anew.
	forgetFor = 30 * 24 * time.Hour
)

// forgetting is a request to forget a user.
type forgetting struct {
	// User is left out of what the home keeps.
	User string `json:"user,omitempty"`
	// Ends hold the end of each input log when the request was made, and Made that time.
	Ends map[string]store.Mark `json:"ends"`
	Made time.Time             `json:"made"`
	// Taken is when the home applied it.
	Taken time.Time `json:"taken,omitzero"`
}

// covers reports whether an item of the user dates from before the request.
func (f *forgetting) covers(it *item) bool {
	if it.flags&backfilled != 0 {
		return it.Time < event.FromTime(f.Made)
	}
	return it.origin.Before(f.Ends[it.origin.log])
}

func (f *forgetting) encode() []byte {
	encoded, _ := json.Marshal(f) // strings, numbers and present times always encode
	return encoded
}

func openForgetting(dst []item, content []byte, at store.Mark) ([]item, error) {
	it := item{forget: &forgetting{}, hop: position{forgetSender, at}, to: here}
	if json.Unmarshal(content, it.forget) != nil || it.forget.User == "" {
		return dst, errForeign
	}
	it.User = it.forget.User
	return append(dst, it), nil
}

// forgotten holds the requests that a home has applied, by a digest of the user, so that no id stays behind.
type forgotten struct {
	stored map[string]string
	// decoded spares a user who came back the decoding of the request for each event.
	decoded map[string]*forgetting
	swept   time.Time
}

func digest(user string) string {
	sum := sha256.Sum256([]byte(user))
	return string(sum[:16])
}

func (f *forgotten) add(request forgetting, now time.Time) store.Write {
	name := digest(request.User)
	request.User, request.Taken = "", now
	encoded := request.encode()
	f.stored[name] = string(encoded)
	delete(f.decoded, name)
	return store.Write{Name: name, Value: encoded}
}

func (f *forgotten) covers(it *item) bool {
	if len(f.stored) == 0 {
		return false
	}
	name := digest(it.subject())
	stored, ok := f.stored[name]
	if !ok {
		return false
	}
	if f.decoded[name] == nil {
		f.decoded[name] = decodeForgetting(stored)
	}
	return f.decoded[name].covers(it)
}

// sweep drops, about once an hour, the requests that have served their time.
func (f *forgotten) sweep(now time.Time) (dropped []store.Write) {
	if now.Sub(f.swept) < time.Hour {
		return nil
	}
	f.swept, f.decoded = now, map[string]*forgetting{}
	for name, stored := range f.stored {
		if now.Sub(decodeForgetting(stored).Taken) > forgetFor {
			delete(f.stored, name)
			dropped = append(dropped, store.Write{Name: name})
		}
	}
	return dropped
}

func decodeForgetting(stored string) *forgetting {
	request := &forgetting{}
	_ = json.Unmarshal([]byte(stored), request) // a damaged one covers nothing, and is swept
	return request
}
