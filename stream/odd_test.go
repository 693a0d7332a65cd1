package stream_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/nextwhen/nextwhen/internal/alert"
)

func TestOddAlertsKeepTheirThresholdsThroughARestart(t *testing.T) {
	r := overdueRig(t)
	r.options.Query.Overdue, r.options.Query.Odd = 0, 1000
	p := r.start()
	var healthy []string
	for n := range 60 {
		healthy = append(healthy, record("u", "view", 100*n))
	}
	r.send(homeOf("u"), healthy...)
	r.settle()
	p.stop()
	r.start()
	r.send(homeOf("u"), append(slices.Repeat([]string{record("u", "view", 6000)}, 5), record("u", "panic", 6001))...)
	status, odd := r.settle(), r.alertsOf(alert.Odd)
	if len(odd) != 2 || odd[0].Odd.Reason != alert.Flood || odd[1].Odd.Reason != alert.NewType || odd[1].Incident != "new_type/panic" || status.Counts.OddAlerts != 2 {
		t.Errorf("the alerts are %+v", odd)
	}
}

func TestAFastReplayCanAlertForEveryLateGap(t *testing.T) {
	const users, gaps = 20, 10
	r := overdueRig(t)
	r.options.Alerts.Replay = true
	r.start()
	for n := range gaps + 1 {
		var round []string
		for user := range users {
			round = append(round, record(fmt.Sprint("u", user), "payment", 1000*n), record(fmt.Sprint("u", user), "payment", 1000*n+1))
		}
		r.send(0, round...)
	}
	r.settle()
	wrong := slices.DeleteFunc(r.alerts(), func(a raised) bool { return a.Time.Unix()%1000 == 801 && a.Overdue.Silence >= a.Overdue.Wait })
	if counts := r.status().Counts; len(wrong) > 0 || counts.OverdueAlerts != users*gaps || counts.ResolvedAlerts != users*gaps {
		t.Errorf("the counts are %+v, and these alerts are wrong: %+v", counts, wrong)
	}
}
