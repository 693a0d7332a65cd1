package watch

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/internal/fused"
	"github.com/nextwhen/nextwhen/model/sim"
)

func TestGradientMatchesFiniteDifferences(t *testing.T) {
	job := sim.Job(sim.Planted(3, 1), sim.Options{Users: 20, Events: 10, Start: 1.8e18, Tick: time.Millisecond})
	h, err := Fit(t.Context(), job, Options{Passes: 0.1})
	if err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 1))
	q := newQuestions(job.Lower, h.Vocabulary, random)
	var samples []*model.Sample
	for _, s := range q.ask(job.Lower, 100).Samples[:13] {
		s.Weight = 0.5 + random.Float32()
		samples = append(samples, &s)
	}
	pass := newLoss(h, q, h.Vocabulary.Map(job.Lower.Types).Rows(), 16)
	pass.Load(samples, 7, false)
	tape, err := fused.NewTape(pass.Stages(), 0)
	if err != nil {
		t.Fatal(err)
	}
	loss := func(weights, gradient []float32) (sum float64) {
		losses, err := tape.Gradient(gradient, nil, weights, nil)
		if err != nil {
			t.Fatal(err)
		}
		for _, x := range losses {
			sum += float64(x)
		}
		return sum
	}
	gradient, spare := slices.Clone(h.Weights), slices.Clone(h.Weights)
	loss(h.Weights, gradient)
	for number, block := range h.layout.Blocks {
		const step = 2e-3
		up, down, want := slices.Clone(h.Weights), slices.Clone(h.Weights), 0.0
		for i, g := range block.Of(gradient).Data {
			direction := float32(random.NormFloat64())
			block.Of(up).Data[i] += step * direction
			block.Of(down).Data[i] -= step * direction
			want += float64(g * direction)
		}
		if got := (loss(up, spare) - loss(down, spare)) / (2 * step); want == 0 || math.Abs(got-want) > 0.01+0.01*math.Abs(want) {
			t.Errorf("block %d: the loss has slope %v, and its gradient says %v", number, got, want)
		}
	}
}
