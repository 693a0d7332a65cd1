package cli_test

import (
	"fmt"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// rounds returns CSV rows in which each of some users goes through the types in
// turn, an event a minute, for 12 events. start is in seconds.
func rounds(start, users int, types ...string) string {
	var rows strings.Builder
	rows.WriteString("user,type,time\n")
	for user := range users {
		for i := range 12 {
			fmt.Fprintf(&rows, "u%03d,%s,%d\n", user, types[i%len(types)], start+7*user+60*i)
		}
	}
	return rows.String()
}

// newYear is 2024-01-01T00:00:00Z.
const newYear = 1_704_067_200

// trainedOnRounds returns a model of a → b → c → a, and the file that it learned from.
func trainedOnRounds(t *testing.T) (model, events string) {
	t.Helper()
	events = writeTemp(t, "events.csv", rounds(newYear, 250, "a", "b", "c"))
	model = filepath.Join(t.TempDir(), "rounds.model")
	succeed(t, "train", events, "-o", model, "--family", "markov", "--tick", "1s", "--observed-until", "none")
	return model, events
}

type trainJSON struct {
	Events   int
	Accuracy float64
	Trained  int    `json:"trained_events"`
	ScoredOn string `json:"scored_on"`
}

func TestTrainScoresOnEventsThatItNeverUsed(t *testing.T) {
	events := writeTemp(t, "events.csv", rounds(newYear, 250, "a", "b", "c"))
	got := decode[trainJSON](t, succeed(t, "train", events, "-o", events+".model", "--family", "markov", "--json"))
	if got.ScoredOn != "unused" || got.Events < 100 || got.Trained+got.Events != 250*11 || got.Accuracy < 0.999 {
		t.Errorf("got %+v", got)
	}
}

func TestTrainWithDevSaysWhatItScored(t *testing.T) {
	events, dev := writeTemp(t, "events.csv", rounds(0, 50, "a", "b")), writeTemp(t, "dev.csv", rounds(5000, 10, "a", "b"))
	args := []string{"train", events, "--dev", dev, "-o", events + ".model", "--family", "markov"}
	if got := decode[trainJSON](t, succeed(t, append(args, "--json")...)); got.ScoredOn != "dev" || got.Events != 10*11 || got.Trained != 60*11 {
		t.Errorf("got %+v", got)
	}
	if got := succeed(t, args...); !strings.Contains(got, "guided training") {
		t.Errorf("got %s", got)
	}
}

func TestTrainPipesAModelIntoEvaluate(t *testing.T) {
	events := rounds(0, 50, "a", "b")
	model := run(t, events, "train", "-", "-o", "-", "--family", "markov").stdout
	if r := run(t, model, "evaluate", "-", writeTemp(t, "events.csv", events)); r.status != 0 || !strings.Contains(r.stdout, "550 events") {
		t.Errorf("got %+v", r)
	}
}

func TestAFailedTrainingLeavesFilesAlone(t *testing.T) {
	old, thin := writeTemp(t, "old.model", "precious"), writeTemp(t, "thin.csv", rounds(0, 2, "a"))
	refuses(t, 1, "too little data", "train", thin, "-o", old)
	refuses(t, 2, "is an input", "train", thin, "-o", thin)
	refuses(t, 1, "write "+filepath.Join(old+"s", "m"), "train", thin, "-o", filepath.Join(old+"s", "m"))
	refuses(t, 1, "but the dev file has dates", "train", thin, "--dev", writeTemp(t, "dev.csv", rounds(newYear, 2, "a")), "-o", old)
	if left, _ := os.ReadDir(filepath.Dir(old)); readFile(t, old) != "precious" || len(left) != 1 {
		t.Errorf("the directory holds %v", left)
	}
}

type scoresJSON struct {
	Events, Censored int
	Tick, Accuracy   float64
	LogLikelihood    float64 `json:"log_likelihood"`
	WaitMAE          float64 `json:"wait_mae"`
	MacroF1          float64 `json:"macro_f1"`
	TrainingData     bool    `json:"training_data"`
	Unknown          float64 `json:"unknown_types"`
	Baselines        map[string]scoresJSON
}

func TestEvaluateGivesKnownScores(t *testing.T) {
	model, _ := trainedOnRounds(t)
	later := writeTemp(t, "later.csv", rounds(newYear+86400, 20, "a", "b", "c"))
	got := decode[scoresJSON](t, succeed(t, "evaluate", model, later, "--json", "--observed-until", "none"))
	// The tick is the model's, where the gaps alone would suggest a minute.
	if got.Events != 220 || got.Censored != 0 || got.Tick != 1 || got.Accuracy < 0.999 || got.MacroF1 < 0.999 || got.WaitMAE != 0 || got.TrainingData {
		t.Errorf("got %+v", got)
	}
	// Three types at a total rate of 1 in 60.5 s.
	if poisson, want := got.Baselines["poisson"].LogLikelihood, -math.Log(3*60.5)-1; math.Abs(poisson-want) > 0.02 {
		t.Errorf("Poisson's log-likelihood is %v, want %v", poisson, want)
	}
	if got := decode[scoresJSON](t, succeed(t, "evaluate", model, later, "--json", "--tick", "1m")); got.Tick != 60 || got.Censored != 19 {
		t.Errorf("with a tick of a minute and the default end, got %+v", got)
	}
}

func TestEvaluateSaysWhatMakesScoresMisleading(t *testing.T) {
	model, events := trainedOnRounds(t)
	if got := succeed(t, "evaluate", model, events); !strings.Contains(got, "the model's training data") {
		t.Errorf("got %s", got)
	}
	renamed := writeTemp(t, "renamed.csv", rounds(newYear+86400, 5, "A", "B"))
	if r := run(t, "", "evaluate", model, renamed, "--json"); decode[scoresJSON](t, r.stdout).Unknown < 0.999 || !strings.Contains(r.stderr, "did not learn") {
		t.Errorf("got %+v", r)
	}
	refuses(t, 1, "learned from dates, but these events have undated", "evaluate", model, writeTemp(t, "undated.csv", rounds(0, 5, "a")))
	refuses(t, 1, "nothing to score", "evaluate", model, writeTemp(t, "one.csv", "user,type,time\nu,a,2024-01-01\n"))
	refuses(t, 1, "not a nextwhen model file", "evaluate", events, model)
}

func TestReportIsSelfContainedAndKeepsNamesText(t *testing.T) {
	for family, section := range map[string]string{"attention": "What sets off what?", "lowrank": "Which types go together?"} {
		events := writeTemp(t, "events.csv", rounds(newYear, 20, "<script>alert(1)</script>", "a&b"))
		model, page := events+".model", events+".html"
		succeed(t, "train", events, "-o", model, "--family", family)
		succeed(t, "evaluate", model, events, "--report", page)
		got := readFile(t, page)
		for _, want := range []string{section, "QQ plot", "not causation", "training data", "&lt;script&gt;alert(1)"} {
			if !strings.Contains(got, want) {
				t.Errorf("the %s page lacks %q", family, want)
			}
		}
		for _, unwanted := range []string{"<script", " src=", " href=", "url(", "NaN", "ZgotmplZ", filepath.Dir(events)} {
			if strings.Contains(got, unwanted) {
				t.Errorf("the %s page holds %q", family, unwanted)
			}
		}
	}
}
