package cli_test

import (
	"encoding/csv"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

func csvRows(t *testing.T, text string) [][]string {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	if err != nil {
		t.Fatal(err)
	}
	return rows
}

func TestSimulateWritesEventsGraphsAndIntensities(t *testing.T) {
	in := func(name string) string { return filepath.Join(t.TempDir(), name) }
	graph, changed, rates := in("graph.csv"), in("changed.csv"), in("rates.csv")
	args := []string{"simulate", "--users", "5", "--events", "20", "--change-at", "30s"}
	events := succeed(t, append(args, "--graph", graph, "--changed-graph", changed, "--intensities", rates)...)
	if events != succeed(t, args...) || events == succeed(t, append(args, "--seed", "2")...) {
		t.Error("the events do not follow the seed alone")
	}
	rows, rated := csvRows(t, events), csvRows(t, readFile(t, rates))
	if len(rows) != 101 || !slices.EqualFunc(rows, rated, func(a, b []string) bool { return slices.Equal(a[:3], b[:3]) }) {
		t.Fatalf("%d rows of events do not match %d of intensities", len(rows), len(rated))
	}
	if column := slices.Index(rated[0], "intensity:search"); rated[1][column] != "0.035" {
		t.Errorf("before any event, search has the rate %s", rated[1][column])
	}
	before, after := readFile(t, graph), readFile(t, changed)
	if !strings.HasPrefix(before, "cause,effect\n") || !strings.Contains(before, "\ncheckout,support\n") || strings.Contains(after, "checkout,support") {
		t.Errorf("graphs:\n%s\n%s", before, after)
	}
}

func TestSimulatedFilesTrainAndTheirModelSimulates(t *testing.T) {
	for file, start := range map[string]string{"undated.csv": "", "dated.csv": "2027-01-04T09:00:00Z", "undated.jsonl": ""} {
		events, model := filepath.Join(t.TempDir(), file), filepath.Join(t.TempDir(), "model")
		succeed(t, "simulate", "independent", "--types", "4", "--users", "50", "--start", start, "-o", events)
		succeed(t, "train", events, "--family", "poisson", "-o", model)
		succeed(t, "simulate", "--model", model, "--users", "50", "-o", events)
		scores := decode[struct {
			LogLikelihood float64 `json:"log_likelihood"`
		}](t, succeed(t, "evaluate", model, events, "--json", "--observed-until", "none"))
		// A dated file is censored at its end, which lowers the rate that is learned.
		if math.Abs(scores.LogLikelihood-(-1-math.Log(4))) > 0.4 {
			t.Errorf("%s: log-likelihood %.3f", file, scores.LogLikelihood)
		}
	}
}

func TestSimulateRefuses(t *testing.T) {
	for args, message := range map[string]string{
		"shoop":                   "unknown process",
		"shop --model m":          "not both",
		"--users 0":               "--users",
		"shop --types 3":          "--types is for",
		"paper --change-at 1m":    "--change-at is for",
		"--leavers 2":             "--leavers",
		"--graph -":               "same file",
		"--start 12":              "--start",
		"--duration 30":           "not a duration",
		"--format xml":            "csv or jsonl",
		"--changed-graph new.csv": "needs --change-at",
	} {
		refuses(t, 2, message, strings.Fields("simulate "+args)...)
	}
}

func TestLowRankFromTheCommandLine(t *testing.T) {
	in := func(name string) string { return filepath.Join(t.TempDir(), name) }
	events, graph, model := in("events.csv"), in("graph.csv"), in("model")
	succeed(t, "simulate", "--users", "60", "-o", events, "--graph", graph)
	if out := succeed(t, "train", events, "--adjacency", graph, "--rank", "3", "--pure", "-o", model); !strings.Contains(out, "only lowrank takes one") {
		t.Errorf("train said %s", out)
	}
	allowed, edges := readFile(t, graph), csvRows(t, succeed(t, "theta", "--model", model, "--format", "csv"))
	for _, edge := range edges {
		if edge[3] != "false" && !strings.Contains(allowed, edge[0]+","+edge[1]+"\n") {
			t.Errorf("the edge %v is active, but not in the adjacency", edge)
		}
	}
	if !slices.ContainsFunc(edges, func(edge []string) bool { return edge[0] == "search" && edge[1] == "view" }) {
		t.Errorf("the strongest edge is not among %v", edges)
	}
	embeddings := csvRows(t, succeed(t, "embeddings", model))
	if got := strings.Join(embeddings[0], ","); got != "type,group,weight,share_0,share_1,share_2" || len(embeddings) != 9 {
		t.Fatalf("embeddings %v", embeddings)
	}
	for _, row := range embeddings[1:] {
		group, _ := strconv.Atoi(row[1])
		if share, _ := strconv.ParseFloat(row[3+group], 64); share < 1.0/3 {
			t.Errorf("the group of %v is not its largest share", row)
		}
	}

	refuses(t, 2, "cause and effect", "train", events, "--adjacency", events, "-o", model)
	refuses(t, 2, "no edges", "train", events, "--adjacency", writeTemp(t, "a.csv", "cause,effect,active\nview,view,false\nview,search,FALSE\nsearch,view,False\n"), "-o", model)
	refuses(t, 2, "not for the family markov", "train", events, "--family", "markov", "--rank", "2", "-o", model)
	succeed(t, "train", events, "--family", "markov", "-o", model)
	refuses(t, 1, "has no groups", "embeddings", model)
}
