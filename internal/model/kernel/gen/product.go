package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// product writes dst = base + a·b for a strip of cols columns, in tiles of
// tileRows rows and then one tile of exactly the rows that remain.
func (s isa) product(cols, tileRows int) {
	s.function(fmt.Sprintf("product%d", cols),
		"func(dst, base, a, b *float32, dstStride, baseStride, aStride, aStep, bStride, rows, depth int)")
	t := tiler{isa: s, width: cols / s.lanes, dst: load("dst"), base: load("base"), a: load("a"), aStride: load("aStride")}
	t.aStride3 = build.GP64()
	build.LEAQ(operand.Mem{Base: t.aStride, Index: t.aStride, Scale: 2}, t.aStride3)
	rows := load("rows")

	for n := tileRows; n > 0; n-- {
		top, fewer := newLabel("tile"), newLabel("fewer")
		build.Label(top)
		build.CMPQ(rows, operand.U8(n))
		build.JL(operand.LabelRef(fewer))
		t.tile(n)
		if n == tileRows {
			next := clone(t.aStride)
			build.IMUL3Q(operand.U8(n), next, next)
			build.ADDQ(next, t.a)
			build.SUBQ(operand.U8(n), rows)
			build.JMP(operand.LabelRef(top))
		} else {
			leave()
		}
		build.Label(fewer)
	}
	leave()
}

type tiler struct {
	isa
	width                           int // vectors in a row of the strip
	dst, base, a, aStride, aStride3 reg.Register
}

// tile computes some rows, and moves dst and base past them.
func (t tiler) tile(rows int) {
	sums := make([][]reg.VecVirtual, rows)
	for r := range sums {
		sums[r] = t.vecs(t.width)
		for v, sum := range sums[r] {
			build.VMOVUPS(t.vector(t.base, v), sum)
		}
		build.ADDQ(onStack("baseStride"), t.base)
	}
	// One pointer into a reaches four rows.
	groups := []reg.Register{clone(t.a)}
	for 4*len(groups) < rows {
		next := build.GP64()
		build.LEAQ(operand.Mem{Base: groups[len(groups)-1], Index: t.aStride, Scale: 4}, next)
		groups = append(groups, next)
	}
	b, aStep := load("b"), load("aStep")
	repeat(load("depth"), 1, func() {
		across := t.vecs(t.width)
		for v := range across {
			build.VMOVUPS(t.vector(b, v), across[v])
		}
		for r := range sums {
			t.multiplyAdd(t.element(groups[r/4], r%4), across, sums[r])
		}
		for _, group := range groups {
			build.ADDQ(aStep, group)
		}
		build.ADDQ(onStack("bStride"), b)
	})
	for r := range sums {
		for v, sum := range sums[r] {
			build.VMOVUPS(sum, t.vector(t.dst, v))
		}
		build.ADDQ(onStack("dstStride"), t.dst)
	}
}

func (t tiler) element(group reg.Register, row int) operand.Mem {
	return []operand.Mem{
		{Base: group},
		{Base: group, Index: t.aStride, Scale: 1},
		{Base: group, Index: t.aStride, Scale: 2},
		{Base: group, Index: t.aStride3, Scale: 1},
	}[row]
}

func (t tiler) multiplyAdd(element operand.Mem, across, sums []reg.VecVirtual) {
	if t.width == 1 {
		build.VFMADD231PS_BCST(element, across[0], sums[0])
		return
	}
	spread := t.vec()
	build.VBROADCASTSS(element, spread)
	for v := range sums {
		build.VFMADD231PS(across[v], spread, sums[v])
	}
}

// peak writes a loop of nothing but independent multiply-adds, 12 vectors a
// round, which benchmarks measure the other kernels against.
func (s isa) peak() {
	s.function("peak", "func(rounds int)")
	x := s.zero()
	sums := make([]reg.VecVirtual, 12)
	for i := range sums {
		sums[i] = s.zero()
	}
	repeat(load("rounds"), 1, func() {
		for _, sum := range sums {
			build.VFMADD231PS(x, x, sum)
		}
	})
	leave()
}
