package stream_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/stream"
)

// segment is a track call with an anonymous id, and a user unless that is empty.
func segment(user, device, kind string, second int) string {
	known := "null"
	if user != "" {
		known = fmt.Sprintf("%q", user)
	}
	return fmt.Sprintf(`{"type":"track","userId":%s,"anonymousId":%q,"event":%q,"timestamp":%d}`, known, device, kind, 1577836800+second)
}

func (r *rig) loggedEvents() map[string]int {
	events := map[string]int{}
	for _, s := range must(r.store.ReadLog(r.Context(), homes, r.options.Limits)).Sequences {
		events[s.User] = len(s.Entries)
	}
	return events
}

func TestLoggingInJoinsHistories(t *testing.T) {
	r := newRig(t)
	p := r.start()
	identify := `{"type":"identify","userId":"ann","anonymousId":"phone","timestamp":1577836802}`
	r.send(0, segment("", "phone", "cart", 1), identify, segment("ann", "phone", "purchase", 3),
		segment("", "phone", "view", 4), segment("bob", "phone", "borrow", 5), segment("", "tablet", "view", 6))
	r.settle()
	for range 2 {
		r.wantHistory("ann", "cart identify purchase view")
		r.wantHistory("phone", "cart identify purchase view")
		r.wantHistory("bob", "borrow")
		r.wantHistory("tablet", "view")
		r.wantPredictions(6)
		if logged := fmt.Sprint(r.loggedEvents()); logged != "map[ann:4 bob:1 tablet:1]" {
			t.Errorf("the training log holds %s", logged)
		}
		p = r.rebuild(p)
	}
	if want := (prediction{ID: "events/0/2", User: "ann", Type: "purchase", History: 3}); !slices.Contains(r.predictions(), want) {
		t.Errorf("the predictions are %+v", r.predictions())
	}
}

func TestALinkCarriesTheLifetimeCount(t *testing.T) {
	r := newRig(t)
	r.options.Limits.Events = 2
	r.start()
	r.send(0, segment("", "phone", "a", 1), segment("", "phone", "b", 2), segment("", "phone", "c", 3), segment("ann", "phone", "d", 4))
	r.settle()
	if u := must(stream.FindUser(t.Context(), r.store, "ann")); u.Count() != 4 || u.Before != (1577836800+2)*1e9 {
		t.Errorf("the user is %+v", u)
	}
}

func TestAForgottenUserStaysGone(t *testing.T) {
	r := newRig(t)
	p := r.start()
	r.send(homeOf("ann"), segment("", "phone", "cart", 1), segment("ann", "phone", "login", 2), segment("bob", "phone", "borrow", 3))
	for partition := range homes {
		r.send(partition, record("ann", "old", 4))
	}
	r.settle()
	if ids := must(r.operator().Forget(t.Context(), "phone")); !slices.Equal(ids, []string{"ann", "phone"}) {
		t.Errorf("forgot %v", ids)
	}
	for range 2 {
		r.wantHistory("bob", "borrow")
		keys := strings.Join(r.redis.Keys(), " ")
		if logged := fmt.Sprint(r.loggedEvents()); strings.Contains(keys, "ann") || strings.Contains(keys, "phone") || logged != "map[bob:1]" {
			t.Errorf("the keys are %s, and the training log holds %s", keys, logged)
		}
		p = r.rebuild(p)
	}

	r.send(homeOf("ann"), record("ann", "back", 0))
	r.settle()
	r.wantHistory("ann", "back")
	r.rebuild(p)
	r.wantHistory("ann", "back")
}

func TestForgettingCoversEventsNotYetRead(t *testing.T) {
	r := newRig(t)
	r.spread("unread", 0)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go r.operator().Forget(ctx, "u") //nolint:errcheck // it is abandoned once its request is in Kafka
	r.eventually("the request", func() bool { return len(r.read("internal")) == 1 })
	r.send(homeOf("u"), record("u", "after", 9))
	r.start()
	if counts := r.settle().Counts; counts.Skipped["forgotten"] != homes {
		t.Errorf("the counts are %+v", counts)
	}
	r.wantHistory("u", "after")
	r.wantPredictions(1)
}

func TestForgettingCoversALoginNotYetRead(t *testing.T) {
	r := newRig(t)
	r.send(0, segment("", "phone", "cart", 1), segment("ann", "phone", "login", 2))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	go r.operator().Forget(ctx, "ann") //nolint:errcheck // it is abandoned once its request is in Kafka
	r.eventually("the request", func() bool { return len(r.read("internal")) == 1 })
	p := r.start()
	for range 2 {
		r.eventually("the login to be dropped, and its device erased", func() bool {
			skipped, keys := r.settle().Counts.Skipped["forgotten"], strings.Join(r.redis.Keys(), " ")
			return skipped > 0 && !strings.Contains(keys, "ann") && !strings.Contains(keys, "phone")
		})
		p = r.rebuild(p)
	}
}

func TestBackfillLoadsThePastOnce(t *testing.T) {
	r := newRig(t)
	p := r.start()
	r.send(0, record("u", "live", 100))
	load := func(rows int) *stream.Backfill {
		b := must(r.operator().Backfill(t.Context(), "export", false))
		for i, name := range []string{"a", "b", "c", "overlap"}[:rows] {
			r.check(b.Add(t.Context(), ingest.Event{Event: event.Event{User: "u", Type: name, Time: event.Time(1577836800+97+i) * 1e9}}))
		}
		r.check(b.Finish(t.Context()))
		return b
	}
	load(2) // as if it was interrupted
	if b := load(4); b.Loaded != 1 || b.Repeated != 2 || b.Overlapping != 1 {
		t.Errorf("the second run gave %+v", b)
	}
	r.settle()
	for range 2 {
		r.wantHistory("u", "a b c live")
		r.wantPredictions(1)
		if logged := r.loggedEvents()["u"]; logged != 4 {
			t.Errorf("the training log holds %d events", logged)
		}
		p = r.rebuild(p)
	}
}
