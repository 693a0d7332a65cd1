package families_test

import (
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
)

func TestWaitsAndChancesNeverContradictEachOther(t *testing.T) {
	eachFamily(t, func(t *testing.T, options families.Options) {
		for _, job := range []model.Job{smallJob(), officeJob()} {
			m := mustFit(t, job, options).Model
			horizon := m.Domain().Horizon
			// spans run from a thousandth of the model's horizon to a thousand times it.
			spans := rapid.Map(rapid.IntRange(-300, 300), func(power int) float64 { return horizon * math.Pow(10, float64(power)/100) })
			rapid.Check(t, func(t *rapid.T) {
				history := &job.Upper.Samples[rapid.IntRange(0, len(job.Upper.Samples)-1).Draw(t, "sample")].History
				silence, within := rapid.OneOf(rapid.Just(0.0), spans).Draw(t, "silence"), rapid.SliceOfN(spans, 1, 3).Draw(t, "within")
				p := model.NewOracle(m, job.Upper.Types, model.Query{Within: within}).Predict(history, silence)
				for quantile, wait := range map[float64]float64{0.1: p.Wait.P10, 0.5: p.Wait.P50, 0.9: p.Wait.P90} {
					for _, c := range p.Within {
						if math.Abs(c.P-quantile) > 1e-4 && (wait <= c.Seconds) != (c.P > quantile) {
							t.Fatalf("the wait's quantile %g is %g s, but the chance within %g s is %g", quantile, wait, c.Seconds, c.P)
						}
					}
				}
			})
		}
	})
}
