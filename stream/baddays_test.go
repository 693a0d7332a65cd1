package stream_test

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/storetest"
	"github.com/nextwhen/nextwhen/store"
	"github.com/nextwhen/nextwhen/stream"
)

// expire deletes all that a topic holds now.
func (r *rig) expire(topic string) {
	for log, span := range must(r.client.Spans(r.Context(), must(r.client.Logs(r.Context(), topic))...)) {
		r.check(r.broker.DeleteRecords(topic, int32(log.Partition), span.End))
	}
}

func (r *rig) backfill(name string, force bool, user string, seconds ...int) *stream.Backfill {
	b := must(r.operator().Backfill(r.Context(), name, force))
	for _, second := range seconds {
		r.check(b.Add(r.Context(), ingest.Event{Event: event.Event{User: user, Type: "past", Time: event.Time(1577836800+second) * 1e9}}))
	}
	r.check(b.Finish(r.Context()))
	return b
}

// feed sends one event a second, of ten users in turn.
func (r *rig) feed(from, until int) {
	var records []string
	for second := from; second < until; second++ {
		records = append(records, record(fmt.Sprint("u", second%10), "live", second))
	}
	r.send(0, records...)
}

func TestBackfillFillsWhatTheStreamNeverHad(t *testing.T) {
	r := newRig(t)
	p := r.start()
	r.send(0, record("phone", "late", -20*86400))
	r.feed(0, 100)
	r.settle()
	p.stop()
	r.feed(100, 200)
	r.expire("events")
	r.feed(200, 300)
	r.start()
	seconds := []int{-30 * 86400, -10 * 86400, -1, 50, 100, 150, 199, 250, 400}
	if b := r.backfill("export", false, "v", seconds...); b.Loaded != 6 || b.Overlapping != 3 {
		t.Errorf("the backfill gave %+v", b)
	}
	if b := r.backfill("export", true, "v", seconds...); b.Loaded != 3 || b.Repeated != 6 || len(r.find("v").Entries) != 9 {
		t.Errorf("forcing it gave %+v", b)
	}
}

func TestForgettingOutlastsTheInternalTopicAndALaterBackfill(t *testing.T) {
	r := newRig(t)
	p := r.start()
	r.send(homeOf("ann"), record("ann", "old", 0))
	r.settle()
	must(r.operator().Forget(t.Context(), "ann"))
	r.eventually("a copy of the tombstone", func() bool { return len(r.read("internal")) == 2 })
	r.settle()
	p.stop()
	r.expire("internal")
	p = r.start()
	r.eventually("another copy", func() bool { return len(r.read("internal")) == 1 })
	r.rebuild(p)
	r.backfill("export", true, "ann", -5)
	if copied := string(r.read("internal")[0].Value); r.history("ann") != "" || strings.Contains(copied, "ann") {
		t.Errorf("the history is %q, and the tombstone %q", r.history("ann"), copied)
	}
}

func TestForgettingReachesEveryAlias(t *testing.T) {
	r := newRig(t)
	r.start()
	var logins []string
	for i := range 300 {
		logins = append(logins, segment("ann", fmt.Sprint("cookie", i), "login", i))
	}
	r.send(0, append(logins, segment("account", "ann", "upgrade", 400), segment("bob", "phone", "login", 0))...)
	r.eventually("the chain", func() bool { return r.find("cookie0").Dropped == 301-64 })
	r.settle()
	ids := must(r.operator().Forget(t.Context(), "account"))
	if keys := strings.Join(r.redis.Keys(), " "); len(ids) != 302 || strings.Contains(keys, "cookie") || strings.Contains(keys, "ann") || r.history("phone") != "login" {
		t.Errorf("forgot %d ids, and the keys are %s", len(ids), keys)
	}
}

func TestTheInternalTopicKeepsAsMuchAsEveryInput(t *testing.T) {
	r := newRig(t)
	for topic, retention := range map[string]string{"short": "1000000", "long": "2000000000"} {
		r.check(r.broker.CreateTopic(topic, 1, map[string]string{"retention.ms": retention}))
	}
	r.layout.Events = []string{"short", "long"}
	r.connect()
	r.start()
	r.eventually("a warning", func() bool { return mentions(r.status().Warnings, "and the input 2000000000") })
	r.layout.Internal = "new"
	if r.connect(); r.client.Settings(t.Context(), "new")["retention.ms"] != "2000000000" || r.layout.Retention(t.Context(), r.client).Warning != "" {
		t.Errorf("a new internal topic has %v", r.client.Settings(t.Context(), "new"))
	}
}

func TestAStrangerIsRefused(t *testing.T) {
	otherRedis := func(r *rig, namespace string) {
		r.store = storetest.Open(r.T, store.Options{URL: "redis://" + miniredis.RunT(r).Addr(), Namespace: namespace})
	}
	for name, test := range map[string]struct {
		change  func(*rig)
		running bool
		refusal string
	}{
		"another Kafka": {func(r *rig) {
			r.broker = must(kfake.NewCluster(kfake.ClusterID("other")))
			r.Cleanup(r.broker.Close)
		}, false, "the Redis namespace"},
		"another group":         {func(r *rig) { r.layout.Group = "other" }, false, "the Redis namespace"},
		"another namespace":     {func(r *rig) { otherRedis(r, "other") }, false, "another Redis namespace"},
		"another Redis":         {func(r *rig) { otherRedis(r, "nextwhen") }, true, "its members work on another Redis"},
		"other input":           {func(r *rig) { r.layout.Events = []string{"other"} }, true, "this reads [other]"},
		"an old internal topic": {func(r *rig) { otherRedis(r, "other"); r.layout.Group = "other" }, false, "the topic internal"},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			p := r.start()
			r.spread("a", 0)
			if r.settle(); !test.running {
				p.stop()
			}
			other := *r
			test.change(&other)
			other.connect()
			other.options.SessionTimeout = 0
			_, err := stream.NewProcessor(t.Context(), other.client, other.store, other.layout, other.options, slog.New(slog.DiscardHandler))
			if !errors.Is(err, stream.ErrStranger) || !strings.Contains(err.Error(), test.refusal) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestAnAdoptedNamespaceKeepsItsHistoriesAndItsForwards(t *testing.T) {
	r := newRig(t)
	p := r.start()
	r.spread("a", 0)
	r.settle()
	p.stop()
	r.layout.Group, r.options.Adopt = "renamed", true
	r.start().stop()
	r.options.Adopt = false
	r.redis.Del(fmt.Sprintf("nextwhen:{%d}:user:u", homeOf("u")))
	r.rebuildProfiles()
	r.start()
	r.spread("b", 10)
	r.settle()
	r.wantHistory("u", "a0 a1 a2 b0 b1 b2")
}

func (r *rig) rebuildProfiles() stream.Rebuilt {
	return must(stream.Rebuild(r.Context(), r.client, r.store, r.layout, r.options, slog.New(slog.DiscardHandler), func(float64) {}))
}

func TestARebuildRestoresWhatIsMissingAndKeepsWhatKafkaLacks(t *testing.T) {
	r := newRig(t)
	p := r.start()
	r.send(homeOf("old"), record("old", "expired", 0))
	r.settle()
	r.expire("events")
	r.send(0, record("old", "recent", 1), record("evicted", "a", 1), segment("", "phone", "cart", 1), segment("ann", "phone", "login", 2), record("gone", "a", 1), record("damaged", "a", 1))
	r.settle()
	must(r.operator().Forget(t.Context(), "gone"))
	if _, err := stream.Rebuild(t.Context(), r.client, r.store, r.layout, r.options, slog.Default(), nil); err == nil || !strings.Contains(err.Error(), "stop it first") {
		t.Errorf("beside a processor, it gave %v", err)
	}
	p.stop()
	key := func(id string) string { return fmt.Sprintf("nextwhen:{%d}:user:%s", homeOf(id), id) }
	r.redis.Del(key("evicted"))
	r.redis.Del(key("phone"))
	r.check(r.redis.Set(key("damaged"), "\x07 one flipped bit"))
	if done := r.rebuildProfiles(); done != (stream.Rebuilt{Restored: 2, Renewed: 1, Kept: 1}) {
		t.Errorf("the rebuild gave %+v", done)
	}
	r.start()
	r.settle()
	for id, want := range map[string]string{"old": "expired recent", "evicted": "a", "phone": "cart login", "gone": "", "damaged": "a"} {
		r.wantHistory(id, want)
	}
	r.wantPredictions(7)
}

func TestARebuildReadsAnyNumberOfHeavyRecords(t *testing.T) {
	const records, each = 6, 5000 // more events than a process has room for at once
	r := newRig(t)
	p := r.start()
	for i := range records {
		list := make([]string, each)
		for j := range list {
			list[j] = record("u", "a", i*each+j)
		}
		r.send(homeOf("u"), "["+strings.Join(list, ",")+"]")
	}
	r.settle()
	p.stop()
	r.redis.Del(fmt.Sprintf("nextwhen:{%d}:user:u", homeOf("u")))
	done := r.rebuildProfiles()
	if u := r.find("u"); done.Restored != 1 || u.Count() != records*each {
		t.Errorf("the rebuild gave %+v, and %d events", done, u.Count())
	}
}

func TestEvictedTablesRelabelAndDoubleNothing(t *testing.T) {
	r := newRig(t)
	p := r.start()
	everyone := func(kind string, second int) {
		for i := range 12 {
			r.send(0, record(fmt.Sprint("u", i), kind, second))
		}
		r.settle()
	}
	evict := func(names ...string) {
		for home := range homes {
			for _, name := range names {
				r.redis.Del(fmt.Sprintf("nextwhen:{%d}:%s", home, name))
			}
		}
	}
	everyone("view", 0)
	everyone("cart", 1)
	evict("types", "marks")
	everyone("refund", 2)
	r.wantHistory("u11", "view cart refund")
	p.stop()
	evict("meta")
	p = r.start()
	r.settle()
	r.wantHistory("u11", "view cart refund")
	p.stop()
	evict("types")
	p = r.start()
	everyone("churn", 3)
	if r.wantHistory("u11", "(lost) (lost) (lost) churn"); !mentions(r.status().Warnings, "nextwhen rebuild") {
		t.Errorf("the warnings are %v", r.status().Warnings)
	}
	p.stop()
	r.rebuildProfiles()
	r.wantHistory("u11", "view cart refund churn")
}

func TestATopicMadeAgainWithFewerPartitionsLeavesTheProcessorReady(t *testing.T) {
	r := newRig(t)
	p := r.start()
	r.spread("a", 0)
	r.settle()
	r.check(r.broker.DeleteTopic("events"))
	r.eventually("the loss to be noticed", func() bool { return len(p.Problems()) > 0 })
	r.check(r.broker.CreateTopic("events", 1, nil))
	r.send(0, record("u", "b", 10))
	r.eventually("readiness", func() bool { return len(p.Problems()) == 0 && r.history("u") == "a0 a1 a2 b" })
	r.addPartitions("events", homes)
	r.send(2, record("u", "c", 11))
	r.eventually("the partition to be read again", func() bool { return r.history("u") == "a0 a1 a2 b c" })
}

func TestACustomerOutlivesAVisitorInRedis(t *testing.T) {
	const day = 24 * time.Hour
	r := newRig(t)
	r.options.Retention = store.Retention{Users: 1000 * day, Visitors: 400 * day}
	r.start()
	r.send(0, record("visitor", "view", 0), record("customer", "view", 0), record("customer", "view", 366*86400))
	r.settle()
	r.redis.FastForward(500 * day)
	r.wantHistory("visitor", "")
	r.wantHistory("customer", "view view")
}
