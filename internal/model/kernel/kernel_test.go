package kernel_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/internal/model/kernel"
)

// shapes draws sizes and matrices. Strides exceed the rows, so a stray write changes a value between them.
type shapes struct {
	*rand.Rand
	rows, cols, depth int
}

func (s shapes) matrix(rows, cols int) kernel.Matrix {
	m := kernel.Matrix{Stride: cols + s.IntN(5)}
	m.Data = make([]float32, rows*m.Stride+kernel.Lanes)
	for i := range m.Data {
		m.Data[i] = float32(3 * s.NormFloat64())
	}
	return m
}

func (s shapes) terms(tableRows int) []kernel.Term {
	terms := make([]kernel.Term, s.rows*s.depth)
	for i := range terms {
		terms[i] = kernel.Term{Row: int32(s.IntN(tableRows)), Weight: s.Float32()}
	}
	return terms
}

func (s shapes) tokens(tableRows int) []kernel.Token {
	tokens, term := make([]kernel.Token, s.rows), func() kernel.Term { return s.terms(tableRows)[0] }
	for i := range tokens {
		tokens[i] = kernel.Token{Cause: term().Row, Lag: term().Row}
	}
	return tokens
}

func TestEveryKernelMatchesItsTwin(t *testing.T) {
	kernels := map[string]func(s shapes, dst kernel.Matrix){
		"Product": func(s shapes, dst kernel.Matrix) {
			base := []kernel.Matrix{dst, kernel.Zero, kernel.Repeat(s.matrix(1, s.cols).Data)}[s.IntN(3)]
			kernel.Product(dst, base, s.matrix(s.rows, s.depth), s.matrix(s.depth, s.cols), s.rows, s.cols, s.depth)
		},
		"ProductT": func(s shapes, dst kernel.Matrix) {
			kernel.ProductT(dst, dst, s.matrix(s.depth, s.rows), s.matrix(s.depth, s.cols), s.rows, s.cols, s.depth)
		},
		"SumRows": func(s shapes, dst kernel.Matrix) {
			kernel.SumRows(dst.Data[:s.cols], nil, s.matrix(s.rows, s.cols), s.rows)
		},
		"Add":    func(s shapes, dst kernel.Matrix) { kernel.Add(dst, dst, s.matrix(s.rows, s.cols), s.rows, s.cols) },
		"Mul":    func(s shapes, dst kernel.Matrix) { kernel.Mul(dst, s.matrix(s.rows, s.cols), dst, s.rows, s.cols) },
		"MulAdd": func(s shapes, dst kernel.Matrix) { kernel.MulAdd(dst, s.matrix(s.rows, s.cols), dst, s.rows, s.cols) },
		"Dots": func(s shapes, dst kernel.Matrix) {
			kernel.Dots(dst.Data[:s.rows], s.matrix(s.rows, s.cols), s.matrix(s.rows, s.cols), s.cols)
		},
		"Gather": func(s shapes, dst kernel.Matrix) {
			kernel.Gather(dst, s.matrix(7, s.cols), s.terms(7), s.depth, s.cols)
		},
		"Scatter": func(s shapes, dst kernel.Matrix) {
			kernel.Scatter(dst, s.matrix(s.rows, s.cols), s.terms(s.rows), s.depth, s.cols)
		},
		"Share": func(s shapes, dst kernel.Matrix) {
			scores, open, bias := s.matrix(s.rows+1, s.cols+4), s.matrix(7, s.cols), s.matrix(14, s.cols)
			scores.Stride = dst.Stride
			for i, x := range open.Data {
				open.Data[i] = max(0, min(1, x))
			}
			mass, vote := s.matrix(1, s.cols).Data[:s.cols], s.matrix(1, s.cols).Data
			kernel.Share(scores, dst, mass, vote, &kernel.Lookups{Tokens: s.tokens(7), Open: open, Bias: bias, Votes: bias.At(7, 0)}, 0.5, 3)
			for _, result := range []kernel.Matrix{scores, kernel.Repeat(mass), kernel.Repeat(vote)} {
				for r := range s.rows {
					kernel.AddScaled(dst.Row(r, s.cols), 0.25, result.Row(r, s.cols))
				}
			}
		},
		"SiLU": func(s shapes, dst kernel.Matrix) {
			x, gain, bias := s.matrix(1, s.cols).Data, s.matrix(1, s.cols).Data, s.matrix(1, s.cols).Data
			kernel.SiLU(dst.Data, x, x[:s.cols], gain, bias)
			kernel.AddScaled(dst.Data, 3, x[:s.cols])
		},
		"Ramp": func(s shapes, dst kernel.Matrix) {
			x, gain, bias := s.matrix(1, s.cols).Data, s.matrix(1, s.cols).Data, s.matrix(1, s.cols).Data
			kernel.Ramp(dst.Data, x, x[:s.cols], gain, bias)
			kernel.AddScaled(dst.Data, 3, x[:s.cols])
		},
		"Adam": func(s shapes, dst kernel.Matrix) {
			mean, square := s.matrix(1, s.cols).Data, make([]float32, s.cols)
			for range 3 {
				step := kernel.AdamStep{Mean: 0.1, Square: 0.2, Rate: 0.5, Floor: 0.3}
				kernel.Adam(dst.Data, mean, square, s.matrix(1, s.cols).Data[:s.cols], step)
			}
		},
		"AddScaled": func(s shapes, dst kernel.Matrix) { kernel.AddScaled(dst.Data, 0.3, s.matrix(1, s.cols).Data[:s.cols]) },
	}
	for name, run := range kernels {
		for seed := range uint64(200) {
			results := make([][]float32, len(kernel.Sets()))
			for set := range results {
				r := rand.New(rand.NewPCG(seed, 0))
				s := shapes{r, 1 + r.IntN(30), kernel.Lanes * (1 + r.IntN(8)), 1 + r.IntN(20)}
				dst := s.matrix(s.rows, s.cols)
				kernel.With(set, func() { run(s, dst) })
				results[set] = dst.Data
				if !slices.EqualFunc(results[0], dst.Data, func(a, b float32) bool { return math.Abs(float64(a-b)) < 3e-4 }) {
					t.Fatalf("%s in %s differs from its twin at seed %d", name, kernel.Sets()[set], seed)
				}
			}
		}
	}
}

func TestProductOfKnownMatrices(t *testing.T) {
	b := kernel.Matrix{Data: make([]float32, 32), Stride: 16}
	b.Data[0], b.Data[15], b.Data[16], b.Data[31] = 5, 6, 7, 8
	a := kernel.Matrix{Data: []float32{1, 2, 3, 4}, Stride: 2}
	for set, name := range kernel.Sets() {
		kernel.With(set, func() {
			dst := kernel.Matrix{Data: make([]float32, 32), Stride: 16}
			corners := func() [4]float32 { return [4]float32{dst.Data[0], dst.Data[15], dst.Data[16], dst.Data[31]} }
			kernel.Product(dst, kernel.Zero, a, b, 2, 16, 2)
			if got := corners(); got != [4]float32{19, 22, 43, 50} {
				t.Errorf("%s: a·b = %v", name, got)
			}
			kernel.ProductT(dst, b, a, b, 2, 16, 2)
			if got := corners(); got != [4]float32{31, 36, 45, 52} {
				t.Errorf("%s: b + aᵀ·b = %v", name, got)
			}
		})
	}
}

func TestFunctionsMatchTheStandardLibrary(t *testing.T) {
	x, positive := make([]float32, 4096), make([]float32, 4096)
	for i := range x {
		x[i] = float32(i-2048) / 20.1
		positive[i] = float32(math.Exp(float64(x[i]) / 2))
	}
	x[0] = float32(math.NaN())
	for set, name := range kernel.Sets() {
		check := func(function string, i int, got float32, want, floor float64) {
			if math.IsNaN(want) != math.IsNaN(float64(got)) || math.Abs(float64(got)-want) > 1e-5*math.Abs(want)+floor {
				t.Fatalf("%s %s at %d: got %g, want %g", name, function, i, got, want)
			}
		}
		exp, log, silu, slope := slices.Clone(x), slices.Clone(positive), slices.Clone(x), slices.Clone(x)
		sin := slices.Clone(x)
		kernel.With(set, func() {
			kernel.Sin(sin, sin)
			kernel.Exp(exp, exp, kernel.MaxExponent)
			kernel.Log(log, log)
			kernel.SiLU(silu, slope, slope, make([]float32, len(x)), make([]float32, len(x)))
		})
		for i, v := range x {
			v, sigma := float64(v), 1/(1+math.Exp(-float64(v)))
			check("exp", i, exp[i], math.Exp(max(-kernel.MaxExponent, min(kernel.MaxExponent, v))), 0)
			check("sin", i, sin[i], math.Sin(2*math.Pi*v), 1e-6)
			check("log", i, log[i], math.Log(float64(positive[i])), 1e-7)
			check("silu", i, silu[i], v*sigma, 1e-10)
			check("slope", i, slope[i], sigma*(1+v*(1-sigma)), 2e-6)
		}
	}
}

func TestReachingOutsideAMatrixPanics(t *testing.T) {
	m := kernel.Matrix{Data: make([]float32, 32), Stride: 16}
	share := func(token kernel.Token) {
		kernel.Share(m, m, m.Data[:16], m.Data, &kernel.Lookups{Tokens: []kernel.Token{token}, Open: m, Bias: m, Votes: m}, 1, 1)
	}
	for set, name := range kernel.Sets() {
		for misuse, call := range map[string]func(){
			"rows":          func() { kernel.Product(m, m, m, m, 3, 16, 2) },
			"ragged":        func() { kernel.Add(m, m, m, 1, 8) },
			"short dst":     func() { kernel.Exp(m.Data[:16], m.Data, 1) },
			"term":          func() { kernel.Gather(m, m, []kernel.Term{{Row: 2}}, 1, 16) },
			"cause":         func() { share(kernel.Token{Cause: 2}) },
			"lag":           func() { share(kernel.Token{Lag: -1}) },
			"negative term": func() { kernel.Scatter(m, m, []kernel.Term{{Row: -1}}, 1, 16) },
		} {
			func() {
				defer func() {
					if recover() == nil {
						t.Errorf("%s: %s did not panic", name, misuse)
					}
				}()
				kernel.With(set, call)
			}()
		}
	}
}

// BenchmarkProduct reports, for each product of a prediction at 22 types and 64
// events, its share of the core's multiply-add peak in the same run.
func BenchmarkProduct(b *testing.B) {
	for set, name := range kernel.Sets()[1:] {
		for _, size := range [][3]int{{22, 16, 26}, {22, 32, 32}} {
			rows, cols, depth := size[0], size[1], size[2]
			b.Run(fmt.Sprintf("%s/%dx%dx%d", name, rows, cols, depth), func(b *testing.B) {
				dst, left, right := kernel.NewMatrix(rows, cols), kernel.NewMatrix(rows, depth), kernel.NewMatrix(depth, cols)
				kernel.With(set+1, func() {
					for b.Loop() {
						kernel.Product(dst, kernel.Zero, left, right, rows, cols, depth)
					}
					start := time.Now()
					peak := float64(kernel.Peak(1e8)) / time.Since(start).Seconds()
					b.ReportMetric(100*float64(b.N*rows*cols*depth)/b.Elapsed().Seconds()/peak, "%peak")
				})
			})
		}
	}
}
