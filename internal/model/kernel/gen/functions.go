package main

import (
	"math"
	"slices"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

const mantissaBits = operand.U8(23)

// polynomial holds its coefficients in registers, but for the highest: AVX2 has none to spare.
type polynomial struct {
	isa
	lower   []reg.VecVirtual
	highest float64
}

func (s isa) newPolynomial(coefficients []float64) polynomial {
	p := polynomial{isa: s, highest: coefficients[len(coefficients)-1]}
	for _, c := range coefficients[:len(coefficients)-1] {
		p.lower = append(p.lower, s.constant(c))
	}
	return p
}

// at returns Σ coefficients[i]·xⁱ, by Horner's rule.
func (p polynomial) at(x reg.VecVirtual) reg.VecVirtual {
	sum := p.constant(p.highest)
	for _, c := range slices.Backward(p.lower) {
		build.VFMADD213PS(c, x, sum)
	}
	return sum
}

// exponential holds the constants of exp(sign·x), with x clamped to ±limit.
type exponential struct {
	isa
	low, high, scale reg.VecVirtual
	series           polynomial
}

func (e exponential) one() reg.VecVirtual { return e.series.lower[0] }

func (s isa) newExponential(limit reg.VecVirtual, sign float64) exponential {
	e := exponential{isa: s, low: s.zero(), high: limit, scale: s.constant(sign * math.Log2E)}
	build.VSUBPS(limit, e.low, e.low)
	if s.lanes == 16 {
		// The minimax polynomial for 2^f, which is within 9e-8 for 0 ≤ f ≤ 1.
		e.series = s.newPolynomial([]float64{1, 0.693151312, 0.24016445, 0.0557999134, 0.00901702996, 0.00186713021})
		return e
	}
	// Taylor's series for 2^f, which is within 2e-7 for |f| ≤ ½.
	var terms []float64
	for i, term := 0, 1.0; i <= 6; i++ {
		terms = append(terms, term)
		term *= math.Ln2 / float64(i+1)
	}
	e.series = s.newPolynomial(terms)
	return e
}

// of splits the power of two into a whole part, added to the exponent bits, and a fraction.
func (e exponential) of(x operand.Op) reg.VecVirtual {
	power, fraction := e.vec(), e.vec()
	build.VMINPS(x, e.high, power) // in this order, NaN stays NaN
	build.VMAXPS(power, e.low, power)
	build.VMULPS(e.scale, power, power)
	if e.lanes == 16 { // AVX-512 has an instruction for each half of that
		const downwards = operand.U8(9)
		build.VREDUCEPS(downwards, power, fraction)
		y := e.series.at(fraction)
		build.VSCALEFPS(power, y, y)
		return y
	}
	whole := e.vec()
	build.VCVTPS2DQ(power, whole)
	build.VCVTDQ2PS(whole, fraction)
	build.VSUBPS(fraction, power, fraction)
	y := e.series.at(fraction)
	build.VPSLLD(mantissaBits, whole, whole)
	build.VPADDD(whole, y, y)
	return y
}

func (s isa) exp() {
	s.function("exp", "func(dst, x *float32, n int, limit float32)")
	dst, x, e := load("dst"), load("x"), s.newExponential(s.scalar("limit"), 1)
	s.eachVector("n", func(at func(reg.Register) operand.Mem) { build.VMOVUPS(e.of(at(x)), at(dst)) })
	leave()
}

// silu writes y = x·σ(x) and, before it, its slope σ + y·(1 − σ). The exponential's sign is −1.
func (e exponential) silu(dst, slope operand.Mem, x reg.VecVirtual) {
	sigma, one := e.of(x), e.one()
	build.VADDPS(one, sigma, sigma)
	build.VDIVPS(sigma, one, sigma)
	build.VMULPS(x, sigma, x)
	rest := e.vec()
	build.VSUBPS(sigma, one, rest)
	build.VFMADD231PS(x, rest, sigma)
	build.VMOVUPS(sigma, slope)
	build.VMOVUPS(x, dst)
}

func (s isa) silu() {
	s.function("silu", "func(dst, slope, x, gain, bias *float32, n int, limit float32)")
	s.activate(s.newExponential(s.scalar("limit"), -1).silu)
}

// ramp stores y = σ·(x + 1 − σ) − ¼ and, before it, its slope σ = (x + 1)/2, clamped to [0, 1].
func (s isa) ramp() {
	s.function("ramp", "func(dst, slope, x, gain, bias *float32, n int)")
	zero, quarter, half, one := s.zero(), s.constant(0.25), s.constant(0.5), s.constant(1)
	s.activate(func(dst, slope operand.Mem, x reg.VecVirtual) {
		sigma := s.vec()
		build.VADDPS(one, x, x)
		build.VMULPS(half, x, sigma)
		build.VMINPS(sigma, one, sigma)
		build.VMAXPS(sigma, zero, sigma)
		build.VSUBPS(sigma, x, x)
		build.VFMSUB213PS(quarter, sigma, x)
		build.VMOVUPS(sigma, slope)
		build.VMOVUPS(x, dst)
	})
}

// activate applies an activation to (1 + gain)·x + bias.
func (s isa) activate(write func(dst, slope operand.Mem, x reg.VecVirtual)) {
	dst, slope, x, gain, bias := load("dst"), load("slope"), load("x"), load("gain"), load("bias")
	s.eachVector("n", func(at func(reg.Register) operand.Mem) {
		v := s.vec()
		build.VMOVUPS(at(x), v)
		build.VFMADD231PS(at(gain), v, v)
		build.VADDPS(at(bias), v, v)
		write(at(dst), at(slope), v)
	})
	leave()
}

// log splits x into 2^e·m with m in [√½, √2), and sums ln m = 2·atanh((m−1)/(m+1)).
func (s isa) log() {
	s.function("log", "func(dst, x *float32, n int)")
	dst, x := load("dst"), load("x")
	least, one, ln2 := s.constant(math.Sqrt2/2), s.constant(1), s.constant(math.Ln2)
	series := s.newPolynomial([]float64{2, 2. / 3, 2. / 5, 2. / 7})
	s.eachVector("n", func(at func(reg.Register) operand.Mem) {
		m, e, t := s.vec(), s.vec(), s.vec()
		build.VMOVUPS(at(x), m)
		build.VPSUBD(least, m, e)
		build.VPSRAD(mantissaBits, e, e)
		build.VPSLLD(mantissaBits, e, t)
		build.VPSUBD(t, m, m)
		build.VADDPS(one, m, t)
		build.VSUBPS(one, m, m)
		build.VDIVPS(t, m, m)
		build.VMULPS(m, m, t)
		y := series.at(t)
		build.VMULPS(m, y, y)
		build.VCVTDQ2PS(e, e)
		build.VFMADD231PS(ln2, e, y)
		build.VMOVUPS(y, at(dst))
	})
	leave()
}

// sin drops whole turns, and sums Taylor's series on the half turn either way that is left.
func (s isa) sin() {
	s.function("sin", "func(dst, x *float32, n int)")
	dst, x := load("dst"), load("x")
	var terms []float64
	for i, term := 1.0, 2*math.Pi; i <= 17; i += 2 {
		terms = append(terms, term)
		term *= -4 * math.Pi * math.Pi / ((i + 1) * (i + 2))
	}
	series := s.newPolynomial(terms)
	s.eachVector("n", func(at func(reg.Register) operand.Mem) {
		turn, square := s.vec(), s.vec()
		build.VMOVUPS(at(x), turn)
		build.VCVTPS2DQ(turn, square)
		build.VCVTDQ2PS(square, square)
		build.VSUBPS(square, turn, turn)
		build.VMULPS(turn, turn, square)
		y := series.at(square)
		build.VMULPS(turn, y, y)
		build.VMOVUPS(y, at(dst))
	})
	leave()
}

func (s isa) axpy() {
	s.function("axpy", "func(dst, x *float32, n int, scale float32)")
	dst, x, scale := load("dst"), load("x"), s.scalar("scale")
	s.eachVector("n", func(at func(reg.Register) operand.Mem) {
		v := s.vec()
		build.VMOVUPS(at(dst), v)
		build.VFMADD231PS(at(x), scale, v)
		build.VMOVUPS(v, at(dst))
	})
	leave()
}

func (s isa) adam() {
	s.function("adam", "func(parameters, mean, square, gradient *float32, n int, meanPull, squarePull, rate, floor, noise float32)")
	parameters, mean, square, gradient := load("parameters"), load("mean"), load("square"), load("gradient")
	meanPull, squarePull, rate, floor, noise := s.scalar("meanPull"), s.scalar("squarePull"), s.scalar("rate"), s.scalar("floor"), s.scalar("noise")
	s.eachVector("n", func(at func(reg.Register) operand.Mem) {
		m, v, p := s.vec(), s.vec(), s.vec()
		pull := func(moment operand.Mem, target, share reg.VecVirtual) {
			build.VSUBPS(moment, target, target)
			build.VFMADD213PS(moment, share, target)
			build.VMOVUPS(target, moment)
		}
		build.VADDPS(at(gradient), noise, m)
		build.VMULPS(m, m, v)
		pull(at(mean), m, meanPull)
		pull(at(square), v, squarePull)
		build.VSQRTPS(v, v)
		build.VADDPS(floor, v, v)
		build.VDIVPS(v, m, m)
		build.VMOVUPS(at(parameters), p)
		build.VFNMADD231PS(rate, m, p)
		build.VMOVUPS(p, at(parameters))
	})
	leave()
}
