package stream_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/alert"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
	"github.com/nextwhen/nextwhen/model/sim"
	"github.com/nextwhen/nextwhen/store"
	"github.com/nextwhen/nextwhen/stream"
)

type raised struct {
	ID, Kind, Prediction, User, Type string
	Time                             time.Time
	Model                            int
	Watch                            struct {
		Type                  string
		Seconds, P, Threshold float64
	}
	Overdue  struct{ Quantile, Wait, Silence float64 }
	Deadline struct {
		Type       string
		Miss, Left float64
	}
}

// alertRig has a topic for alerts, and a model of the shop.
func alertRig(t *testing.T, process sim.Process, simulation sim.Options, watches ...model.Watch) (*rig, *families.Snapshot) {
	r := newRig(t)
	r.layout.Alerts, r.options.Alerts = "alerts", alert.Options{Cooldown: time.Hour, Grace: 200 * time.Millisecond, MaxLag: time.Minute}
	r.connect()
	snapshot := must(families.Fit(t.Context(), sim.Job(process, simulation), families.Options{Family: "markov", Watches: watches}))
	r.publish(1, must(snapshot.Encode()))
	return r, snapshot
}

func overdueRig(t *testing.T) *rig {
	r, _ := alertRig(t, sim.Shop(), shop)
	r.options.Query.Overdue = 0.9
	return r
}

// alerts leaves out resolved notices.
func (r *rig) alerts() []raised {
	return slices.DeleteFunc(decodeAll[raised](r.read("alerts")), func(a raised) bool { return a.Kind == "resolved" })
}

func (r *rig) wantAlerts(want ...string) {
	r.Helper()
	var got []string
	for _, a := range r.alerts() {
		got = append(got, a.User+" "+a.ID)
	}
	if slices.Sort(got); !slices.Equal(got, want) {
		r.Errorf("the alerts are %q, want %q", got, want)
	}
}

// sweep waits until every home has dealt with the deadlines up to a time, by a reading that is yet to be taken.
func (r *rig) sweep(until event.Time) {
	r.Helper()
	r.settle()
	asked := time.Now()
	r.eventually("a sweep", func() bool {
		return !slices.ContainsFunc(must(r.store.Partitions(r.Context())), func(p store.PartitionState) bool {
			return p.Swept == nil || p.Swept.Stream < until || p.Swept.Wall.Before(asked)
		})
	})
}

func second(n int) event.Time { return event.Time(1577836800+n) * 1e9 }

// tick moves the stream's time, by events of a user who is never silent for long.
func (r *rig) tick(to int) {
	r.send(homeOf("clock"), slices.Repeat([]string{record("clock", "search", to)}, 3)...)
}

func (r *rig) advance(to int) {
	r.Helper()
	r.tick(to)
	r.sweep(second(to))
}

func TestASilenceAlertsOnceThroughRestartsRebalancesAndRebuilds(t *testing.T) {
	r := overdueRig(t)
	p := r.start()
	r.send(0, record("quiet", "payment", 0), record("back", "payment", 0), record("gone", "payment", 0), segment("", "phone", "payment", 0))
	r.advance(0)
	p.stop()
	p = r.start()
	must(r.operator().Forget(t.Context(), "gone"))
	if deadlines, _ := r.redis.ZMembers(fmt.Sprintf("nextwhen:{%d}:deadlines", homeOf("gone"))); slices.Contains(deadlines, "gone") {
		t.Error("a forgotten user has a deadline")
	}
	r.send(0, record("back", "payment", 1000), segment("ann", "phone", "payment", 1000))
	other := r.start()
	r.advance(1000)
	r.wantAlerts("quiet events/0/0/overdue")
	if a := r.alerts()[0]; a.Kind != "overdue" || a.Prediction != "events/0/0" || a.Type != "payment" || a.Model != 1 || !a.Time.Equal(second(0).UTC()) ||
		a.Overdue.Quantile != 0.9 || a.Overdue.Wait < 10 || a.Overdue.Silence < 1000 || r.status().Counts.OverdueAlerts != 1 {
		t.Errorf("the alert is %+v", a)
	}

	r.send(0, record("quiet", "view", -5)) // a late event leaves the silence as it is
	r.settle()
	other.stop()
	r.rebuild(p)
	r.sweep(second(1000))
	r.wantAlerts("quiet events/0/0/overdue")
	r.advance(2000) // the rebuilt deadlines
	if users := alertedUsers(r.alerts()); users != "ann back quiet" {
		t.Errorf("the alerts are for %s", users)
	}
}

func alertedUsers(alerts []raised) string {
	var users []string
	for _, a := range alerts {
		users = append(users, a.User)
	}
	slices.Sort(users)
	return strings.Join(users, " ")
}

func TestALiveFeedThatGoesQuietAlerts(t *testing.T) {
	r := overdueRig(t)
	r.options.Query.Overdue = 0.6 // two seconds or so
	r.start()
	r.eventually("an alert", func() bool {
		if states := must(r.store.Partitions(t.Context())); len(states) == 0 || states[homeOf("u")].Swept == nil {
			r.send(0, `{"user":"u","type":"search"}`)
		}
		return len(r.read("alerts")) > 0
	})
	if a := r.alerts()[0]; a.Overdue.Silence < a.Overdue.Wait || time.Since(a.Time).Seconds() < a.Overdue.Wait+0.2 {
		t.Errorf("the alert came early: %+v", a)
	}
}

func TestNoSilenceOfABacklogAlerts(t *testing.T) {
	r := overdueRig(t)
	r.send(0, record("before the start", "payment", 0))
	r.tick(1000)
	r.start()
	r.sweep(second(1000))
	backfill := must(r.operator().Backfill(t.Context(), "export", false))
	r.check(backfill.Add(t.Context(), ingest.Event{Event: event.Event{User: "backfilled", Type: "payment", Time: second(-1)}}))
	r.check(backfill.Finish(t.Context()))
	r.send(0, record("overdue on arrival", "payment", 5))
	r.send(homeOf("clock"), record("within a leap", "payment", 2000), record("clock", "search", 9000), record("clock", "search", 9000), record("clock", "search", 9000))
	r.sweep(second(9000))
	r.wantAlerts()
	if counts := r.status().Counts; counts.StaleAlerts != 3 {
		t.Errorf("the counts are %+v", counts)
	}
}

func TestAnEventThatLagsInAnotherPartitionHoldsAlertsBack(t *testing.T) {
	r := overdueRig(t)
	r.start()
	slow := (homeOf("clock") + 1) % homes
	r.send(slow, record("clock", "payment", 0), record("quiet", "payment", 0))
	r.advance(0)
	user := "u"
	for homeOf(user) != homeOf("clock") {
		user += "u"
	}
	r.send(slow, record(user, "payment", 1))
	r.sweep(0)
	jam := r.broker.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Topic: "internal", Err: kerr.NotEnoughReplicas, Count: -1})
	r.send(slow, record(user, "payment", 999))
	r.tick(1000)
	r.eventually("three beats of the user's home", func() func() bool {
		from := time.Now()
		return func() bool {
			return must(r.store.Partition(t.Context(), homeOf(user))).Updated.Sub(from) > 3*time.Second
		}
	}())
	r.wantAlerts()
	jam.Remove()
	r.sweep(second(1000))
	if users := alertedUsers(r.alerts()); users != "quiet" {
		t.Errorf("the alerts are for %s", users)
	}
}

// Each user is cut at some event, and moved in time so that its deadline there is at the same
// moment as all others'. Its next event is sent only if it comes before that moment.
func TestTheShareOfOverdueSilencesIsOneLessTheQuantile(t *testing.T) {
	const users, events, quantile = 3000, 6, 0.9
	r, snapshot := alertRig(t, sim.Shop(), sim.Options{Users: 6000, Events: events, Start: 1.6e18, Tick: time.Millisecond, Seed: 1})
	r.options.Query.Overdue = quantile
	r.start()
	log, moment := sim.Log(sim.Shop(), sim.Options{Users: users, Events: events, Start: 1.6e18, Tick: time.Millisecond, Seed: 2}), second(0)
	oracle := snapshot.NewOracle(log.Types, r.options.Query)
	r.advance(-1e5)

	sender, cuts, want := stream.NewSender(r.client, "events"), map[string]event.Time{}, map[string]bool{}
	for i, s := range log.Sequences {
		seen := event.History{Entries: s.Entries[:1+i%(events-1)]}
		shift := moment - seen.Last().Time - event.Time(1e9*oracle.Predict(&seen, 0).Overdue)
		for _, e := range s.Entries[:len(seen.Entries)+1] {
			if e.Time+shift >= moment {
				want[s.User] = true
				break
			}
			r.check(sender.Send(t.Context(), ingest.Event{Event: event.Event{User: s.User, Type: log.Types.Name(e.Type), Time: e.Time + shift}}))
		}
		cuts[s.User] = seen.Last().Time + shift
	}
	r.check(sender.Flush(t.Context()))
	r.advance(1)
	got := map[string]bool{}
	for _, a := range r.alerts() {
		if event.FromTime(a.Time) == cuts[a.User] {
			got[a.User] = true
		}
	}
	share, spread := float64(len(got))/users, math.Sqrt(quantile*(1-quantile)/users)
	t.Logf("%.4f of silences were overdue; the standard error is %.4f", share, spread)
	if !maps.Equal(got, want) || math.Abs(share-(1-quantile)) > 3*spread {
		t.Errorf("%d of %d silences alerted, and %d were overdue", len(got), users, len(want))
	}
}
