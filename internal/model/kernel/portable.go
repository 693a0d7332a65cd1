package kernel

import (
	"math"
	"unsafe"
)

// portable is the Go twin of the assembly, with the same signatures.
var portable = set{
	name:   "Go",
	strips: []strip{{Lanes, productGo}},
	add:    addGo, mul: mulGo, mulAdd: mulAddGo, dots: dotsGo,
	gather: sparseGo(gatherRow), scatter: sparseGo(scatterRow),
	exp: expGo, share: shareGo, silu: siluGo, ramp: rampGo, log: logGo, sin: sinGo, axpy: axpyGo, adam: adamGo,
}

// span returns n values that start some bytes past p.
func span(p *float32, bytes, n int) []float32 {
	return unsafe.Slice((*float32)(unsafe.Add(unsafe.Pointer(p), bytes)), n)
}

func productGo(dst, base, a, b *float32, dstStride, baseStride, aStride, aStep, bStride, rows, depth int) {
	const tile = 8 // sums that stay in registers
	for r := range rows {
		for offset := 0; offset < 4*Lanes; offset += 4 * tile {
			s := span(base, r*baseStride+offset, tile)
			s0, s1, s2, s3, s4, s5, s6, s7 := s[0], s[1], s[2], s[3], s[4], s[5], s[6], s[7]
			for k := range depth {
				x := *(*float32)(unsafe.Add(unsafe.Pointer(a), r*aStride+k*aStep))
				y := (*[tile]float32)(unsafe.Add(unsafe.Pointer(b), k*bStride+offset))
				s0, s1, s2, s3 = s0+x*y[0], s1+x*y[1], s2+x*y[2], s3+x*y[3]
				s4, s5, s6, s7 = s4+x*y[4], s5+x*y[5], s6+x*y[6], s7+x*y[7]
			}
			copy(span(dst, r*dstStride+offset, tile), []float32{s0, s1, s2, s3, s4, s5, s6, s7})
		}
	}
}

func addGo(dst, a, b *float32, dstStride, aStride, bStride, rows, cols int) {
	for r := range rows {
		out, x, y := span(dst, r*dstStride, cols), span(a, r*aStride, cols), span(b, r*bStride, cols)
		for i := range out {
			out[i] = x[i] + y[i]
		}
	}
}

func mulGo(dst, a, b *float32, dstStride, aStride, bStride, rows, cols int) {
	for r := range rows {
		out, x, y := span(dst, r*dstStride, cols), span(a, r*aStride, cols), span(b, r*bStride, cols)
		for i := range out {
			out[i] = x[i] * y[i]
		}
	}
}

func mulAddGo(dst, a, b *float32, dstStride, aStride, bStride, rows, cols int) {
	for r := range rows {
		out, x, y := span(dst, r*dstStride, cols), span(a, r*aStride, cols), span(b, r*bStride, cols)
		for i := range out {
			out[i] += x[i] * y[i]
		}
	}
}

func dotsGo(dst, a, b *float32, aStride, bStride, rows, cols int) {
	out := span(dst, 0, rows)
	for r := range out {
		sum, y := float32(0), span(b, r*bStride, cols)
		for i, x := range span(a, r*aStride, cols) {
			sum += x * y[i]
		}
		out[r] = sum
	}
}

func sparseGo(apply func(dense, entry []float32, weight float32, first bool)) sparseFuncs {
	on := func(cols int) func(dense, table *float32, terms *int32, denseStride, tableStride, tableRows, rows, perRow int) bool {
		return func(dense, table *float32, terms *int32, denseStride, tableStride, tableRows, rows, perRow int) bool {
			all := unsafe.Slice((*Term)(unsafe.Pointer(terms)), rows*perRow)
			for r := range rows {
				for i, term := range all[r*perRow:][:perRow] {
					if term.Row < 0 || int(term.Row) >= tableRows {
						return false
					}
					apply(span(dense, r*denseStride, cols), span(table, int(term.Row)*tableStride, cols), term.Weight, i == 0)
				}
			}
			return true
		}
	}
	return sparseFuncs{narrow: on(16), wide: on(32)}
}

func gatherRow(dense, entry []float32, weight float32, first bool) {
	if first {
		clear(dense)
	}
	axpyGo(&dense[0], &entry[0], len(entry), weight)
}

func scatterRow(dense, entry []float32, weight float32, _ bool) {
	axpyGo(&entry[0], &dense[0], len(entry), weight)
}

// clampedExp splits the power of two as the assembly does. math.Exp takes three times as long.
func clampedExp(x, limit float32) float32 {
	const toWhole = 3 << 22 // a float32 this large has no fraction
	if x > limit {
		x = limit
	} else if x < -limit {
		x = -limit
	}
	power := float32(x * math.Log2E)
	shifted := float32(power + toWhole)
	f := (power - (shifted - toWhole)) * math.Ln2
	y := 1 + f*(1+f*(1./2+f*(1./6+f*(1./24+f*(1./120+f*(1./720))))))
	return y * math.Float32frombits((math.Float32bits(shifted)+127)<<23)
}

func expGo(dst, x *float32, n int, limit float32) {
	out := span(dst, 0, n)
	for i, v := range span(x, 0, n) {
		out[i] = clampedExp(v, limit)
	}
}

func siluGo(dst, slope, x, gain, bias *float32, n int, limit float32) {
	out, slopes, gains, biases := span(dst, 0, n), span(slope, 0, n), span(gain, 0, n), span(bias, 0, n)
	for i, v := range span(x, 0, n) {
		slopes[i], out[i] = slopeAndSiLU(v+v*gains[i]+biases[i], limit)
	}
}

func slopeAndSiLU(x, limit float32) (slope, y float32) {
	sigma := 1 / (1 + clampedExp(-x, limit))
	return sigma + x*sigma*(1-sigma), x * sigma
}

func rampGo(dst, slope, x, gain, bias *float32, n int) {
	out, slopes, gains, biases := span(dst, 0, n), span(slope, 0, n), span(gain, 0, n), span(bias, 0, n)
	for i, v := range span(x, 0, n) {
		y := v + v*gains[i] + biases[i]
		sigma := max(0, min(1, 0.5+0.5*y))
		slopes[i], out[i] = sigma, sigma*(y+1-sigma)-0.25
	}
}

func logGo(dst, x *float32, n int) {
	out := span(dst, 0, n)
	for i, v := range span(x, 0, n) {
		out[i] = float32(math.Log(float64(v)))
	}
}

func sinGo(dst, x *float32, n int) {
	out := span(dst, 0, n)
	for i, v := range span(x, 0, n) {
		out[i] = float32(math.Sin(2 * math.Pi * float64(v)))
	}
}

func axpyGo(dst, x *float32, n int, scale float32) {
	out := span(dst, 0, n)
	for i, v := range span(x, 0, n) {
		out[i] += scale * v
	}
}

func adamGo(parameters, mean, square, gradient *float32, n int, meanPull, squarePull, rate, floor, noise float32) {
	p, m, s := span(parameters, 0, n), span(mean, 0, n), span(square, 0, n)
	for i, g := range span(gradient, 0, n) {
		g += noise
		m[i] += meanPull * (g - m[i])
		s[i] += squarePull * (g*g - s[i])
		p[i] -= rate * m[i] / (float32(math.Sqrt(float64(s[i]))) + floor)
	}
}
