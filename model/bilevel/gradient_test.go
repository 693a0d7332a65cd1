package bilevel_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/attention"
	"github.com/nextwhen/nextwhen/internal/model/sahp"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/bilevel"
	"github.com/nextwhen/nextwhen/model/sim"
	"github.com/nextwhen/nextwhen/model/theta"
)

// point is a network at weights and a mask where no gradient is trivially zero.
type point struct {
	*bilevel.Probe
	problem       bilevel.Problem
	samples       []*model.Sample
	weights, mask []float32
	random        *rand.Rand
}

func eachNetwork(t *testing.T, check func(*testing.T, point)) {
	// Dated, censored, weighted, and of every length from 1.
	job := sim.Job(sim.Planted(4, 1), sim.Options{Users: 20, Duration: 2 * time.Minute, Start: 1.8e18, Leavers: 0.3, Tick: time.Millisecond})
	for i := range 60 {
		job.Lower.Samples[i].Weight = 0.5 + float32(i%3)/2
	}
	// Some are long enough to have older events and a summary, and most have attributes.
	long := sim.Job(sim.Planted(4, 1), sim.Options{Users: 5, Events: 100, Start: 1.8e18, Tick: time.Millisecond}).Lower.Samples
	for i := 0; i < 60; i += 7 {
		job.Lower.Samples[i].History = long[35+i].History
	}
	for i, s := range job.Lower.Samples {
		if i%5 != 0 {
			s.History.Entries[len(s.History.Entries)-1].Attributes = &event.Attributes{
				event.NewAmount("price", float64(i%11)), event.NewNumber("age", float64(i%13)), event.NewCategory("plan", strconv.Itoa(i%2)),
			}
		}
	}
	fitSAHP := func(shape sahp.Shape) func() (bilevel.Problem, error) {
		return func() (bilevel.Problem, error) {
			m, err := sahp.Fit(t.Context(), job, shape, bilevel.Options{})
			if err != nil {
				return bilevel.Problem{}, err
			}
			return m.Problem(job.Lower.Types), nil
		}
	}
	for name, fit := range map[string]func() (bilevel.Problem, error){
		"attention": func() (bilevel.Problem, error) {
			m, err := attention.Fit(t.Context(), job, bilevel.Options{})
			if err != nil {
				return bilevel.Problem{}, err
			}
			return m.Problem(job.Lower.Types), nil
		},
		"sahp":      fitSAHP(sahp.Shape{Layers: 1, Heads: 1}),
		"deep sahp": fitSAHP(sahp.Shape{Layers: 3, Heads: 3}),
	} {
		t.Run(name, func(t *testing.T) {
			problem, err := fit()
			if err != nil {
				t.Fatal(err)
			}
			p := point{problem: problem, weights: slices.Clone(problem.Weights), random: rand.New(rand.NewPCG(1, 2))}
			if p.Probe, err = bilevel.NewProbe(problem); err != nil {
				t.Fatal(err)
			}
			for i := range p.weights {
				p.weights[i] += float32(0.05 * p.random.NormFloat64())
			}
			p.mask = make([]float32, theta.Size(problem.Vocabulary.Rows()))
			for i := range p.mask {
				p.mask[i] = 0.3 + 0.7*p.random.Float32()
			}
			for i := range 60 {
				p.samples = append(p.samples, &job.Lower.Samples[i])
			}
			check(t, p)
		})
	}
}

// checkSlope compares a gradient with a central difference of f, along a
// direction that mixes the gradient's own with noise: so a wrong entry shows,
// and so does one that is wrongly zero.
func (p point) checkSlope(t *testing.T, name string, x, gradient []float32, tolerance float64, f func() float64) {
	t.Helper()
	norm := math.Sqrt(dot(gradient, gradient))
	direction := make([]float32, len(x))
	for i, g := range gradient {
		direction[i] = g/float32(norm) + float32(p.random.NormFloat64()/math.Sqrt(float64(len(x))))
	}
	const step = 0.005
	saved := slices.Clone(x)
	at := func(distance float32) float64 {
		defer copy(x, saved)
		for i := range x {
			x[i] += distance * direction[i]
		}
		return f()
	}
	got, want := dot(gradient, direction), (at(step)-at(-step))/(2*step)
	if !(math.Abs(got-want) <= tolerance*math.Abs(want)+1e-5) || norm < 1e-4 {
		t.Errorf("%s: the gradient (of length %g) gives a slope of %g, and differences %g", name, norm, got, want)
	}
}

func dot(a, b []float32) (sum float64) {
	for i := range a {
		sum += float64(a[i]) * float64(b[i])
	}
	return sum
}

func TestGradientsMatchFiniteDifferences(t *testing.T) {
	eachNetwork(t, func(t *testing.T, p point) {
		for _, dropout := range []bool{false, true} {
			dWeights, dMask, err := p.Gradient(p.samples, p.weights, p.mask, dropout)
			if err != nil {
				t.Fatal(err)
			}
			loss := func() float64 { return p.Loss(p.samples, p.weights, p.mask, dropout) }
			for i, block := range p.problem.Layout.Blocks {
				p.checkSlope(t, "block "+string(rune('a'+i)), block.Of(p.weights).Data, block.Of(dWeights).Data, 0.01, loss)
			}
			p.checkSlope(t, "mask", p.mask, dMask, 0.01, loss)
		}
	})
}

func TestHypergradientMatchesFiniteDifferences(t *testing.T) {
	eachNetwork(t, func(t *testing.T, p point) {
		size := float32(0.2)
		if strings.HasSuffix(t.Name(), "attention") {
			size = 0.01 // its votes are so steep that plain descent would diverge
		}
		lower, upper := [][]*model.Sample{p.samples[:20], p.samples[20:40]}, p.samples[40:]
		descend := func() [][]float32 {
			path := [][]float32{p.weights}
			for _, batch := range lower {
				weights := slices.Clone(path[len(path)-1])
				gradient, _, err := p.Gradient(batch, weights, p.mask, true)
				if err != nil {
					t.Fatal(err)
				}
				for i, g := range gradient {
					weights[i] -= size * g
				}
				path = append(path, weights)
			}
			return path
		}
		path := descend()
		total, err := p.Hypergradient(lower, upper, path, p.mask, size)
		if err != nil {
			t.Fatal(err)
		}
		p.checkSlope(t, "all terms", p.mask, total, 0.02, func() float64 { return p.Loss(upper, descend()[len(lower)], p.mask, false) })

		// The direct term could hide a fault in the others, so check them alone too.
		served := slices.Clone(p.mask)
		_, direct, err := p.Gradient(upper, path[len(lower)], served, false)
		if err != nil {
			t.Fatal(err)
		}
		for i := range total {
			total[i] -= direct[i]
		}
		p.checkSlope(t, "the terms through the weights", p.mask, total, 0.02, func() float64 { return p.Loss(upper, descend()[len(lower)], served, false) })
	})
}
