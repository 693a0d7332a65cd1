package eval

import (
	"cmp"
	"slices"
)

// Outcome is a chance, and whether it came true: 1 or 0.
type Outcome struct{ Chance, Came, Weight float64 }

// ChanceScores compare chances with outcomes.
type ChanceScores struct {
	// Known counts the predictions whose outcome is known. Rate is the share that came true, and Expected the mean chance.
	Known    int     `json:"known"`
	Rate     float64 `json:"rate"`
	Expected float64 `json:"expected"`
	// Brier is the mean squared error of the chance.
	Brier float64 `json:"brier"`
	// AUC is the chance that a case that came true is ranked above one that did not.
	AUC         float64     `json:"auc"`
	Calibration Reliability `json:"calibration"`
	// TopTenth is of the cases with the highest chances, which a crowd of plain ones cannot flatter.
	TopTenth TopTenth `json:"top_tenth"`
	// Thresholds leaves out those that no chance reaches.
	Thresholds []Threshold `json:"thresholds"`
}

// TopTenth holds the mean chance of some cases, the share that came true, and that share over everyone's.
type TopTenth struct {
	Expected float64 `json:"expected"`
	Rate     float64 `json:"rate"`
	Lift     float64 `json:"lift"`
}

// Threshold judges acting on every chance that is at least P.
type Threshold struct {
	P         float64 `json:"threshold"`
	Flagged   float64 `json:"flagged"`
	Precision float64 `json:"precision"`
	Recall    float64 `json:"recall"`
}

var usualThresholds = []float64{0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9}

// ScoreChances scores outcomes, which it reorders. It judges a threshold beside the usual ones, unless that is 0.
func ScoreChances(outcomes []Outcome, threshold float64) ChanceScores {
	var all outcomeSums
	var byChance [bins]outcomeSums
	squares := 0.0
	for _, o := range outcomes {
		all, byChance[binOf(o.Chance)] = all.with(o), byChance[binOf(o.Chance)].with(o)
		squares += o.Weight * (o.Chance - o.Came) * (o.Chance - o.Came)
	}
	s := ChanceScores{Known: len(outcomes), Rate: all.rate(), Expected: share(all.chance, all.weight), Brier: share(squares, all.weight), Thresholds: []Threshold{}}
	var sums [bins]Bin
	for bin, t := range byChance {
		sums[bin] = Bin{Count: t.count, Predicted: float64(t.count) * share(t.chance, t.weight), Observed: float64(t.count) * t.rate()}
	}
	s.Calibration = newReliability(sums)
	s.AUC, s.TopTenth = rank(outcomes, all)
	for _, p := range slices.Compact(slices.Sorted(slices.Values(append([]float64{threshold}, usualThresholds...)))) {
		var flagged outcomeSums
		for i := 0; i < len(outcomes) && outcomes[i].Chance >= p; i++ {
			flagged = flagged.with(outcomes[i])
		}
		if p > 0 && flagged.count > 0 {
			s.Thresholds = append(s.Thresholds, Threshold{P: p, Flagged: flagged.weight / all.weight, Precision: flagged.rate(), Recall: share(flagged.came, all.came)})
		}
	}
	return s
}

// rank sorts outcomes from the highest chance down. Equal chances share their places evenly.
func rank(outcomes []Outcome, all outcomeSums) (auc float64, top TopTenth) {
	slices.SortFunc(outcomes, func(a, b Outcome) int { return cmp.Compare(b.Chance, a.Chance) })
	var above outcomeSums
	for i, tenth := 0, all.weight/10; i < len(outcomes); {
		var equal outcomeSums
		for chance := outcomes[i].Chance; i < len(outcomes) && cmp.Compare(outcomes[i].Chance, chance) == 0; i++ {
			equal = equal.with(outcomes[i])
		}
		auc += (equal.weight - equal.came) * (above.came + equal.came/2)
		part := min(max(tenth-above.weight, 0), equal.weight) / tenth
		top.Expected, top.Rate = top.Expected+part*share(equal.chance, equal.weight), top.Rate+part*equal.rate()
		above.weight, above.came = above.weight+equal.weight, above.came+equal.came
	}
	top.Lift = share(top.Rate, all.rate())
	return share(auc, all.came*(all.weight-all.came)), top
}

// outcomeSums holds weighted sums of outcomes.
type outcomeSums struct {
	count                int
	weight, chance, came float64
}

func (t outcomeSums) with(o Outcome) outcomeSums {
	return outcomeSums{t.count + 1, t.weight + o.Weight, t.chance + o.Weight*o.Chance, t.came + o.Weight*o.Came}
}

func (t outcomeSums) rate() float64 { return share(t.came, t.weight) }

// share is 0 for a part of nothing.
func share(part, whole float64) float64 {
	if whole == 0 {
		return 0
	}
	return part / whole
}
