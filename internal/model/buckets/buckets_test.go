package buckets_test

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/nextwhen/nextwhen/internal/model/buckets"
)

func TestSortAgreesWithComparisons(t *testing.T) {
	number := rapid.OneOf(rapid.Float64Min(0), rapid.Float64Range(1, 2), rapid.SampledFrom([]float64{math.Copysign(0, -1), 0, 60, math.Inf(1)}))
	rapid.Check(t, func(t *rapid.T) {
		got := rapid.SliceOfN(number, 0, 500).Draw(t, "numbers")
		want := slices.Sorted(slices.Values(got))
		if buckets.Sort(got); !slices.Equal(got, want) {
			t.Errorf("got %v", got)
		}
	})
}
