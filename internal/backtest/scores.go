package backtest

import (
	"math"
	"slices"

	"github.com/nextwhen/nextwhen/model/eval"
)

// Scores are those of one watch or deadline. For a deadline, the chance is that of a miss.
type Scores struct {
	Type    string  `json:"type"`
	Seconds float64 `json:"seconds"`
	Figures
	// Baseline is nil if the past of some cut was too short to make one.
	Baseline *Figures `json:"baseline"`
	// Cuts has the figures of each, if there are several.
	Cuts []CutScores `json:"cuts,omitempty"`
}

// CutScores are those of the answers that one cut's model gave.
type CutScores struct {
	Time string `json:"time"`
	Figures
	Baseline *Figures `json:"baseline"`
}

// Figures compare some guesses with what came.
type Figures struct {
	Chance eval.ChanceScores `json:"chance"`
	Count  *SumScores        `json:"count,omitempty"`
	Amount *SumScores        `json:"amount,omitempty"`
	Until  *WaitScores       `json:"until,omitempty"`
}

// SumScores holds the totals over all answers, and the error of one.
type SumScores struct {
	Expected float64 `json:"expected"`
	Actual   float64 `json:"actual"`
	RMSE     float64 `json:"rmse"`
	MAE      float64 `json:"mae"`
}

// WaitScores judge the time to the first occurrence.
type WaitScores struct {
	// MAE is the error of the median in seconds, with both it and the true wait cut at the watch's time.
	MAE float64 `json:"mae"`
	// Coverage has each of the model's quantiles that ever fell within that time.
	Coverage []Coverage `json:"coverage,omitempty"`
}

// Coverage is the share of so many waits that ended by their predicted quantile.
type Coverage struct {
	Expected float64 `json:"expected"`
	Observed float64 `json:"observed"`
	Count    int     `json:"count"`
}

func (q *question) score(truths []truth, cuts []Cut) Scores {
	s := Scores{Type: q.Type, Seconds: q.Seconds}
	s.Figures, s.Baseline = q.both(q.answers, truths)
	for from := 0; from < len(q.answers) && len(cuts) > 1; {
		cut, until := q.answers[from].cut, from
		for until < len(q.answers) && q.answers[until].cut == cut {
			until++
		}
		c := CutScores{Time: cuts[cut].Time}
		c.Figures, c.Baseline = q.both(q.answers[from:until], truths[from:until])
		s.Cuts, from = append(s.Cuts, c), until
	}
	return s
}

func (q *question) both(answers []answer, truths []truth) (ours Figures, simple *Figures) {
	if ours = q.figures(answers, truths, func(a *answer) guess { return a.model }); ours.Until != nil {
		ours.Until.Coverage = coverage(answers, truths)
	}
	if !slices.ContainsFunc(answers, func(a answer) bool { return math.IsNaN(a.simple.chance) }) {
		simple = new(q.figures(answers, truths, func(a *answer) guess { return a.simple }))
	}
	return ours, simple
}

func (q *question) figures(answers []answer, truths []truth, of func(*answer) guess) Figures {
	chances := make([]eval.Outcome, len(answers))
	var count, amount, wait SumScores
	for i, t := range truths {
		g := of(&answers[i])
		if chances[i] = (eval.Outcome{Chance: g.chance, Came: t.came(), Weight: 1}); q.deadline {
			chances[i].Chance, chances[i].Came = 1-g.chance, 1-t.came()
		}
		count.add(g.count, t.count)
		amount.add(g.amount, t.amount)
		wait.add(min(g.wait, q.Seconds), min(t.wait, q.Seconds))
	}
	f := Figures{Chance: eval.ScoreChances(chances, q.Threshold)}
	if !q.deadline {
		f.Count, f.Amount, f.Until = count.mean(len(truths)), amount.mean(len(truths)), &WaitScores{MAE: wait.MAE / float64(len(truths))}
	}
	return f
}

func (s *SumScores) add(expected, actual float64) {
	*s = SumScores{s.Expected + expected, s.Actual + actual, s.RMSE + (expected-actual)*(expected-actual), s.MAE + math.Abs(expected-actual)}
}

// mean turns sums over so many answers into scores. It returns nil if any was unknown.
func (s SumScores) mean(answers int) *SumScores {
	if math.IsNaN(s.Expected) {
		return nil
	}
	s.RMSE, s.MAE = math.Sqrt(s.RMSE/float64(answers)), s.MAE/float64(answers)
	return &s
}

func coverage(answers []answer, truths []truth) []Coverage {
	all := []Coverage{{Expected: 0.1}, {Expected: 0.5}, {Expected: 0.9}}
	for i, a := range answers {
		for k, quantile := range [...]float64{a.earliest, a.model.wait, a.late} {
			if quantile > a.seconds {
				continue
			}
			if all[k].Count++; truths[i].wait <= quantile {
				all[k].Observed++
			}
		}
	}
	all = slices.DeleteFunc(all, func(c Coverage) bool { return c.Count == 0 })
	for i := range all {
		all[i].Observed /= float64(all[i].Count)
	}
	return all
}
