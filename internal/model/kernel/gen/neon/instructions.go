package main

import (
	"fmt"
	"log"
	"strings"
)

// reg is the n-th general register that a kernel may use.
type reg int

func (r reg) String() string {
	if r >= 16 {
		r += 3 // R16 and R17 are the linker's, and R18 the platform's
	}
	if r > 25 {
		log.Fatal("out of general registers")
	}
	return fmt.Sprintf("R%d", int(r))
}

// vec is a register of four float32.
type vec int

func (v vec) name() string {
	if v > 31 {
		log.Fatal("out of vector registers")
	}
	return fmt.Sprintf("V%d", int(v))
}

func (v vec) String() string { return v.name() + ".S4" }

// block is the four consecutive registers that one instruction loads or stores.
type block [4]vec

const (
	blockLanes = 16
	blockBytes = 4 * blockLanes
)

func (b block) String() string { return fmt.Sprintf("[%s, %s, %s, %s]", b[0], b[1], b[2], b[3]) }

// loadNext and storeNext move the pointer past the block.
func (b block) loadNext(pointer reg)  { line("VLD1.P %d(%s), %s", blockBytes, pointer, b) }
func (b block) storeNext(pointer reg) { line("VST1.P %s, %d(%s)", b, blockBytes, pointer) }

func (b block) zero() block {
	for _, v := range b {
		line("VEOR %s.B16, %[1]s.B16, %[1]s.B16", v.name())
	}
	return b
}

func move(dst, src vec)         { line("VMOV %s.B16, %s.B16", src.name(), dst.name()) }
func multiplyAdd(dst, a, b vec) { line("VFMLA %s, %s, %s", b, a, dst) }

// encoded is an instruction on four lanes that Go's assembler has no name for.
type encoded struct {
	name string
	bits uint32
}

const mantissaBits = 23

var (
	fadd   = encoded{"fadd", 0x4e20d400}
	fsub   = encoded{"fsub", 0x4ea0d400}
	fmul   = encoded{"fmul", 0x6e20dc00}
	fdiv   = encoded{"fdiv", 0x6e20fc00}
	fmax   = encoded{"fmax", 0x4e20f400}  // NaN stays NaN
	fmin   = encoded{"fmin", 0x4ea0f400}  // likewise
	faddp  = encoded{"faddp", 0x6e20d400} // adds neighbouring lanes
	fneg   = encoded{"fneg", 0x6ea0f800}
	fsqrt  = encoded{"fsqrt", 0x6ea1f800}
	frintn = encoded{"frintn", 0x4e218800} // rounds to a whole float
	fcvtns = encoded{"fcvtns", 0x4e21a800} // rounds to an integer
	scvtf  = encoded{"scvtf", 0x4e21d800}  // integer to float
	// dropMantissa is an arithmetic shift to the right.
	dropMantissa = encoded{"sshr #23", 0x4f000400 | (64-mantissaBits)<<16}
)

// emit takes the destination first, as Arm's manuals do.
func (e encoded) emit(operands ...vec) {
	var names []string
	for i, v := range operands {
		e.bits |= uint32(v) << []int{0, 5, 16}[i]
		names = append(names, v.name())
	}
	line("WORD $%#08x // %s %s", e.bits, e.name, strings.Join(names, ", "))
}
