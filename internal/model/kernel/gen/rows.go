package main

import (
	"fmt"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// eachVector runs body on every vector of a row, giving it a way to address that vector in any row.
func (s isa) eachVector(length string, body func(at func(reg.Register) operand.Mem)) {
	offset := build.GP64()
	build.XORQ(offset, offset)
	repeat(load(length), s.lanes, func() {
		body(func(row reg.Register) operand.Mem { return operand.Mem{Base: row, Index: offset, Scale: 1} })
		build.ADDQ(operand.U8(s.bytes()), offset)
	})
}

// pairwise works element by element: combine leaves in b what goes to dst.
func (s isa) pairwise(name string, combine func(dst, a operand.Op, b reg.VecVirtual)) {
	s.function(name, "func(dst, a, b *float32, dstStride, aStride, bStride, rows, cols int)")
	dst, a, b := load("dst"), load("a"), load("b")
	repeat(load("rows"), 1, func() {
		s.eachVector("cols", func(at func(reg.Register) operand.Mem) {
			v := s.vec()
			build.VMOVUPS(at(b), v)
			combine(at(dst), at(a), v)
			build.VMOVUPS(v, at(dst))
		})
		build.ADDQ(onStack("dstStride"), dst)
		build.ADDQ(onStack("aStride"), a)
		build.ADDQ(onStack("bStride"), b)
	})
	leave()
}

// dots writes dst[r] = a[r]·b[r].
func (s isa) dots() {
	s.function("dots", "func(dst, a, b *float32, aStride, bStride, rows, cols int)")
	dst, a, b := load("dst"), load("a"), load("b")
	repeat(load("rows"), 1, func() {
		sum, other := s.zero(), s.vec()
		s.eachVector("cols", func(at func(reg.Register) operand.Mem) {
			build.VMOVUPS(at(b), other)
			build.VFMADD231PS(at(a), other, sum)
		})
		if s.lanes == 16 {
			build.VEXTRACTF64X4(operand.U8(1), sum, other.AsY())
			build.VADDPS(other.AsY(), sum.AsY(), sum.AsY())
		}
		build.VEXTRACTF128(operand.U8(1), sum.AsY(), other.AsX())
		build.VADDPS(other.AsX(), sum.AsX(), sum.AsX())
		build.VMOVHLPS(sum.AsX(), sum.AsX(), other.AsX())
		build.VADDPS(other.AsX(), sum.AsX(), sum.AsX())
		build.VMOVSHDUP(sum.AsX(), other.AsX())
		build.VADDSS(other.AsX(), sum.AsX(), sum.AsX())
		build.VMOVSS(sum.AsX(), operand.Mem{Base: dst})
		build.ADDQ(operand.U8(4), dst)
		build.ADDQ(onStack("aStride"), a)
		build.ADDQ(onStack("bStride"), b)
	})
	leave()
}

// gather writes dense[r] = Σ weight·table[row], over each dense row's terms.
func (s isa) gather(cols int) {
	s.sparse("gather", cols, func(dense reg.Register, eachTerm termLoop) {
		sums := make([]reg.VecVirtual, cols/s.lanes)
		for v := range sums {
			sums[v] = s.zero()
		}
		eachTerm(func(row reg.Register, weight reg.VecVirtual) {
			for v, sum := range sums {
				build.VFMADD231PS(s.vector(row, v), weight, sum)
			}
		})
		for v, sum := range sums {
			build.VMOVUPS(sum, s.vector(dense, v))
		}
	})
}

// scatter writes table[row] += weight·dense[r], over each dense row's terms.
func (s isa) scatter(cols int) {
	s.sparse("scatter", cols, func(dense reg.Register, eachTerm termLoop) {
		source := s.vecs(cols / s.lanes)
		for v := range source {
			build.VMOVUPS(s.vector(dense, v), source[v])
		}
		eachTerm(func(row reg.Register, weight reg.VecVirtual) {
			for v := range source {
				sum := s.vec()
				build.VMOVUPS(s.vector(row, v), sum)
				build.VFMADD231PS(source[v], weight, sum)
				build.VMOVUPS(sum, s.vector(row, v))
			}
		})
	})
}

type termLoop func(body func(row reg.Register, weight reg.VecVirtual))

// sparse walks dense rows and their terms. It returns false at a term outside the table.
func (s isa) sparse(name string, cols int, perRow func(dense reg.Register, eachTerm termLoop)) {
	// terms points at pairs of an int32 and a float32.
	s.function(fmt.Sprintf("%s%d", name, cols),
		"func(dense, table *float32, terms *int32, denseStride, tableStride, tableRows, rows, perRow int) bool")
	dense, table, terms := load("dense"), load("table"), load("terms")
	tableStride, tableRows := load("tableStride"), load("tableRows")
	g := newGuard()
	repeat(load("rows"), 1, func() {
		perRow(dense, func(body func(reg.Register, reg.VecVirtual)) {
			repeat(load("perRow"), 1, func() {
				row, weight := g.row(operand.Mem{Base: terms}, tableRows), s.vec()
				build.IMULQ(tableStride, row)
				build.ADDQ(table, row)
				build.VBROADCASTSS(operand.Mem{Base: terms, Disp: 4}, weight)
				body(row, weight)
				build.ADDQ(operand.U8(8), terms)
			})
		})
		build.ADDQ(onStack("denseStride"), dense)
	})
	g.leave()
}
