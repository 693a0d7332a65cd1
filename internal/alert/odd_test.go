package alert_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/nextwhen/nextwhen/internal/alert"
	"github.com/nextwhen/nextwhen/model"
)

// bursts adds to a tenth of the events a healthy burst of five more, which a Markov model cannot foresee.
func bursts(events []sent) []sent {
	for i, e := range slices.Clone(events) {
		for n := 1; i%10 == 0 && n <= 5; n++ {
			events = append(events, sent{e.device, "beat", e.seconds + float64(n*(1+i%7))/10})
		}
	}
	return events
}

func TestOddAlertsOfHealthyDevicesStayWithinTheBudget(t *testing.T) {
	if testing.Short() {
		t.Skip("a budget is a mean over many days, which take long under the race detector")
	}
	const days = 12.0
	regular, irregular := fleet{devices: 100, period: 300}, fleet{devices: 100, period: 300, irregular: true}
	for name, c := range map[string]struct {
		trained fleet
		events  []sent
	}{
		"regular":             {regular, regular.beats(days*86400, 11)},
		"irregular":           {irregular, irregular.beats(days*86400, 11)},
		"of another model":    {regular, irregular.beats(days*86400, 11)},
		"with unknown bursts": {irregular, bursts(irregular.beats(days*86400, 11))},
	} {
		snapshot := c.trained.train(t)
		for _, budget := range []float64{1, 20} {
			got := len(replay(t, snapshot, defaults, model.Query{Odd: budget}, c.events, days*86400)[alert.Odd])
			if t.Logf("%s: %d alerts in %d events, of a budget of %v", name, got, len(c.events), budget*days); float64(got) > budget*days {
				t.Error("that is too many")
			}
		}
	}
}

func TestANewTypeAndAFloodAreCaughtWithinFiveEvents(t *testing.T) {
	for _, c := range []struct {
		fleet
		kind   string
		faster float64
		reason alert.Reason
	}{
		{fleet{devices: 100, period: 60}, "panic", 1, alert.NewType},
		{fleet{devices: 100, period: 60, irregular: true}, "panic", 1, alert.NewType},
		{fleet{devices: 100, period: 60}, "beat", 3, alert.Flood},
		{fleet{devices: 100, period: 60}, "beat", 100, alert.Flood},
		{fleet{devices: 100, period: 60, irregular: true}, "beat", 1000, alert.Flood},
	} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			const odd, apart, length = 5, 3600, 30
			start, gap := func(device int) float64 { return float64(1+device) * apart }, c.period/c.faster
			events := c.beats(start(odd), 5)
			for device := range odd {
				for n := range length {
					events = append(events, sent{device, c.kind, start(device) + float64(n)*gap})
				}
			}
			alerts := replay(t, c.train(t), defaults, model.Query{Odd: 1}, events, start(odd))[alert.Odd]
			for device := range odd {
				at := slices.IndexFunc(alerts, func(a raised) bool { return a.User == sent{device: device}.user() && a.Odd.Reason == c.reason })
				if at < 0 {
					t.Errorf("device %d did not alert", device)
					continue
				}
				took := 1 + int((alerts[at].seconds-start(device))/gap+0.01)
				if t.Logf("device %d alerted at event %d", device, took); took < 1 || took > 5 {
					t.Fail()
				}
			}
			if len(alerts) > odd+1 {
				t.Errorf("%d alerts for %d devices", len(alerts), odd)
			}
		})
	}
}
