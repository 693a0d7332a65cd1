package stream_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/nextwhen/nextwhen/model"
)

// Payment is due within 100 s of a user's first event. In the shop it follows a checkout within seconds, or hardly at all.
func TestADeadlineAlertsOnceUnlessItIsMetOrTheCaseEnds(t *testing.T) {
	r := paymentRig(t)
	r.options.Query.Deadlines, r.options.Query.End = []model.Deadline{{Type: "payment", Seconds: 100, Threshold: 0.999}}, []string{"search"}
	p := r.start()
	r.advance(0)
	r.send(0, record("late", "checkout", 0), record("paid", "checkout", 0), record("ended", "checkout", 0), record("ended", "search", 1), record("paid", "payment", 1))
	r.advance(2)
	r.wantAlerts()
	p.stop()
	r.start()
	r.advance(101)
	r.wantAlerts("late events/0/3/deadline/payment:100:0.999")
	r.send(0, record("late", "view", 102), record("paid", "view", 102), record("ended", "view", 102))
	r.advance(300)
	r.wantAlerts("late events/0/3/deadline/payment:100:0.999")
	if a := r.alerts()[0]; a.Kind != "deadline" || a.Deadline.Type != "payment" || a.Deadline.Miss < 0.999 || r.status().Counts.DeadlineAlerts != 1 {
		t.Errorf("the alert is %+v", a)
	}
}

func TestADeadlineAtRiskAlertsBeforeItPasses(t *testing.T) {
	r := paymentRig(t)
	r.options.Query.Deadlines, r.options.Query.Overdue = []model.Deadline{{Type: "payment", Seconds: 60, Threshold: 0.6}}, 0.9
	r.start()
	r.send(0, record("late", "checkout", 0))
	r.advance(0)
	for _, second := range []int{50, 1000, 2000} {
		r.advance(second)
	}
	alerts := slices.DeleteFunc(r.alerts(), func(a raised) bool { return a.User != "late" })
	slices.SortFunc(alerts, func(a, b raised) int { return strings.Compare(a.Kind, b.Kind) })
	if len(alerts) != 2 || alerts[0].Deadline.Left <= 0 || alerts[0].Deadline.Left > 10 || alerts[1].Kind != "overdue" {
		t.Errorf("the alerts are %+v", alerts)
	}
}

func TestAnEndedCaseIsNeverOverdue(t *testing.T) {
	r := overdueRig(t)
	r.options.Query.End = []string{"pay*"}
	r.start()
	r.send(0, record("open", "view", 0), record("ended", "payment", 0), record("ended", "view", 0))
	r.advance(0)
	r.advance(1000)
	r.wantAlerts("open events/0/0/overdue")
}
