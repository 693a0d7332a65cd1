package markov_test

import (
	"math"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/markov"
	"github.com/nextwhen/nextwhen/model"
)

// observed returns a baseline that has seen one user with the given gaps, in seconds.
func observed(query model.Query, gaps []int) (*markov.Running, *event.History, *event.Types) {
	types, h := event.NewTypes("a", "b"), &event.History{Entries: []event.Entry{{}}}
	running := markov.NewRunning(types, query)
	for i, gap := range gaps {
		h.Entries = append(h.Entries, event.Entry{Time: h.Last().Time + event.Time(gap)*event.Time(time.Second), Type: event.Type(i % 2)})
		running.Observe(h)
	}
	return running, h, types
}

func TestABaselinesWaitsAgreeWithItsChances(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		query, silence := model.DefaultQuery(), float64(rapid.IntRange(0, 5000).Draw(r, "silence"))
		running, h, types := observed(query, rapid.SliceOfN(rapid.IntRange(0, 1000), 1, 30).Draw(r, "gaps"))
		for _, p := range []*model.Prediction{running.Predict(h, silence), model.NewOracle(markov.OfHistory(h, types), types, query).Predict(h, silence)} {
			for level, wait := range map[float64]float64{0.1: p.Wait.P10, 0.5: p.Wait.P50, 0.9: p.Wait.P90} {
				for _, within := range p.Within {
					if math.Abs(within.P-level) > 1e-6 && (within.P > level) != (wait <= within.Seconds) {
						r.Fatalf("the %v quantile is %v, but the chance is %+v", level, wait, within)
					}
				}
			}
		}
	})
}

func TestABaselineSetsNoDeadlinePastItsLongestGap(t *testing.T) {
	for quantile, bounded := range map[float64]bool{0.5: true, 0.999: false} {
		running, h, _ := observed(model.Query{Overdue: quantile}, []int{5, 4, 10, 2, 3})
		if deadline := running.Predict(h, 0).Overdue; bounded && deadline > 11 || !bounded && !math.IsInf(deadline, 1) {
			t.Errorf("the deadline at %v is %v", quantile, deadline)
		}
	}
}
