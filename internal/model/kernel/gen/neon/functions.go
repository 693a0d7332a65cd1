package main

import "math"

// The formulas are those of the amd64 kernels, so that the results agree to rounding.

// polynomial returns Σ coefficients[i]·xⁱ, by Horner's rule.
func (f *function) polynomial(x vec, coefficients []vec) vec {
	sum, pair := coefficients[len(coefficients)-1], [2]vec{f.vec(), f.vec()}
	for i := len(coefficients) - 2; i >= 0; i-- {
		next := pair[i%2]
		move(next, coefficients[i])
		multiplyAdd(next, sum, x)
		sum = next
	}
	return sum
}

// exponential returns a writer of dst = exp(sign·x), with x clamped to ±limit. It
// splits the power of two into a whole part, added to the exponent bits, and a fraction.
func (f *function) exponential(sign float64) func(dst, x vec) {
	low, high, scale := f.vec(), f.scalar("limit"), f.constant(sign*math.Log2E)
	fneg.emit(low, high)
	var series []vec
	for i, term := 0, 1.0; i <= 6; i++ {
		series = append(series, f.constant(term))
		term *= math.Ln2 / float64(i+1)
	}
	return func(dst, x vec) {
		fraction, whole := f.vec(), f.vec()
		fmin.emit(fraction, x, high)
		fmax.emit(fraction, fraction, low)
		fmul.emit(fraction, fraction, scale)
		frintn.emit(whole, fraction)
		fsub.emit(fraction, fraction, whole)
		fcvtns.emit(whole, whole)
		line("VSHL $%d, %s, %[2]s", mantissaBits, whole)
		line("VADD %s, %s, %s", whole, f.polynomial(fraction, series), dst)
	}
}

// transform writes each vector of dst from the same vector of x.
func (f *function) transform(dst access, body func(dst, x vec)) {
	f.eachVector("n", []row{{dst, f.load("dst")}, {reads, f.load("x")}}, func(v []vec) { body(v[0], v[1]) })
	line("RET")
}

func exp() {
	f := begin("exp", "(dst, x *float32, n int, limit float32)")
	f.transform(writes, f.exponential(1))
}

// silu returns a writer of y = x·σ(x) and its slope σ + y·(1 − σ). y may be x.
func (f *function) silu() func(y, slope, x vec) {
	decay, one := f.exponential(-1), f.constant(1)
	return func(y, sigma, x vec) {
		rest := f.vec()
		decay(sigma, x)
		fadd.emit(sigma, sigma, one)
		fdiv.emit(sigma, one, sigma)
		fmul.emit(y, x, sigma)
		fsub.emit(rest, one, sigma)
		multiplyAdd(sigma, y, rest)
	}
}

// ramp returns a writer of y = σ·(x + 1 − σ) − ¼ and its slope σ = (x + 1)/2, clamped to [0, 1]. It spoils x.
func (f *function) ramp() func(y, slope, x vec) {
	zero, quarter, half, one := f.constant(0), f.constant(0.25), f.constant(0.5), f.constant(1)
	return func(y, sigma, x vec) {
		fadd.emit(x, x, one)
		fmul.emit(sigma, x, half)
		fmin.emit(sigma, sigma, one)
		fmax.emit(sigma, sigma, zero)
		fsub.emit(x, x, sigma)
		fmul.emit(y, x, sigma)
		fsub.emit(y, y, quarter)
	}
}

// activate applies an activation, which may have further parameters, to (1 + gain)·x + bias.
func activate(name, parameters string, activation func(*function) func(y, slope, x vec)) {
	f := begin(name, "(dst, slope, x, gain, bias *float32, n int"+parameters+")")
	write, gain, bias := activation(f), f.load("gain"), f.load("bias")
	f.eachVector("n", []row{{writes, f.load("slope")}, {writes, f.load("dst")}, {reads, f.load("x")}}, func(v []vec) {
		slope, y, x := v[0], v[1], v[2]
		line("VLD1.P 16(%s), [%s]", gain, y)
		multiplyAdd(x, x, y)
		line("VLD1.P 16(%s), [%s]", bias, y)
		fadd.emit(x, x, y)
		write(y, slope, x)
	})
	line("RET")
}

// logarithm splits x into 2^e·m with m in [√½, √2), and sums ln m = 2·atanh((m−1)/(m+1)).
func logarithm() {
	f := begin("log", "(dst, x *float32, n int)")
	least, one, ln2 := f.constant(math.Sqrt2/2), f.constant(1), f.constant(math.Ln2)
	var series []vec
	for i := range 4 {
		series = append(series, f.constant(2/float64(2*i+1)))
	}
	f.transform(writes, func(dst, m vec) {
		e, t := f.vec(), f.vec()
		line("VSUB %s, %s, %s", least, m, e)
		dropMantissa.emit(e, e)
		line("VSHL $%d, %s, %s", mantissaBits, e, t)
		line("VSUB %s, %s, %[2]s", t, m)
		fadd.emit(t, m, one)
		fsub.emit(m, m, one)
		fdiv.emit(m, m, t)
		fmul.emit(t, m, m)
		fmul.emit(dst, m, f.polynomial(t, series))
		scvtf.emit(e, e)
		multiplyAdd(dst, e, ln2)
	})
}

// sin drops whole turns, and sums Taylor's series on the half turn either way that is left.
func sin() {
	f := begin("sin", "(dst, x *float32, n int)")
	var series []vec
	for i, term := 1.0, 2*math.Pi; i <= 17; i += 2 {
		series = append(series, f.constant(term))
		term *= -4 * math.Pi * math.Pi / ((i + 1) * (i + 2))
	}
	f.transform(writes, func(dst, turn vec) {
		square := f.vec()
		frintn.emit(square, turn)
		fsub.emit(turn, turn, square)
		fmul.emit(square, turn, turn)
		fmul.emit(dst, turn, f.polynomial(square, series))
	})
}

func axpy() {
	f := begin("axpy", "(dst, x *float32, n int, scale float32)")
	scale := f.scalar("scale")
	f.transform(updates, func(dst, x vec) { multiplyAdd(dst, x, scale) })
}

func adam() {
	f := begin("adam", "(parameters, mean, square, gradient *float32, n int, meanPull, squarePull, rate, floor, noise float32)")
	meanPull, squarePull, rate, floor, noise := f.scalar("meanPull"), f.scalar("squarePull"), f.scalar("rate"), f.scalar("floor"), f.scalar("noise")
	rows := []row{{updates, f.load("parameters")}, {updates, f.load("mean")}, {updates, f.load("square")}, {reads, f.load("gradient")}}
	f.eachVector("n", rows, func(v []vec) {
		parameters, mean, square, g, t := v[0], v[1], v[2], v[3], f.vec()
		pull := func(moment, target, share vec) {
			fsub.emit(target, target, moment)
			multiplyAdd(moment, target, share)
		}
		fadd.emit(g, g, noise)
		fmul.emit(t, g, g)
		pull(mean, g, meanPull)
		pull(square, t, squarePull)
		fsqrt.emit(t, square)
		fadd.emit(t, t, floor)
		fdiv.emit(t, mean, t)
		line("VFMLS %s, %s, %s", rate, t, parameters)
	})
	line("RET")
}
