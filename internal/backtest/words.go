package backtest

import (
	"fmt"
	"math"

	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/internal/report"
	"github.com/nextwhen/nextwhen/model/eval"
)

func expected(c *eval.ChanceScores) string { return display.Total(c.Expected * float64(c.Known)) }
func actual(c *eval.ChanceScores) string   { return display.Total(math.Round(c.Rate * float64(c.Known))) }

// section puts a question's scores in words.
func (q *question) section(s *Scores) report.Section {
	c := &s.Chance
	section := report.Section{Title: "Watch: " + q.title()}
	outcome := "It happened"
	if q.deadline {
		section.Title, outcome = "Deadline: "+q.title(), "It was missed"
	}
	section.Summary = fmt.Sprintf("%s after %s of %s. %s", outcome, actual(c), display.Counted(c.Known, "answer"), s.verdict())
	rows := [][]string{{"", "model", "baseline", "real"}}
	add := func(name, came string, value func(*Figures) string) {
		row := []string{name, value(&s.Figures), "", came}
		if s.Baseline != nil {
			row[2] = value(s.Baseline)
		}
		rows = append(rows, row)
	}
	add("how many come true", actual(c), func(f *Figures) string { return expected(&f.Chance) })
	add("  Brier score (lower is better)", "", func(f *Figures) string { return fmt.Sprintf("%.4f", f.Chance.Brier) })
	add("  AUC", "", func(f *Figures) string { return fmt.Sprintf("%.3f", f.Chance.AUC) })
	add("  lift in the top tenth", "", func(f *Figures) string { return fmt.Sprintf("%.2f×", f.Chance.TopTenth.Lift) })
	add("  calibration error", "", func(f *Figures) string { return fmt.Sprintf("%.1f points", 100*f.Chance.Calibration.Error) })
	if s.Count != nil {
		add("count, in all", display.Total(s.Count.Actual), func(f *Figures) string { return display.Total(f.Count.Expected) })
		add("  error for one user (RMSE)", "", func(f *Figures) string { return display.Total(f.Count.RMSE) })
	}
	if s.Amount != nil {
		add("amount, in all", display.Total(s.Amount.Actual), func(f *Figures) string { return display.Total(f.Amount.Expected) })
		add("  error for one user (RMSE)", "", func(f *Figures) string { return display.Total(f.Amount.RMSE) })
	}
	if s.Until != nil {
		add("error in the time until (MAE)", "", func(f *Figures) string { return display.Seconds(f.Until.MAE) })
		for _, covered := range s.Until.Coverage {
			rows = append(rows, []string{fmt.Sprintf("  came by its p%.0f", 100*covered.Expected), display.Percent(covered.Expected), "", display.Percent(covered.Observed)})
		}
	}
	if section.Tables = append(section.Tables, rows); len(s.Cuts) > 0 {
		section.Tables = append(section.Tables, s.byCut())
	}
	section.AddChances(c)
	if s.Baseline != nil {
		section.AddRival("baseline", &s.Baseline.Chance)
	}
	return section
}

func (s *Scores) verdict() string {
	if s.Baseline == nil {
		return "The past is shorter than the time asked about, so there is no baseline, and the model extrapolates."
	}
	const baseline = "the baseline, a table of past rates by last type, recency and frequency."
	ours, theirs := s.Chance.Brier, s.Baseline.Chance.Brier
	switch {
	case ours < 0.99*theirs:
		return fmt.Sprintf("The model's error is %.0f%% under that of %s", 100*(1-ours/theirs), baseline)
	case ours > 1.01*theirs:
		return "The model does worse than " + baseline
	}
	return "The model is level with " + baseline
}

func (s *Scores) byCut() [][]string {
	rows := [][]string{{"cut", "answers", "expected", "real", "Brier score", "baseline's"}}
	for _, cut := range s.Cuts {
		row := []string{cut.Time, display.Count(cut.Chance.Known), expected(&cut.Chance), actual(&cut.Chance), fmt.Sprintf("%.4f", cut.Chance.Brier), ""}
		if cut.Baseline != nil {
			row[5] = fmt.Sprintf("%.4f", cut.Baseline.Chance.Brier)
		}
		rows = append(rows, row)
	}
	return rows
}
