package cli_test

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
)

type backtestFigures struct {
	Chance struct {
		Known                      int
		Rate, Expected, Brier, AUC float64
	}
	Count, Amount struct{ Expected, Actual, RMSE float64 }
}

type backtestJSON struct {
	Watch, Deadline []struct {
		backtestFigures
		Baseline backtestFigures
		Cuts     []backtestFigures
	}
	Warnings []string
}

// simulatedRows returns the header, and then the rows in time order.
func simulatedRows(t *testing.T, process string, users int) []string {
	t.Helper()
	return strings.Split(strings.TrimSpace(succeed(t, "simulate", process, "--users", fmt.Sprint(users))), "\n")
}

func cell(row string, column int) string { return strings.Split(row, ",")[column] }

func TestABacktestScoresWhatFollowedItsCut(t *testing.T) {
	const cut, end = "2026-06-01", "2026-08-30"
	rows := simulatedRows(t, "customers", 1500)
	known, buyers := map[string]bool{}, map[string]bool{}
	var count, amount float64
	for _, row := range rows[1:] {
		if user := cell(row, 0); cell(row, 2) < cut {
			known[user] = true
		} else if cell(row, 2) < end && known[user] {
			x, _ := strconv.ParseFloat(cell(row, 3), 64)
			buyers[user], count, amount = true, count+1, amount+x
		}
	}
	ask := func(rows []string, more ...string) string {
		return succeed(t, append([]string{"backtest", writeTemp(t, "orders.csv", strings.Join(rows, "\n")),
			"--cut", cut, "--watch", "purchase:90d", "--amount-field", "amount", "--attribute", "channel"}, more...)...)
	}
	w := decode[backtestJSON](t, ask(rows, "--json")).Watch[0]
	if w.Chance.Known != len(known) || math.Round(w.Chance.Rate*float64(len(known))) != float64(len(buyers)) || w.Count.Actual != count || math.Abs(w.Amount.Actual-amount) > 0.01 {
		t.Errorf("%d of %d customers bought %v times for %.2f, but the scores are %+v", len(buyers), len(known), count, amount, w)
	}
	if math.Abs(w.Chance.Expected/w.Chance.Rate-1) > 0.1 || math.Abs(w.Amount.Expected/amount-1) > 0.15 || w.Chance.Brier >= w.Baseline.Chance.Brier || w.Baseline.Chance.AUC < 0.7 {
		t.Errorf("the scores are %+v", w)
	}

	// The future gets a finer clock, a new type, other amounts and channels, and loses half of its rows.
	changed := slices.Clone(rows[:1])
	for i, row := range rows[1:] {
		if cell(row, 2) < cut {
			changed = append(changed, row)
		} else if i%2 == 0 {
			changed = append(changed, fmt.Sprintf("%s,%s,%s.%03dZ,1e6,new", cell(row, 0), []string{"refund", "purchase"}[i%4/2], strings.TrimSuffix(cell(row, 2), "Z"), i%1000))
		}
	}
	other := decode[backtestJSON](t, ask(changed, "--json")).Watch[0]
	said := func(f backtestFigures) [3]float64 {
		return [3]float64{f.Chance.Expected, f.Count.Expected, f.Amount.Expected}
	}
	if said(other.backtestFigures) != said(w.backtestFigures) || said(other.Baseline) != said(w.Baseline) || other.Count.Actual == count {
		t.Errorf("with another future the answers are %+v, and were %+v", other, w)
	}
	mentions(t, ask(rows, "--report", "-"), "<h1>Backtest of orders.csv", "Watch: purchase within 90d", "lift in the top tenth", "<svg")
}

func TestEventsAfterAMomentChangeNoRowOfItsWorklist(t *testing.T) {
	const cut = "2026-06-01"
	rows := simulatedRows(t, "customers", 300)
	worklist := func(rows []string) string {
		events := writeTemp(t, "orders.csv", strings.Join(rows, "\n"))
		succeed(t, "train", events, "-o", events+".model", "--observed-until", cut, "--family", "markov", "--watch", "purchase:30d", "--amount-field", "amount")
		return succeed(t, "predict", events+".model", events, "--at", cut, "--watch", "purchase:30d", "--format", "csv")
	}
	whole := worklist(rows)
	if past := worklist(slices.DeleteFunc(rows, func(row string) bool { return row != rows[0] && cell(row, 2) >= cut })); past != whole {
		t.Errorf("without the future the worklist starts\n%.600s\nand with it\n%.600s", past, whole)
	}
}

func TestABacktestOfCasesLeavesOutThoseThatEnded(t *testing.T) {
	events := writeTemp(t, "tickets.csv", strings.Join(simulatedRows(t, "tickets", 1000), "\n"))
	args := []string{"backtest", events, "--cut", "2026-06-01,2026-01-01", "--every", "1w", "--attribute", "priority", "--watch", "closed:5d", "--deadline", "closed:10d", "--json"}
	open, all := decode[backtestJSON](t, succeed(t, append(args, "--end", "closed")...)), decode[backtestJSON](t, succeed(t, args...))
	w, d := open.Watch[0], open.Deadline[0]
	if w.Chance.Known > all.Watch[0].Chance.Known/20 || len(open.Warnings) != 0 || len(all.Warnings) != 1 || !strings.Contains(all.Warnings[0], `--end "closed"`) {
		t.Errorf("with --end: %+v; without: %+v", open, all)
	}
	if len(w.Cuts) != 2 || w.Cuts[0].Chance.Known+w.Cuts[1].Chance.Known != w.Chance.Known || w.Chance.Brier >= w.Baseline.Chance.Brier {
		t.Errorf("the watch's scores are %+v", w)
	}
	if d.Chance.Known >= w.Chance.Known || math.Abs(d.Chance.Expected-d.Chance.Rate) > 0.07 || d.Chance.AUC < 0.8 {
		t.Errorf("the deadline's scores are %+v", d)
	}
	refuses(t, 2, "give a --watch or a --deadline", "backtest", events, "--cut", "2026-01-01")
	refuses(t, 2, "has no date", "backtest", events, "--cut", "17", "--watch", "closed:5d")
	refuses(t, 1, "no event comes before it", "backtest", events, "--cut", "2020-01-01", "--watch", "closed:5d")
	refuses(t, 1, "nothing comes after the cut", "backtest", events, "--cut", "2030-01-01", "--watch", "closed:5d")
	refuses(t, 1, "too soon after the cut", "backtest", events, "--cut", "2026-12-29", "--watch", "closed:5d")
	refuses(t, 1, `did you mean "closed"`, "backtest", events, "--cut", "2025-06-01", "--watch", "closed:5d", "--end", "Closed")
}

// table returns the rows of a CSV file by their columns' names.
func table(t *testing.T, text string) (named []map[string]string) {
	t.Helper()
	rows := csvRows(t, text)
	for _, row := range rows[1:] {
		named = append(named, map[string]string{})
		for i, name := range rows[0] {
			named[len(named)-1][name] = row[i]
		}
	}
	return named
}

func figure(row map[string]string, name string) float64 {
	if x, err := strconv.ParseFloat(row[name], 64); err == nil {
		return x
	}
	return math.Inf(1)
}

func TestAWorklistOfOpenCases(t *testing.T) {
	const at = "2026-06-01"
	rows := simulatedRows(t, "tickets", 1000)
	events, open := writeTemp(t, "tickets.csv", strings.Join(rows, "\n")), map[string]bool{}
	for _, row := range rows[1:] {
		if open[cell(row, 0)] = open[cell(row, 0)] || cell(row, 2) < at; cell(row, 1) == "closed" && cell(row, 2) < at || !open[cell(row, 0)] {
			delete(open, cell(row, 0))
		}
	}
	succeed(t, "train", events, "-o", events+".model", "--family", "markov", "--deadline", "closed:10d", "--attribute", "priority")
	ask := func(more ...string) []map[string]string {
		return table(t, succeed(t, append([]string{"predict", events + ".model", events, "--at", at, "--format", "csv", "--end", "closed", "--deadline", "closed:10d"}, more...)...))
	}
	ranked := ask("--by", "miss")
	if len(ranked) != len(open) || !slices.IsSortedFunc(ranked, func(a, b map[string]string) int {
		return int(1e6 * (figure(b, "miss_closed_864000") - figure(a, "miss_closed_864000")))
	}) {
		t.Errorf("%d tickets are open, but the worklist is %v", len(open), ranked)
	}
	if top := ask("--by", "miss", "--limit", "2"); len(top) != 2 || top[1]["user"] != ranked[1]["user"] {
		t.Errorf("the first two are %v", top)
	}
	for _, row := range ask("--all", "--within", "2d", "--watch", "resolved:2d", "--watch", "closed:2d") {
		miss, left, isOpen := figure(row, "miss_closed_864000"), figure(row, "left_closed_864000"), open[row["user"]]
		if (row["ended"] == "false") != isOpen || (row["next_1"] != "") != isOpen || isOpen && left < 0 && miss != 1 || !isOpen && miss != 0 && miss != 1 {
			t.Fatalf("open: %v, but the row is %v", isOpen, row)
		}
		if figure(row, "within_172800") < max(figure(row, "watch_resolved_172800"), figure(row, "watch_closed_172800")) || figure(row, "wait_p50") > figure(row, "until_closed_p50") {
			t.Fatalf("a type is likelier than any event: %v", row)
		}
	}
	mentions(t, succeed(t, "user", "show", "u1", events, "--model", events+".model", "--end", "closed"), "This case has ended.")
	refuses(t, 1, "train it again with that --watch", "predict", events+".model", events, "--watch", "re*d:2d")
	refuses(t, 2, "needs a watch", "predict", events+".model", events, "--last", "--by", "count")
	refuses(t, 2, "--amount-field", "predict", events+".model", events, "--last", "--by", "amount", "--watch", "closed:1w")
}

func TestOneQuestionHasOneAnswer(t *testing.T) {
	events := writeTemp(t, "orders.csv", strings.Join(simulatedRows(t, "customers", 400), "\n"))
	succeed(t, "train", events, "-o", events+".model", "--family", "markov", "--watch", "purchase:90d")
	ask := func(more ...string) []map[string]string {
		return table(t, succeed(t, append([]string{"predict", events + ".model", events, "--at", "end", "--format", "csv"}, more...)...))
	}
	plain := ask()
	for i, row := range ask("--watch", "purchase:90d", "--watch", "*:90d", "--watch", "purchase:1w") {
		chance := row["watch_purchase_7776000"]
		if row["watch_*_7776000"] != chance || row["within_7776000"] != chance || plain[i]["within_7776000"] != chance || row["within_604800"] != row["watch_purchase_604800"] ||
			row["wait_p50"] != row["until_purchase_p50"] || (figure(row, "wait_p50") <= 7776000) != (figure(row, "within_7776000") >= 0.5) {
			t.Fatalf("the answers differ: %v, and with no watch %v", row, plain[i])
		}
	}
	forecast := decode[struct {
		Within []struct{ Types []struct{ P float64 } }
	}](t, succeed(t, "user", "forecast", plain[0]["user"], events, "--model", events+".model", "--json")).Within
	if got := forecast[len(forecast)-1].Types[0].P; got != figure(plain[0], "within_7776000") {
		t.Errorf("the forecast gives %v, and the worklist %v", got, plain[0])
	}
	if _, added := ask("--within", "5m,1h,1d")[0]["within_604800"]; added {
		t.Error("horizons were added to those that were chosen")
	}
}
