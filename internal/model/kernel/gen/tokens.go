package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// The layout of kernel.Token.
const causeAt, lagAt, tokenBytes = 0, 4, 8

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
