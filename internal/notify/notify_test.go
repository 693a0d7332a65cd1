package notify_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nextwhen/nextwhen/internal/alert"
	"github.com/nextwhen/nextwhen/internal/notify"
	"github.com/nextwhen/nextwhen/internal/testbed"
	"github.com/nextwhen/nextwhen/store"
	"github.com/nextwhen/nextwhen/stream"
)

// hook is a webhook that answers 503 while it is down, and refuses the user "bad".
type hook struct {
	*httptest.Server
	down  atomic.Bool
	mu    sync.Mutex
	users []string
}

func newHook(t *testing.T) *hook {
	h := &hook{}
	h.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Alerts []alert.Record }
		switch err := json.NewDecoder(r.Body).Decode(&body); {
		case h.down.Load():
			http.Error(w, r.URL.String(), http.StatusServiceUnavailable)
		case err != nil || slices.ContainsFunc(body.Alerts, func(a alert.Record) bool { return a.User == "bad" }):
			w.WriteHeader(http.StatusBadRequest)
		default:
			h.mu.Lock()
			defer h.mu.Unlock()
			for _, a := range body.Alerts {
				h.users = append(h.users, a.User)
			}
		}
	}))
	t.Cleanup(h.Close)
	return h
}

func (h *hook) got() []string {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.users)
}

func TestADeadWebhookGetsEverythingInOrderOnceItIsBack(t *testing.T) {
	r, h := newRig(t), newHook(t)
	options := notify.Options{Webhook: endpoint(h.URL)}
	stop := r.start(options)
	r.write(overdue(0, "first", "i"))
	r.await("webhook", sent(1))
	h.down.Store(true)
	want := []string{"first"}
	for id := 1; id <= 250; id++ {
		want = append(want, fmt.Sprint("u", id))
		r.write(overdue(id, want[id], "i"))
	}
	r.await("webhook", func(s stream.ReceiverStatus) bool { return s.Waiting == 250 && strings.Contains(s.Failure, "503") })
	stop()
	r.start(options)
	r.start(options) // a rival, which must send nothing twice
	h.down.Store(false)
	if r.await("webhook", sent(251)); !slices.Equal(h.got(), want) {
		t.Errorf("it got %q", h.got())
	}
}

func TestAReceiverThatHangsHoldsUpNoOther(t *testing.T) {
	r, h := newRig(t), newHook(t)
	var asked atomic.Bool
	hanging := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		asked.Store(true)
		<-r.Context().Done()
	}))
	t.Cleanup(hanging.Close)
	r.start(notify.Options{Webhook: endpoint(h.URL), Alertmanagers: []*notify.Endpoint{endpoint(hanging.URL)}})
	r.write(overdue(1, "a", "i"))
	testbed.Eventually(t, "a request that hangs", asked.Load)
	r.write(overdue(2, "b", "i"))
	r.await("webhook", sent(2))
	r.await("alertmanager", func(s stream.ReceiverStatus) bool { return s.Sent == 0 && s.Waiting == 2 })
}

func TestARecordThatIsRefusedAloneBlocksNoOthers(t *testing.T) {
	r, h := newRig(t), newHook(t)
	r.write(overdue(1, "a", "i"), overdue(2, "bad", "i"), "not an alert", overdue(3, "b", "i"))
	r.start(notify.Options{Webhook: endpoint(h.URL)})
	if status := r.await("webhook", sent(2)); status.Receivers[0].Refused != 1 || !slices.Equal(h.got(), []string{"a", "b"}) {
		t.Errorf("it got %q, and the status is %+v", h.got(), status.Receivers)
	}
}

func TestNoPartOfAURLIsLoggedOrStored(t *testing.T) {
	r, h, closed := newRig(t), newHook(t), testbed.FreeAddress(t)
	h.down.Store(true)
	untrusted := httptest.NewTLSServer(nil)
	t.Cleanup(untrusted.Close)
	secretAt := func(url string) *notify.Endpoint {
		return endpoint(strings.Replace(url, "//", "//ann:secret@", 1) + "/secret?key=secret")
	}
	r.start(notify.Options{Webhook: secretAt(h.URL), Alertmanagers: []*notify.Endpoint{secretAt("http://" + closed), secretAt(untrusted.URL)}})
	r.write(overdue(1, "the user", "i"))
	var status stream.Status
	for name, cause := range map[string]string{"webhook": "503", "alertmanager": "refused", "alertmanager-2": "certificate"} {
		status = r.await(name, func(s stream.ReceiverStatus) bool { return strings.Contains(s.Failure, cause) })
	}
	_, refusal := notify.NewEndpoint("ftp://ann:secret@127.0.0.1", "", nil)
	shown := fmt.Sprint(status, string(must(os.ReadFile(r.log.Name()))), r.redis.Dump(), refusal)
	if refusal == nil || !strings.Contains(shown, "alerts cannot be sent to the webhook") || strings.Contains(shown, "secret") || strings.Contains(shown, "127.0.0.1") || strings.Contains(shown, "the user") {
		t.Error(shown)
	}
}

func TestAReceiverOfVersion1GoesOnFromItsPlace(t *testing.T) {
	const key = "nextwhen:{alerts}:receivers"
	r, h := newRig(t), newHook(t)
	r.redis.HSet(key, "webhook", `{"version":1,"cursors":{"alerts/0":{"epoch":0,"start":0,"next":1,"last":0,"sum":0}},`+
		`"since":"2020-01-01T00:00:00Z","sent":7,"refused":0,"waiting":0,"updated":"2020-01-01T00:00:00Z"}`)
	r.write(overdue(1, "a", "i"), overdue(2, "b", "i"))
	r.start(notify.Options{Webhook: endpoint(h.URL)})
	if r.await("webhook", sent(8)); !slices.Equal(h.got(), []string{"b"}) {
		t.Errorf("it got %q", h.got())
	}
	r.redis.HSet(key, "later", `{"version":2}`)
	if _, err := r.store.Receivers(t.Context()); !errors.Is(err, store.ErrTooNew) {
		t.Errorf("a later version gave %v", err)
	}
}
