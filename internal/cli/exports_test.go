package cli_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/query"
)

func TestReplayAndBackfillTakeTheDeploymentsFields(t *testing.T) {
	s, with := deployed(t, "predict", func(c *config.Config) {
		c.Input.Options.Attributes, c.Input.Options.Amount = []ingest.Attribute{{Field: "zip", As: ingest.AsCategory}}, "total"
	})
	eventually(t, func() bool { return !strings.Contains(succeed(t, with("status")...), "no processor") })

	const header = "user,type,time,zip,total,secret\n"
	for _, c := range [][2]string{{"backfill", "old,buy,2020-01-01,10115,$12.50,hidden"}, {"replay", "new,buy,2021-01-01,10115,$12.50,hidden"}} {
		sent := run(t, header+c[1], with(c[0], "-")...)
		mentions(t, sent.stderr, "--attribute zip:category --amount-field total")
		var stored []string
		eventually(t, func() bool {
			user, err := query.NewLive(s.Store).Subject(t.Context(), c[1][:3])
			if err != nil {
				return false
			}
			for _, a := range user.History.Last().Attributes.All() {
				stored = append(stored, fmt.Sprint(a.Kind(), " ", a.Name(), " ", a.Text()))
			}
			return true
		})
		if got := strings.Join(stored, ", "); got != "amount total 12.5, category zip 10115" {
			t.Errorf("%s stored %s", c[0], got)
		}
	}
}

func eventually(t *testing.T, met func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !met(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the condition was never met")
		}
	}
}

func TestAStrayDateDoesNotMoveTheEnd(t *testing.T) {
	var clean strings.Builder
	clean.WriteString("user,type,time\n")
	for i := range 600 {
		fmt.Fprintf(&clean, "u%d,%s,%d\n", i%30, []string{"look", "buy"}[i/30%2], 1_700_000_000+i*7000+i*i%5000)
	}
	answers := func(content string) result {
		path, model := writeTemp(t, "events.csv", content), filepath.Join(t.TempDir(), "m")
		succeed(t, "train", path, "--family", "markov", "-o", model)
		return run(t, content, "predict", model, "-", "--at", "end", "--within", "7d", "--format", "csv")
	}
	want, got := answers(clean.String()), answers(clean.String()+"u3,look,1790000000\n")
	if got.stdout != want.stdout || strings.Count(want.stdout, "\n") != 31 {
		t.Errorf("got\n%swant\n%s", got.stdout, want.stdout)
	}
	mentions(t, got.stderr, "standard input:602, on 2026-09-21")
}

func TestPredictSaysAllThatItLeftOut(t *testing.T) {
	model := filepath.Join(t.TempDir(), "m")
	events := writeTemp(t, "shop.csv", succeed(t, "simulate", "shop", "--users", "50", "--start", "2027-01-04", "--format", "csv"))
	succeed(t, "train", events, "--family", "markov", "-o", model)
	got := run(t, `user,type,time,event_id
zoé,view,2027-01-01 10:00:00,1
zoé,view,2027-01-01 10:00:00,1
zoé,search,2027-01-01 10:01:00,2
zoé,search,2027-01-01 10:01:01,3
zoé,ping,2027-01-01 10:02:00,4
zoe`+"\u0301"+`,view,2027-01-01 10:03:00,5
zoé,view,2027-01-03 10:00:00,6
`, "predict", model, "-", "--at", "2027-01-02", "--debounce", "search=1m", "--exclude", "ping")
	mentions(t, got.stderr, "repeat: 1", "debounced: 1", "filtered: 1", "later than --at: 1", "look alike")
}
