// Command gen writes the AVX2 and AVX-512 kernels. Each is described once, for
// both vector widths. Strides are in bytes, and sizes are at least 1.
package main

import (
	"fmt"
	"math"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/reg"
)

func main() {
	build.ConstraintExpr("!purego")
	pass.Compile = pass.Concat(pass.Compile, pass.FunctionPass(checkSet))
	// A tile has enough sums to hide the multiply-add's latency, and fits the registers.
	avx2.product(16, 6)
	avx512.product(16, 12)
	avx512.product(32, 8)
	avx512.product(64, 6)
	for _, set := range sets {
		set.pairwise("add", func(_, a operand.Op, b reg.VecVirtual) { build.VADDPS(a, b, b) })
		set.pairwise("mul", func(_, a operand.Op, b reg.VecVirtual) { build.VMULPS(a, b, b) })
		set.pairwise("mulAdd", func(dst, a operand.Op, b reg.VecVirtual) {
			left := set.vec()
			build.VMOVUPS(a, left)
			build.VFMADD213PS(dst, left, b)
		})
		set.dots()
		set.exp()
		set.share()
		set.silu()
		set.ramp()
		set.log()
		set.sin()
		set.axpy()
		set.adam()
		set.peak()
		for _, cols := range []int{16, 32} {
			set.gather(cols)
			set.scatter(cols)
		}
	}
	build.Generate()
}

func (s isa) function(name, signature string) {
	build.TEXT(name+s.name, build.NOSPLIT, signature)
	build.Pragma("noescape")
}

func (s isa) bytes() int { return 4 * s.lanes }

// vector addresses the i-th vector at a pointer.
func (s isa) vector(pointer reg.Register, i int) operand.Mem {
	return operand.Mem{Base: pointer, Disp: i * s.bytes()}
}

func (s isa) vecs(n int) []reg.VecVirtual {
	vecs := make([]reg.VecVirtual, n)
	for i := range vecs {
		vecs[i] = s.vec()
	}
	return vecs
}

func (s isa) zero() reg.VecVirtual {
	v := s.vec()
	build.VXORPS(v, v, v)
	return v
}

var constants = map[uint32]operand.Mem{}

func (s isa) constant(x float64) reg.VecVirtual {
	bits := math.Float32bits(float32(x))
	if _, ok := constants[bits]; !ok {
		constants[bits] = build.ConstData(fmt.Sprintf("f%08x", bits), operand.U32(bits))
	}
	v := s.vec()
	build.VBROADCASTSS(constants[bits], v)
	return v
}

func (s isa) scalar(name string) reg.VecVirtual {
	v := s.vec()
	build.VBROADCASTSS(onStack(name), v)
	return v
}

func load(name string) reg.Register { return build.Load(build.Param(name), build.GP64()) }

// onStack addresses an argument where it lies, to spare a register.
func onStack(name string) operand.Mem {
	resolved, err := build.Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return resolved.Addr
}

func clone(r reg.Register) reg.Register {
	copied := build.GP64()
	build.MOVQ(r, copied)
	return copied
}

var labels int

func newLabel(name string) string {
	labels++
	return fmt.Sprintf("%s%d", name, labels)
}

// repeat runs body until count, lowered by step each time, is used up.
func repeat(count reg.Register, step int, body func()) {
	top := newLabel("loop")
	build.Label(top)
	body()
	build.SUBQ(operand.U8(step), count)
	build.JG(operand.LabelRef(top))
}

// whileAtLeast runs body for each whole step that count holds, and leaves the rest in it.
func whileAtLeast(count reg.Register, step int, body func()) {
	top, done := newLabel("while"), newLabel("done")
	build.Label(top)
	build.CMPQ(count, operand.U8(step))
	build.JL(operand.LabelRef(done))
	body()
	build.SUBQ(operand.U8(step), count)
	build.JMP(operand.LabelRef(top))
	build.Label(done)
}

func leave() {
	build.VZEROUPPER()
	build.RET()
}
