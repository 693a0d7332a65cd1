package backtest

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/internal/forecast"
	"github.com/nextwhen/nextwhen/internal/model/totals"
	"github.com/nextwhen/nextwhen/internal/report"
	"github.com/nextwhen/nextwhen/model"
)

// TotalScores say how the forecasts of totals for one horizon did.
type TotalScores struct {
	Seconds float64 `json:"seconds"`
	// Dates counts the moments whose period was over by the end.
	Dates int          `json:"dates"`
	Total TypeTotals   `json:"total"`
	Types []TypeTotals `json:"types"`
}

// TypeTotals are the scores of one type, or of all events together.
type TypeTotals struct {
	Type   string        `json:"type,omitempty"`
	Count  PeriodScores  `json:"count"`
	Amount *PeriodScores `json:"amount,omitempty"`
}

// PeriodScores are of a count or an amount, over all dates.
type PeriodScores struct {
	SumScores
	// Baseline repeats the period before.
	Baseline SumScores `json:"baseline"`
	// Coverage is the share of dates on which the 80% interval held what came, its ends included.
	Coverage float64 `json:"coverage"`
}

func (s *PeriodScores) observe(expected, p10, p90, actual, before float64) {
	s.add(expected, actual)
	s.Baseline.add(before, actual)
	if p10 <= actual && actual <= p90 {
		s.Coverage++
	}
}

func (s *PeriodScores) finish(dates int) {
	*s = PeriodScores{*s.mean(dates), *s.Baseline.mean(dates), s.Coverage / float64(dates)}
}

// Totals returns the check of forecasts of totals, for horizons in seconds.
func Totals(within []float64) Check { return &totalsCheck{question: forecast.Question{Within: within}} }

type totalsCheck struct {
	question forecast.Question
	answers  []*forecast.Answer
	undated  bool
}

func eventsOf(users *Users, undated bool) (*forecast.Events, error) {
	return forecast.OfLog(logOf(users, undated), 1, "")
}

// Ask implements Check.
func (c *totalsCheck) Ask(ctx context.Context, m *Moment) error {
	if m.Past != nil {
		c.undated = m.Past.Undated
	}
	events, err := eventsOf(m.Users, c.undated)
	if err != nil {
		return err
	}
	answer, err := events.Forecast(ctx, m.At, c.question)
	c.answers = append(c.answers, answer)
	return err
}

// Score implements Check.
func (c *totalsCheck) Score(f *Future, r *Result) error {
	events, err := eventsOf(f.Users, c.undated)
	if err != nil {
		return err
	}
	for h, horizon := range c.answers[0].Within {
		over := slices.DeleteFunc(slices.Clone(c.answers), func(a *forecast.Answer) bool { return model.After(a.At.Time, horizon.Seconds) > f.End })
		if len(over) == 0 {
			return fmt.Errorf("the events end less than %s after the cut: cut earlier, or ask about a shorter time", display.Seconds(horizon.Seconds))
		}
		s := TotalScores{Seconds: horizon.Seconds, Dates: len(over), Total: scoreTotals(over, h, "", events.All())}
		for _, name := range scoredTypes(over[len(over)-1].Within[h].Types, f.Users.Types()) {
			s.Types = append(s.Types, scoreTotals(over, h, name, events.Of(name)))
		}
		r.Totals, r.Sections = append(r.Totals, s), append(r.Sections, s.section())
	}
	return nil
}

// scoredTypes returns the types of the last answer, and then those that came later, unless it has pooled rare ones.
func scoredTypes(rows []forecast.Row, all *event.Types) (names []string) {
	for _, row := range rows {
		if row.Type == model.OtherName {
			return names
		}
		names = append(names, row.Type)
	}
	return append(names, slices.DeleteFunc(slices.Clone(all.Names()), func(name string) bool { return slices.Contains(names, name) })...)
}

// scoreTotals scores a type, or the total if that is empty. Of a type that an answer lacks, it expected none.
func scoreTotals(answers []*forecast.Answer, h int, kind string, came totals.Series) TypeTotals {
	scores, amounts := TypeTotals{Type: kind}, PeriodScores{}
	for _, answer := range answers {
		horizon, said := &answer.Within[h], forecast.Figures{}
		if row := slices.IndexFunc(horizon.Types, func(row forecast.Row) bool { return row.Type == kind }); row >= 0 {
			said = horizon.Types[row].Figures
		} else if kind == "" {
			said = horizon.Total
		}
		at, until := answer.At.Time, model.After(answer.At.Time, horizon.Seconds)
		count, amount := came.Sum(at, until)
		countBefore, amountBefore := came.Sum(at-(until-at), at)
		scores.Count.observe(float64(said.Count), said.P10, said.P90, count, countBefore)
		if said.Amount == nil {
			amounts.observe(0, 0, 0, amount, amountBefore)
			continue
		}
		amounts.observe(float64(*said.Amount), float64(*said.AmountP10), float64(*said.AmountP90), amount, amountBefore)
		scores.Amount = &amounts
	}
	scores.Count.finish(len(answers))
	amounts.finish(len(answers))
	return scores
}

func (s *TotalScores) section() report.Section {
	all := &s.Total.Count
	section := report.Section{
		Title: "Totals within " + display.Seconds(s.Seconds),
		Summary: fmt.Sprintf("Dates scored: %s. The count of all events was off by %s (RMSE), and by %s when naively taken from the period before. The 80%% interval held it on %s of the dates.",
			display.Count(s.Dates), display.Total(all.RMSE), display.Total(all.Baseline.RMSE), display.Percent(all.Coverage)),
	}
	table := func(title string, of func(TypeTotals) *PeriodScores) {
		rows := [][]string{{title, "expected", "real", "error (RMSE)", "naive error", "in the interval"}}
		for _, kind := range append(slices.Clip(s.Types), s.Total) {
			if x := of(kind); x != nil {
				rows = append(rows, []string{
					cmp.Or(kind.Type, "in all"), display.Total(x.Expected / float64(s.Dates)), display.Total(x.Actual / float64(s.Dates)), display.Total(x.RMSE), display.Total(x.Baseline.RMSE), display.Percent(x.Coverage),
				})
			}
		}
		section.Tables = append(section.Tables, rows)
	}
	if table("mean count", func(t TypeTotals) *PeriodScores { return &t.Count }); s.Total.Amount != nil {
		table("mean amount", func(t TypeTotals) *PeriodScores { return t.Amount })
	}
	return section
}
