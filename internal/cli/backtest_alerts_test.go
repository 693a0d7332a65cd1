package cli_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/nextwhen/nextwhen/internal/alert"
)

func TestABacktestListsTheAlertsAfterItsCut(t *testing.T) {
	const start, cut, end = 1600000000, 1600004000, 1600008320
	rng, rows := rand.New(rand.NewPCG(1, 1)), []string{"user,type,time", fmt.Sprint("d2,panic,", cut+3000)}
	for device := range 30 {
		for at := start + rng.IntN(60); at < end; at += 55 + rng.IntN(11) {
			silent := device == 0 && at > cut+500 && at < cut+1000 || device == 1 && at > cut-1000 && at < cut+100
			if stalled := at > cut+1500 && at < cut+2000; !silent && !stalled {
				rows = append(rows, fmt.Sprintf("d%d,beat,%d", device, at))
			}
		}
	}
	args := []string{"backtest", writeTemp(t, "devices.csv", strings.Join(rows, "\n")), "--cut", "2020-09-13T13:33:20Z", "--overdue", "0.99", "--odd", "1", "--family", "markov"}
	got := decode[struct {
		Alerts struct {
			Count  int
			PerDay float64 `json:"per_day"`
			Raised []struct{ Record alert.Record }
		}
	}](t, succeed(t, append(args, "--json")...)).Alerts
	var raised []string
	for _, a := range got.Raised {
		raised = append(raised, string(a.Record.Kind)+" "+a.Record.User)
	}
	if want := []string{"overdue d0", "resolved d0", "feed ", "resolved ", "odd d2"}; !slices.Equal(raised, want) || got.Count != 3 || got.PerDay < 59 || got.PerDay > 61 {
		t.Errorf("%d alerts, %v a day: %q, want %q", got.Count, got.PerDay, raised, want)
	}
	mentions(t, succeed(t, args...), "would have raised 3 alerts", "d2 sent panic, a type never seen before")
}

func TestABacktestOfAlertsKnowsNoLaterLogin(t *testing.T) {
	const start, cut, end = 1600000000, 1600004000, 1600006000
	rng, rows := rand.New(rand.NewPCG(1, 1)), []string{"user,anonymous_id,type,time"}
	for device := range 30 {
		for at := start + rng.IntN(60); at < end; at += 55 + rng.IntN(11) {
			// The first two fall silent under their anonymous ids. One comes back with a login, and the other logs in while it is still on time.
			switch {
			case device == 0 && at > cut+500 && at < cut+1000:
			case device == 0 && at >= cut+1000:
				rows = append(rows, fmt.Sprint("ann,d0,beat,", at))
			case device == 1 && at > cut+500:
				rows = append(rows, fmt.Sprint("bob,d1,beat,", at))
			default:
				rows = append(rows, fmt.Sprintf(",d%d,beat,%d", device, at))
			}
		}
	}
	got := decode[struct {
		Alerts struct {
			Raised []struct{ Record alert.Record }
		}
	}](t, succeed(t, "backtest", writeTemp(t, "devices.csv", strings.Join(rows, "\n")), "--cut", "2020-09-13T13:33:20Z", "--overdue", "0.99", "--family", "markov", "--json"))
	var raised []string
	for _, a := range got.Alerts.Raised {
		raised = append(raised, string(a.Record.Kind)+" "+a.Record.User)
	}
	if want := []string{"overdue d0", "resolved d0"}; !slices.Equal(raised, want) {
		t.Errorf("got %q, want %q", raised, want)
	}
}
