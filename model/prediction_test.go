package model_test

import (
	"cmp"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/nextwhen/nextwhen/model"
)

func TestLikeliestIsTheHeadOfAStableSort(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		chance := rapid.OneOf(rapid.Float32Range(0, 1), rapid.SampledFrom([]float32{0, 0.25, 1}))
		chances, top := rapid.SliceOfN(chance, rapid.IntRange(0, 200).Draw(t, "least"), 200).Draw(t, "chances"), rapid.IntRange(0, 12).Draw(t, "top")
		var want []model.Candidate
		for row, p := range chances {
			want = append(want, model.Candidate{Row: row, P: float64(p)})
		}
		slices.SortStableFunc(want, func(a, b model.Candidate) int { return cmp.Compare(b.P, a.P) })
		stale := []model.Candidate{{Type: "stale", Row: 7, P: 2}}
		if got := model.Likeliest(stale, chances, top); !slices.Equal(got, want[:min(top, len(want))]) {
			t.Fatalf("got %v", got)
		}
	})
}

func TestLikeliestNamesRowsThatExistWhateverTheChances(t *testing.T) {
	chances := slices.Repeat([]float32{0.5, 0.1, 0.2, float32(math.NaN()), 0.3, 0.1, 0.1}, 20)
	for _, c := range model.Likeliest(nil, chances, len(chances)) {
		if c.Row < 0 || c.Row >= len(chances) {
			t.Fatalf("row %d", c.Row)
		}
	}
}
