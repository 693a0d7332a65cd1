package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The layout of kernel.Token, and the size of a row that one is embedded in.
const (
	causeAt, lagAt, earlierAt, ageAt, gapAt, recurrenceAt = 0, 4, 8, 12, 20, 28
	weightAfter, tokenBytes, rowBytes                     = 4, 36, 128
)

// guard ends a function with true, or with false at the first row that is outside its table.
type guard struct{ outside string }

func newGuard() guard { return guard{newLabel("outside")} }

// row reads the number of a row, of which there are only so many.
func (g guard) row(at operand.Mem, rows operand.Op) reg.Register {
	row := build.GP64()
	build.MOVLQSX(at, row)
	build.CMPQ(row, rows)
	build.JAE(operand.LabelRef(g.outside))
	return row
}

func (g guard) leave() {
	result := func(value operand.U8) {
		ok := build.GP8()
		build.MOVB(value, ok)
		build.Store(ok, build.ReturnIndex(0))
		leave()
	}
	result(1)
	build.Label(g.outside)
	result(0)
}

func (s isa) embed() {
	s.function("embed", "func(dst, slope, table *float32, tokens *int32, tableRows, rows int, limit float32) bool")
	dst, slope, table, tokens, tableRows := load("dst"), load("slope"), load("table"), load("tokens"), load("tableRows")
	e, g := s.newExponential(s.scalar("limit"), -1), newGuard()
	repeat(load("rows"), 1, func() {
		rowAt := func(field int) reg.Register {
			row := g.row(operand.Mem{Base: tokens, Disp: field}, tableRows)
			build.IMUL3Q(operand.U32(rowBytes), row, row)
			build.ADDQ(table, row)
			return row
		}
		cause, lag, earlier, sums := rowAt(causeAt), rowAt(lagAt), rowAt(earlierAt), s.vecs(rowBytes/s.bytes())
		for v, sum := range sums {
			build.VMOVUPS(s.vector(cause, v), sum)
			build.VADDPS(s.vector(lag, v), sum, sum)
			build.VADDPS(s.vector(earlier, v), sum, sum)
		}
		for _, field := range []int{ageAt, gapAt, recurrenceAt} {
			row, weight := rowAt(field), s.vec()
			build.VBROADCASTSS(operand.Mem{Base: tokens, Disp: field + weightAfter}, weight)
			for v, sum := range sums {
				x := s.vec()
				build.VMOVUPS(s.vector(row, v), x)
				build.VFNMADD231PS(x, weight, x)
				build.VFMADD231PS(s.vector(row, len(sums)+v), weight, x)
				build.VADDPS(x, sum, sum)
			}
		}
		for v, sum := range sums {
			e.silu(s.vector(dst, v), s.vector(slope, v), sum)
		}
		build.ADDQ(operand.U8(tokenBytes), tokens)
		build.ADDQ(operand.U32(rowBytes), dst)
		build.ADDQ(operand.U32(rowBytes), slope)
	})
	g.leave()
}

// share works down two vectors of columns at a time, and then one, so that its sums stay in registers.
func (s isa) share() {
	s.function("share", "func(scores, shares, mass, vote, open, bias, votes *float32, tokens *int32, stride, openStride, biasStride, causes, lags, rows, cols int, floor, limit float32) bool")
	scores, shares, open, bias, votes := load("scores"), load("shares"), load("open"), load("bias"), load("votes")
	e, g, column, cols := s.newExponential(s.scalar("limit"), 1), newGuard(), build.GP64(), load("cols")
	at := func(base, offset reg.Register, v int) operand.Mem { return s.vector(base, v).Idx(offset, 1) }
	eachToken := func(body func(place reg.Register)) {
		place := clone(column)
		repeat(load("rows"), 1, func() {
			body(place)
			build.ADDQ(onStack("stride"), place)
		})
	}
	offsetOf := func(row reg.Register, stride string) reg.Register {
		build.IMULQ(onStack(stride), row)
		build.ADDQ(column, row)
		return row
	}
	strip := func(width int) {
		masses, means, tokens := make([]reg.VecVirtual, width), make([]reg.VecVirtual, width), load("tokens")
		for v := range width {
			masses[v], means[v] = s.scalar("floor"), s.zero()
		}
		eachToken(func(place reg.Register) {
			cause := g.row(operand.Mem{Base: tokens, Disp: causeAt}, onStack("causes"))
			edges := offsetOf(clone(cause), "openStride")
			lag := offsetOf(g.row(operand.Mem{Base: tokens, Disp: lagAt}, onStack("lags")), "biasStride")
			offsetOf(cause, "biasStride")
			for v := range width {
				x := s.vec()
				build.VMOVUPS(at(scores, place, v), x)
				build.VADDPS(at(bias, cause, v), x, x)
				build.VADDPS(at(bias, lag, v), x, x)
				weight := e.of(x)
				build.VMOVUPS(weight, at(scores, place, v))
				build.VMULPS(at(open, edges, v), weight, weight)
				build.VMOVUPS(weight, at(shares, place, v))
				build.VADDPS(weight, masses[v], masses[v])
				build.VFMADD231PS(at(votes, cause, v), weight, means[v])
			}
			build.ADDQ(operand.U8(tokenBytes), tokens)
		})
		for v, mass := range masses {
			build.VMOVUPS(mass, at(load("mass"), column, v))
			build.VDIVPS(mass, e.one(), mass)
			build.VMULPS(mass, means[v], means[v])
			build.VMOVUPS(means[v], at(load("vote"), column, v))
		}
		eachToken(func(place reg.Register) {
			for v, inverse := range masses {
				share := s.vec()
				build.VMULPS(at(shares, place, v), inverse, share)
				build.VMOVUPS(share, at(shares, place, v))
			}
		})
		build.ADDQ(operand.U32(width*s.bytes()), column)
	}
	build.XORQ(column, column)
	for width := 2; width*s.lanes >= 16; width-- {
		whileAtLeast(cols, width*s.lanes, func() { strip(width) })
	}
	g.leave()
}
