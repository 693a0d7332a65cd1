package stream_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/internal/alert"
)

func (r *rig) alertsOf(kind alert.Kind) (found []alert.Record) {
	for _, record := range r.read("alerts") {
		if a, _ := alert.ParseRecord(record.Value); a.Kind == kind {
			found = append(found, a)
		}
	}
	return found
}

func TestAStallAlertsOnceThroughARestartAndShowsInStatus(t *testing.T) {
	const devices = 40
	r := overdueRig(t)
	r.options.Alerts.MaxHold = time.Hour
	p := r.start()
	beat := func(first, second int) {
		for device := first; device < devices; device++ {
			user := fmt.Sprint("d", device)
			r.send(homeOf(user), record(user, "payment", second))
		}
		r.sweep(0)
	}
	for _, second := range []int{0, 1, 2} {
		beat(0, second)
	}
	r.advance(10)
	r.advance(1000)
	r.eventually("a stall in the status", func() bool { return r.status().Stall != nil })
	p.stop()
	r.start()
	r.sweep(second(1000))
	status, stalls := r.status(), r.alertsOf(alert.Feed)
	if len(stalls) != 1 || status.Stall.Incident != stalls[0].ID || status.Stall.Users < devices || !mentions(status.Warnings, "the feed has stalled") || status.Counts.OverdueAlerts > 0 {
		t.Fatalf("the alerts are %+v, and the status %+v", stalls, status)
	}

	now := 1010
	r.eventually("an alert for the device that stays silent", func() bool {
		beat(1, now)
		now += 40
		r.tick(now)
		return r.status().Counts.OverdueAlerts > 0
	})
	silent, ends := r.alertsOf(alert.Overdue), r.alertsOf(alert.Resolved)
	if len(silent) != 1 || silent[0].User != "d0" || silent[0].Incident != stalls[0].ID || len(ends) != 1 || ends[0].Resolved.ID != stalls[0].ID || r.status().Stall != nil {
		t.Errorf("the alerts are %+v, and the notices %+v", silent, ends)
	}
}

func TestAnOverdueAlertIsResolvedByAReturnOrByForgetting(t *testing.T) {
	r := overdueRig(t)
	r.start()
	r.send(0, record("back", "payment", 0), record("gone", "payment", 0))
	r.advance(0)
	r.advance(1000)
	r.send(0, record("back", "view", 1001), record("back", "view", 1002))
	must(r.operator().Forget(t.Context(), "gone"))
	r.settle()
	ends := map[string]alert.Record{}
	for _, a := range r.alertsOf(alert.Resolved) {
		ends[a.Resolved.ID] = a
	}
	if back, gone := ends["events/0/0/overdue"], ends["events/0/1/overdue"]; r.status().Counts.ResolvedAlerts != 2 || back.User != "back" || back.Resolved.Seconds != 1001 || gone.ID == "" || gone.User != "" {
		t.Errorf("the notices are %+v", ends)
	}
}
