package boost_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/nextwhen/nextwhen/internal/model/boost"
	"github.com/nextwhen/nextwhen/internal/model/kernel"
)

// The hazard is high only from a number's 20th level on, and for odd categories. A third feature is noise.
func TestAForestFindsAThresholdAndASetOfCategories(t *testing.T) {
	const rows, lastBin = 20_000, 3
	hazard := func(row []uint8) float64 {
		if row[0] >= 20 && row[1]%2 == 1 {
			return 0.6
		}
		return 0.1
	}
	random := rand.New(rand.NewPCG(1, 1))
	p := &boost.Problem{
		Stride: 3, Columns: []boost.Column{{Levels: 32, Key: true}, {Levels: 6, Category: true, Key: true}, {Levels: 32}},
		Groups: [boost.Groups]int{0, 1, 2, lastBin}, Repeats: 1, Random: random, Step: func() error { return nil },
	}
	held := make([]bool, rows)
	for i := range held {
		row, label := []uint8{uint8(random.IntN(32)), uint8(random.IntN(6)), uint8(random.IntN(32))}, boost.Label{Bin: lastBin, Share: 1}
		for bin := lastBin; bin >= 0; bin-- {
			if random.Float64() < hazard(row) {
				label = boost.Label{Bin: uint8(bin), Occurs: true}
			}
		}
		p.Rows, p.Labels, held[i] = append(p.Rows, row...), append(p.Labels, label), i%5 == 0
	}
	forest, err := boost.Grow(p, kernel.Alloc(rows*boost.Width), held)
	if err != nil || forest == nil {
		t.Fatalf("no forest: %v", err)
	}
	if err := forest.Refit(p, kernel.Alloc(rows*boost.Width)); err != nil {
		t.Fatal(err)
	}
	logOdds, scratch := kernel.Alloc(boost.Width), make([]kernel.Term, boost.MaxTrees)
	for _, row := range [][]uint8{{19, 1, 9}, {20, 1, 9}, {25, 2, 9}, {25, 5, 9}, {0, 3, 9}} {
		forest.Predict(logOdds, row, scratch)
		if got := 1 / (1 + math.Exp(-float64(logOdds[0]))); math.Abs(got-hazard(row)) > 0.08 {
			t.Errorf("the hazard of %v is %.2f, want %v", row, got, hazard(row))
		}
	}
}
