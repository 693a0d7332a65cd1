package alert_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/nextwhen/nextwhen/internal/alert"
	"github.com/nextwhen/nextwhen/model"
)

var overdue = model.Query{Overdue: 0.99}

// split returns how many of the devices below a number have alerted, and how many alerts the others have had.
func split(alerts []raised, below int) (low, others int) {
	seen := map[int]bool{}
	for _, a := range alerts {
		var device int
		if _, _ = fmt.Sscanf(a.User, "d%d", &device); device < below {
			seen[device] = true
		} else {
			others++
		}
	}
	return len(seen), others
}

func TestAStallAlertsOnceAndThoseWhoStaySilentAreCaught(t *testing.T) {
	const dead = 3
	for _, c := range []struct {
		name string
		fleet
		// One in every so many devices loses its events, for some seconds.
		every   int
		seconds float64
	}{
		{"a quarter of a minute", fleet{devices: 200, period: 1}, 1, 15},
		{"a minute", fleet{devices: 200, period: 10}, 1, 60},
		{"an hour", fleet{devices: 200, period: 10}, 1, 3600},
		{"few devices", fleet{devices: 20, period: 10}, 1, 60},
		{"shorter than a period", fleet{devices: 500, period: 300}, 1, 120},
		{"a third of the devices", fleet{devices: 300, period: 10}, 3, 120},
		{"irregular devices", fleet{devices: 200, period: 10, irregular: true}, 1, 300},
	} {
		t.Run(c.name, func(t *testing.T) {
			from := 30 * c.period
			end := from + c.seconds + 20*c.period + 30
			events := slices.DeleteFunc(c.beats(end, 2), func(e sent) bool {
				return e.seconds > from && (e.device < dead || e.device%c.every == 0 && e.seconds < from+c.seconds)
			})
			alerts := replay(t, c.train(t), defaults, overdue, events, end)
			allowed := 5
			if c.irregular {
				allowed = len(events) / 100
			}
			caught, others := split(alerts[alert.Overdue], dead)
			t.Logf("%d feed alerts, %d of %d dead devices, %d other alerts", len(alerts[alert.Feed]), caught, dead, others)
			if len(alerts[alert.Feed]) != 1 || caught != dead || others > allowed {
				t.Fatal("want one feed alert, every dead device, and no more others than chance gives")
			}
			stall := alerts[alert.Feed][0]
			if !slices.ContainsFunc(alerts[alert.Resolved], func(a raised) bool { return a.Resolved.ID == stall.ID && a.seconds > from+c.seconds }) {
				t.Errorf("%s is not resolved after its end: %+v", stall.ID, alerts[alert.Resolved])
			}
		})
	}
}

func TestASingleSilenceAlertsPromptlyAndIsResolved(t *testing.T) {
	f := fleet{devices: 100, period: 10}
	events := slices.DeleteFunc(f.beats(900, 2), func(e sent) bool { return e.device == 0 && e.seconds > 300 && e.seconds < 600 })
	alerts := replay(t, f.train(t), defaults, overdue, events, 900)
	if len(alerts[alert.Feed]) != 0 || len(alerts[alert.Overdue]) != 1 || len(alerts[alert.Resolved]) != 1 {
		t.Fatalf("the alerts are %+v", alerts)
	}
	silent, back := alerts[alert.Overdue][0], alerts[alert.Resolved][0]
	if late := silent.Overdue.Silence - silent.Overdue.Wait; silent.User != "d0" || late > 4 {
		t.Errorf("%s alerted %v s after its deadline and grace", silent.User, late)
	}
	if back.User != "d0" || back.Resolved.ID != silent.ID || back.Incident != silent.Incident || math.Abs(back.Resolved.Seconds-310) > 11 {
		t.Errorf("the notice is %+v, with %+v", back, back.Resolved)
	}
}

func TestDevicesThatDieTogetherAlertAsOneIncident(t *testing.T) {
	for dead, stalls := range map[int]int{20: 0, 80: 1} {
		f := fleet{devices: 200, period: 10}
		events := slices.DeleteFunc(f.beats(1500, 2), func(e sent) bool { return e.device < dead && e.seconds > 300 })
		alerts := replay(t, f.train(t), defaults, overdue, events, 1500)
		incidents := map[string]int{}
		for _, a := range alerts[alert.Overdue] {
			incidents[a.Incident]++
		}
		t.Log(incidents)
		if caught, others := split(alerts[alert.Overdue], dead); caught != dead || others > 0 || len(alerts[alert.Feed]) != stalls || len(incidents) > dead/3 {
			t.Errorf("%d of %d devices and %d others alerted, in %v, with %d feed alerts", caught, dead, others, incidents, len(alerts[alert.Feed]))
		}
	}
}

func TestNightsAndWeekendsAlertOnlyUntilTheyAreKnown(t *testing.T) {
	const hour, day = 3600, 86400
	f, outage := fleet{devices: 30, period: 600}, 16.*day+11*hour
	events := slices.DeleteFunc(f.beats(19*day, 2), func(e sent) bool {
		date, clock := int(e.seconds/day), math.Mod(e.seconds, day)
		return date%7 >= 5 || clock < 8*hour || clock > 18*hour || e.seconds > outage && e.seconds < outage+2*hour || e.device == 0 && date >= 15
	})
	alerts := replay(t, f.train(t), defaults, overdue, events, 19*day)
	var days []int
	for _, a := range alerts[alert.Feed] {
		days = append(days, int(a.seconds/day))
	}
	if !slices.Equal(days, []int{0, 5, 16}) {
		t.Errorf("the feed alerted on days %v, want the first night, the first Saturday and the outage", days)
	}
	if caught, others := split(alerts[alert.Overdue], 1); caught != 1 || others > len(events)/500 {
		t.Errorf("%d of the dead device and %d other alerts", caught, others)
	}
}

func TestAHealthyFeedNeverStalls(t *testing.T) {
	for _, f := range []fleet{{devices: 12, period: 10, irregular: true}, {devices: 200, period: 60, irregular: true}, {devices: 50, period: 600}} {
		seconds := 4e4 * f.period / float64(f.devices)
		events, snapshot, off := f.beats(seconds, 3), f.train(t), defaults
		off.MaxHold = 0
		alerts, unheld := replay(t, snapshot, defaults, model.Query{Overdue: 0.95}, events, seconds), replay(t, snapshot, off, model.Query{Overdue: 0.95}, events, seconds)
		t.Logf("%+v: %d overdue alerts, and %d with none held", f, len(alerts[alert.Overdue]), len(unheld[alert.Overdue]))
		if len(alerts[alert.Feed]) > 0 || f.irregular && 3*len(alerts[alert.Overdue]) < 2*len(unheld[alert.Overdue]) {
			t.Errorf("%d feed alerts", len(alerts[alert.Feed]))
		}
	}
}
