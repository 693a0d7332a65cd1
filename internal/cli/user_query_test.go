package cli_test

import (
	"fmt"
	"math"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nextwhen/nextwhen/internal/config"
)

// awkward is a type that a watch, a spreadsheet or a terminal could misread.
const awkward = "=<b>:{c}/'d'"

// watchingRounds returns a model of a → b → awkward → a, a minute apart, with a watch head.
func watchingRounds(t *testing.T) (model, events string) {
	t.Helper()
	events = writeTemp(t, "events.csv", rounds(newYear, 100, "a", "b", awkward))
	model = filepath.Join(t.TempDir(), "rounds.model")
	succeed(t, "train", events, "-o", model, "--family", "markov", "--tick", "1s", "--observed-until", "none", "--watch", "a:1m")
	return model, events
}

type shownJSON struct {
	User, At       string
	Silence        float64
	Model, History int
	Events         []struct{ Type string }
	Next           []struct{ Type string }
	Wait           struct{ P50 float64 }
	Watch          []struct {
		Type       string
		Seconds, P float64
	}
}

func TestUserQueriesOnFiles(t *testing.T) {
	t.Parallel()
	model, events := watchingRounds(t)
	// By then u000 has had a, b, awkward and a, and been silent for 20 s.
	ask := func(query string, args ...string) []string {
		return append([]string{"user", query, "u000", events, "--model", model, "--at", "2024-01-01T00:03:20Z"}, args...)
	}
	shown := decode[shownJSON](t, succeed(t, ask("show", "--json", "--watch", awkward+":2m", "--watch", awkward+":50s:0.5")...))
	if shown.Silence != 20 || shown.History != 4 || shown.Events[2].Type != awkward || shown.Next[0].Type != "b" || shown.Wait.P50 != 40 {
		t.Errorf("show gave %+v", shown)
	}
	if w := shown.Watch; w[0].Type != awkward || w[0].Seconds != 120 || w[0].P < 0.8 || w[1].P > 0.2 {
		t.Errorf("it is 100 s to the next, but the watches are %+v", w)
	}
	forecast := decode[struct {
		Within []struct {
			Types []struct {
				Type     string
				P, Count float64
			}
		}
	}](t, succeed(t, ask("forecast", "--json", "--within", "250s,30s", "--type", "b")...)).Within
	if soon, later := forecast[0].Types[0], forecast[1].Types[0]; soon.P > 0.05 || later.P < 0.95 || math.Abs(later.Count-2) > 0.1 {
		t.Errorf("b is due in 40 and 220 s, but the forecast is %+v", forecast)
	}
	mentions(t, succeed(t, ask("show")...), "20s after their last event", awkward)
	mentions(t, succeed(t, ask("forecast")...), "within 5m", "within 1d", "extrapolated", awkward)
	mentions(t, succeed(t, ask("explain")...), "b comes next", "\na  ", "20s", "3 other events")

	atEnd := decode[shownJSON](t, succeed(t, "user", "show", "u000", events, "--model", model, "--json"))
	if atEnd.Silence != 7*99 || atEnd.History != 12 {
		t.Errorf("at the file's end: %+v", atEnd)
	}
	first, _, _ := strings.Cut(succeed(t, "predict", model, events, "--at", "end"), "\n")
	if silence := decode[struct{ Silence float64 }](t, first).Silence; silence != atEnd.Silence {
		t.Errorf("predict has %v s of silence at the end", silence)
	}
	refuses(t, 1, `no such user: "nobody"`, "user", "show", "nobody", events, "--model", model)
	refuses(t, 2, `did you mean "b"`, ask("explain", "--type", "B")...)
	refuses(t, 2, `no type "z"`, ask("forecast", "--type", "z")...)
	refuses(t, 2, "rollouts", ask("forecast", "--rollouts", "1000000000")...)
	refuses(t, 2, "--model", "user", "show", "u000", events)
	refuses(t, 2, "has no date", ask("show", "--at", "17")...)
}

func TestUserQueriesOnADeployment(t *testing.T) {
	_, at := deployed(t, config.RolePredict) // a learner would swap the model
	model, events := watchingRounds(t)
	refuses(t, 1, "no such user", at("user", "show", "u000")...)
	succeed(t, at("backfill", events)...)
	if shown := decode[shownJSON](t, succeed(t, at("user", "show", "u000", "--json")...)); shown.Model != 0 || shown.History != 12 || shown.Silence < 3e7 {
		t.Errorf("with no model, as of now: %+v", shown)
	}
	succeed(t, at("models", "import", model)...)
	for _, query := range [][]string{{"show", "--watch", "b:90s"}, {"explain"}, {"forecast", "--within", "5m"}} {
		for _, moment := range []string{"last", "2024-01-01T00:03:20Z"} {
			args := append([]string{"user", query[0], "u000", "--json", "--at", moment}, query[1:]...)
			if live, offline := succeed(t, at(args...)...), succeed(t, append(args, events, "--model", model)...); live != offline {
				t.Errorf("%v gives\n%s\nlive, and on files\n%s", args, live, offline)
			}
		}
	}
	succeed(t, at("user", "forget", "u000")...)
	refuses(t, 1, "no such user", at("user", "explain", "u000")...)
}

func TestWatchesAndSurpriseInRecords(t *testing.T) {
	t.Parallel()
	model, _ := watchingRounds(t)
	events := writeTemp(t, "odd.csv", fmt.Sprintf("user,type,time\nu,a,%d\nu,b,%d\nu,b,%d\nu,%s,%d\n", newYear, newYear+60, newYear+120, awkward, newYear+121))
	type surprise struct{ Type, Timing, Quantile float64 }
	var got []*surprise
	for line := range strings.Lines(succeed(t, "predict", model, events, "--surprise")) {
		got = append(got, decode[struct{ Surprise *surprise }](t, line).Surprise)
	}
	if first, usual, oddType, early := got[0], got[1], got[2], got[3]; first != nil || usual.Type > 0.1 || usual.Timing > 0.1 ||
		oddType.Type < 3 || oddType.Timing > 0.1 || early.Timing < 3 || early.Quantile > 0.01 {
		t.Errorf("surprises are %+v, %+v, %+v and %+v", first, usual, oddType, early)
	}
	rows := csvRows(t, succeed(t, "predict", model, events, "--last", "--format", "csv", "--watch", awkward+":1h"))
	if last := slices.Index(rows[0], "within_86400") + 1; rows[0][last] != "watch_"+awkward+"_3600" || !strings.HasPrefix(rows[1][last], "0.9") && rows[1][last] != "1" {
		t.Errorf("the worklist is %q", rows)
	}

	headless, _ := trainedOnRounds(t)
	refuses(t, 1, "train it again with that --watch", "predict", headless, events, "--watch", "a:1h")
	refuses(t, 1, `no type "z"`, "predict", model, events, "--watch", "z:1h")
	for _, wrong := range []string{"a", "a:24", ":1h", "a:0", "a:1h:0", "a:1h:30", "a:1h:NaN"} {
		refuses(t, 2, wrong, "predict", model, events, "--watch", wrong)
	}
}

func TestEvaluateScoresAWatch(t *testing.T) {
	t.Parallel()
	model, _ := watchingRounds(t)
	// Twelve events give eleven chances. Only the four after an a are followed by b within 90 s.
	events := writeTemp(t, "test.csv", rounds(newYear+9999, 20, "a", "b", awkward))
	args := []string{"evaluate", model, events, "--observed-until", "none", "--watch", "b:90s:0.45"}
	type threshold struct{ Threshold, Flagged, Precision, Recall float64 }
	w := decode[struct {
		Watch []struct {
			Known       int
			Rate, Brier float64
			Thresholds  []threshold
		}
	}](t, succeed(t, append(args, "--json")...)).Watch[0]
	if w.Known != 20*10 || w.Brier > 0.02 || math.Abs(w.Rate-4.0/11) > 1e-9 {
		t.Errorf("got %+v", w)
	}
	for _, th := range w.Thresholds {
		if th.Threshold == 0.45 && (th.Precision != 1 || th.Recall != 1) {
			t.Errorf("got %+v", th)
		}
	}
	mentions(t, succeed(t, args...), "b within 1.5m, asked at each event", "\n0.45 ")
	mentions(t, succeed(t, "evaluate", model, events, "--watch", awkward+":1m", "--report", "-"), "Watch: =&lt;b&gt;")
}
