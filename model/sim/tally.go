package sim

import (
	"math"

	"github.com/nextwhen/nextwhen/event"
)

// tally sums one row over rollouts. At each drawn event it takes the chance that
// the row had of being picked, which tells of a rare type that no rollout holds.
type tally struct {
	now outcome
	// sum and squares are over rollouts, and cross sums occurred·risked.
	sum, squares outcome
	cross        float64
}

// outcome is what one rollout says of a row.
type outcome struct {
	// occurred is 1 or 0, unless the rollout was extrapolated. risked sums the row's chances until it occurred, so both have the same mean.
	occurred, risked float64
	// expected sums all its chances.
	expected float64
}

type tallies []tally

func (all tallies) addEvent(picked event.Type, shares []float32) {
	total := 0.0 // just under 1, if Other is not shown
	for _, share := range shares {
		total += float64(share)
	}
	for row, share := range shares {
		now, chance := &all[row].now, float64(share)/total
		now.risked, now.expected = now.risked+(1-now.occurred)*chance, now.expected+chance
	}
	all[picked].now.occurred = 1
}

// addCounts takes the expected counts of events that were not drawn, as if they came at steady rates.
func (all tallies) addCounts(counts []float64) {
	for row, count := range counts {
		now := &all[row].now
		chance := (1 - now.occurred) * -math.Expm1(-count)
		*now = outcome{now.occurred + chance, now.risked + chance, now.expected + count}
	}
}

func (all tallies) endRollout() {
	for row := range all {
		t, x := &all[row], all[row].now
		t.sum = outcome{t.sum.occurred + x.occurred, t.sum.risked + x.risked, t.sum.expected + x.expected}
		t.squares = outcome{t.squares.occurred + x.occurred*x.occurred, t.squares.risked + x.risked*x.risked, t.squares.expected + x.expected*x.expected}
		t.cross, t.now = t.cross+x.occurred*x.risked, outcome{}
	}
}

// estimate blends the two measures of the chance P: risked varies less for a rare type, and
// occurred for a likely one. For steady rates, the best share of risked is −(1−P)·ln(1−P)/P.
func (t *tally) estimate(rollouts, weight float64) Estimate {
	share, rough := 0.0, t.sum.risked/rollouts
	if 0 < rough && rough < 1 {
		share = -(1 - rough) * math.Log1p(-rough) / rough
	}
	p := min(1, (share*t.sum.risked+(1-share)*t.sum.occurred)/rollouts)
	squares := share*share*t.squares.risked + 2*share*(1-share)*t.cross + (1-share)*(1-share)*t.squares.occurred
	count := t.sum.expected / rollouts
	// Rollouts that all agree are not exact: one more might have differed.
	standardError := func(mean, squares float64) float64 {
		return weight * math.Sqrt(max(squares/rollouts-mean*mean, min(1, mean*mean)/rollouts)/rollouts)
	}
	return Estimate{P: weight * p, PError: standardError(p, squares), Count: weight * count, CountError: standardError(count, t.squares.expected)}
}
