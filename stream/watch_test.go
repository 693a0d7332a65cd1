package stream_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/sim"
)

// watchRig alerts when a payment is likely within five seconds. It is after a checkout, and is not after a coupon that follows a pause.
func watchRig(t *testing.T) *rig {
	r := paymentRig(t)
	r.options.Query.Watch = []model.Watch{{Type: "view", Seconds: 60}, {Type: "payment", Seconds: 5, Threshold: 0.3}}
	return r
}

// paymentRig has a model of a shop as quiet as that of these tests, where most checkouts bring a payment within seconds.
func paymentRig(t *testing.T) *rig {
	quiet := sim.NewHawkes([]string{"checkout", "coupon", "payment", "search", "view"}, []float64{1e-3, 1e-3, 1e-6, 1e-4, 1e-4})
	quiet.Connect(sim.Edge{Cause: "checkout", Effect: "payment"}, sim.Exponential(1, 1.5))
	r, _ := alertRig(t, quiet, sim.Options{Users: 150, Duration: time.Hour, Start: shop.Start, Tick: shop.Tick, Seed: 1}, model.Watch{Type: "payment", Seconds: 5})
	return r
}

func watchID(offset int) string {
	return fmt.Sprintf("u events/%d/%d/watch/payment:5:0.3", away, offset)
}

// away is a partition from which the events of u are forwarded.
var away = (homeOf("u") + 1) % homes

func TestACrossingAlertsOnceInEachCooldown(t *testing.T) {
	r := watchRig(t)
	p := r.start()
	r.send(away, record("u", "coupon", 0), record("u", "checkout", 100), record("u", "checkout", 101))
	r.settle()
	r.wantAlerts(watchID(1))
	if a := r.alerts()[0]; a.Kind != "watch" || a.Type != "checkout" || a.Model != 1 || !a.Time.Equal(second(100).UTC()) ||
		a.Watch.Type != "payment" || a.Watch.Seconds != 5 || a.Watch.Threshold != 0.3 || a.Watch.P < 0.3 {
		t.Errorf("the alert is %+v", a)
	}
	for i, disturb := range []func(){
		func() { p.stop(); p = r.start() },
		func() { r.start().stop() },
		func() { p = r.rebuild(p) },
	} {
		disturb()
		r.send(away, record("u", "coupon", 1000*(i+1)), record("u", "checkout", 1000*(i+1)+100))
		r.settle()
		r.wantAlerts(watchID(1))
	}
	r.send(away, record("u", "checkout", 3699), record("u", "checkout", 3700)) // held back, and then still up
	r.settle()
	r.wantAlerts(watchID(1), watchID(10))

	must(r.operator().Forget(t.Context(), "u"))
	r.send(away, record("u", "checkout", 3701))
	if counts := r.settle().Counts; counts.WatchAlerts != 2 { // since the rebuild
		t.Errorf("the counts are %+v", counts)
	}
	r.wantAlerts(watchID(1), watchID(10), watchID(11))
}

func TestAChanceThatStaysUpAlertsAgainOnlyAfterItsWindow(t *testing.T) {
	r := watchRig(t)
	r.options.Alerts.Cooldown = 0
	r.start()
	r.send(away, record("u", "checkout", 0), record("u", "checkout", 1), record("u", "checkout", 2), record("u", "checkout", 100))
	r.settle()
	r.wantAlerts(watchID(0), watchID(3))
}

func TestNoCrossingOfABacklogAlerts(t *testing.T) {
	r := watchRig(t)
	r.options.Alerts.MaxLag = 4 * time.Second
	r.send(away, record("u", "checkout", 100))
	p := r.start()
	backfill := must(r.operator().Backfill(t.Context(), "export", false))
	r.check(backfill.Add(t.Context(), ingest.Event{Event: event.Event{User: "v", Type: "checkout", Time: second(0)}}))
	r.check(backfill.Finish(t.Context()))
	p.stop()
	r.send(away, record("u", "checkout", 200))
	sent := time.Now()
	r.eventually("the event to age", func() bool { return time.Since(sent) > r.options.Alerts.MaxLag })
	r.start()
	r.send(away, record("u", "checkout", 300))
	if counts := r.settle().Counts; counts.StaleAlerts != 2 {
		t.Errorf("the counts are %+v", counts)
	}
	r.wantAlerts(watchID(2))
}

func TestAWatchThatTheModelCannotAnswerIsReported(t *testing.T) {
	r := watchRig(t)
	r.options.Query.Watch[0].Type = "vew"
	r.start()
	if warnings := r.settle().Warnings; !mentions(warnings, `"vew"`) {
		t.Errorf("the warnings are %q", warnings)
	}
}
