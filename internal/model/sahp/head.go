package sahp

import (
	"math"

	"github.com/nextwhen/nextwhen/internal/model/fused"
	"github.com/nextwhen/nextwhen/internal/model/kernel"
	"github.com/nextwhen/nextwhen/internal/model/neural"
)

// The places of a type's outputs, and of its offsets.
const (
	mu = iota
	eta
	gamma
	logScale

	outputs = logScale
)

// exponentLimit clamps exponents. Past it, softplus(x) is x to within float32.
const exponentLimit = 20

// head gives each type an intensity that decays from a start to a level:
//
//	μ = gelu(h·W_μ),  η = gelu(h·W_η),  γ = softplus(h·W_γ)
//	rate(z) = scale·softplus(μ + (η − μ)·exp(−γ·z))
//
// gelu keeps the softplus above 0.6, so each type also learns a scale.
type head struct {
	*batch
	// middles holds the z at which each bin is evaluated.
	middles []float32
	// For each history and type: its curve, and in each bin exp(−γ·z) and the softplus's slope.
	curves         []curve
	decays, slopes []float32
	// Scratch.
	logs   []float32
	linear [outputs][]float32
}

// curve holds μ, η and γ, each one's slope in its linear input, and the scale.
type curve struct {
	value, slope [outputs]float32
	scale        float32
}

func newHead(b *batch) *head {
	all := b.capacity * b.rows
	s := &head{
		batch: b, middles: make([]float32, neural.Bins),
		curves: make([]curve, all), decays: kernel.Alloc(all * neural.Bins), slopes: kernel.Alloc(all * neural.Bins), logs: kernel.Alloc(all * neural.Bins),
	}
	for i := range s.linear {
		s.linear[i] = make([]float32, b.rows)
	}
	starts := b.frame.Clock.Bins
	for bin, start := range starts {
		end := start + 2 // a wait lasts 1 on average, wherever it has got to
		if bin+1 < len(starts) {
			end = starts[bin+1]
		}
		s.middles[bin] = float32(start+end) / 2
	}
	return s
}

func (s *head) Shape() fused.Shape {
	return fused.Shape{Name: "head", Weights: s.headSize, Out: len(s.decays)}
}

func gelu(x float64) (y, slope float64) {
	below := (1 + math.Erf(x/math.Sqrt2)) / 2
	return x * below, below + x*math.Exp(-x*x/2)/math.Sqrt(2*math.Pi)
}

func softplus(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) }

func (s *head) Forward(x *fused.Values) {
	for _, site := range s.Sites {
		_, h := s.state(site, x.In)
		for i := range outputs {
			kernel.Dots(s.linear[i], h, s.readout.In(x.Weights).At(0, i*s.width), s.width)
		}
		for u := range s.rows {
			s.curves[site.Slot*s.rows+u] = s.curveOf(u, s.offsets.In(x.Weights).Row(u, kernel.Lanes))
		}
	}
	curves := s.curves[:len(s.Sites)*s.rows]
	size := len(curves) * neural.Bins
	each := func(visit func(c *curve, at int, z float32)) {
		for i := range curves {
			for bin, z := range s.middles {
				visit(&curves[i], i*neural.Bins+bin, z)
			}
		}
	}
	each(func(c *curve, at int, z float32) { s.decays[at] = -c.value[gamma] * z })
	kernel.Exp(s.decays, s.decays[:size], exponentLimit)
	each(func(c *curve, at int, _ float32) { x.Out[at] = c.value[mu] + (c.value[eta]-c.value[mu])*s.decays[at] })
	// softplus(y) = y − ln σ(y), which cannot overflow as y is above −0.2.
	each(func(_ *curve, at int, _ float32) { s.slopes[at] = -x.Out[at] })
	kernel.Exp(s.slopes, s.slopes[:size], exponentLimit)
	each(func(_ *curve, at int, _ float32) { s.slopes[at] = 1 / (1 + s.slopes[at]) })
	kernel.Log(s.logs, s.slopes[:size])
	each(func(c *curve, at int, _ float32) { x.Out[at] = c.scale * (x.Out[at] - s.logs[at]) })
}

func (s *head) curveOf(u int, offsets []float32) (c curve) {
	for _, i := range [...]int{mu, eta} {
		y, slope := gelu(float64(s.linear[i][u] + offsets[i]))
		c.value[i], c.slope[i] = float32(y), float32(slope)
	}
	y := softplus(float64(s.linear[gamma][u] + offsets[gamma]))
	c.value[gamma], c.slope[gamma] = float32(y), float32(-math.Expm1(-y))
	c.scale = float32(math.Exp(max(-exponentLimit, min(exponentLimit, float64(offsets[logScale])))))
	return c
}

func (s *head) Backward(x, dx *fused.Values) {
	for _, site := range s.Sites {
		_, h := s.state(site, x.In)
		_, dH := s.state(site, dx.In)
		clear(dH.Data[:s.rows*s.width])
		for u := range s.rows {
			first := (site.Slot*s.rows + u) * neural.Bins
			c, dOffsets := &s.curves[site.Slot*s.rows+u], s.offsets.In(dx.Weights).Row(u, kernel.Lanes)
			var dMu, dEta, dGamma, dLogScale float32
			for bin, z := range s.middles {
				dRate, decay := dx.Out[first+bin], s.decays[first+bin]
				d := dRate * c.scale * s.slopes[first+bin]
				dMu, dEta, dGamma = dMu+d*(1-decay), dEta+d*decay, dGamma-d*decay*z
				dLogScale += dRate * x.Out[first+bin]
			}
			dOffsets[logScale] += dLogScale
			for i, d := range [outputs]float32{dMu, dEta, dGamma * (c.value[eta] - c.value[mu])} {
				d *= c.slope[i]
				dOffsets[i] += d
				kernel.AddScaled(s.readout.In(dx.Weights).At(u, i*s.width).Data, d, h.Row(u, s.width))
				kernel.AddScaled(dH.Row(u, s.width), d, s.readout.In(x.Weights).At(u, i*s.width).Data[:s.width])
			}
		}
	}
}
