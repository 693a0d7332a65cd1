package main

import (
	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// share works down one vector of columns at a time, so that its sums stay in registers.
func (s isa) share() {
	s.function("share", "func(scores, shares, mass, vote, open, bias, votes *float32, terms *int32, stride, openStride, biasStride, rows, cols int, floor, limit float32)")
	scores, shares, open, bias, votes := load("scores"), load("shares"), load("open"), load("bias"), load("votes")
	e, column := s.newExponential(s.scalar("limit"), 1), build.GP64()
	at := func(base, offset reg.Register) operand.Mem { return operand.Mem{Base: base, Index: offset, Scale: 1} }
	eachToken := func(body func(place reg.Register)) {
		place := clone(column)
		repeat(load("rows"), 1, func() {
			body(place)
			build.ADDQ(onStack("stride"), place)
		})
	}
	build.XORQ(column, column)
	repeat(load("cols"), s.lanes, func() {
		mass, vote, terms := s.scalar("floor"), s.zero(), load("terms")
		rowOf := func(term int, stride string) reg.Register {
			offset := build.GP64()
			build.MOVLQSX(operand.Mem{Base: terms, Disp: 8 * term}, offset)
			build.IMULQ(onStack(stride), offset)
			build.ADDQ(column, offset)
			return offset
		}
		eachToken(func(place reg.Register) {
			x, first := s.vec(), rowOf(0, "biasStride")
			build.VMOVUPS(at(scores, place), x)
			build.VADDPS(at(bias, first), x, x)
			build.VADDPS(at(bias, rowOf(1, "biasStride")), x, x)
			weight := e.of(x)
			build.VMOVUPS(weight, at(scores, place))
			build.VMULPS(at(open, rowOf(0, "openStride")), weight, weight)
			build.VMOVUPS(weight, at(shares, place))
			build.VADDPS(weight, mass, mass)
			build.VFMADD231PS(at(votes, first), weight, vote)
			build.ADDQ(operand.U8(16), terms)
		})
		inverse := s.vec()
		build.VMOVUPS(mass, at(load("mass"), column))
		build.VDIVPS(mass, e.series[0], inverse)
		build.VMULPS(inverse, vote, vote)
		build.VMOVUPS(vote, at(load("vote"), column))
		eachToken(func(place reg.Register) {
			share := s.vec()
			build.VMULPS(at(shares, place), inverse, share)
			build.VMOVUPS(share, at(shares, place))
		})
		build.ADDQ(operand.U8(s.bytes()), column)
	})
	leave()
}
