package main

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/reg"
)

// isa is a vector instruction set.
type isa struct {
	name  string
	lanes int
	vec   func() reg.VecVirtual
	// extensions are those that kernel.vectorSets asks the processor for, and those that they imply.
	extensions      []string
	vectorRegisters reg.Index
	hasMasks        bool
}

var (
	avx2   = isa{name: "AVX2", lanes: 8, vec: build.YMM, vectorRegisters: 16, extensions: []string{"AVX", "AVX2", "FMA3"}}
	avx512 = isa{
		name: "AVX512", lanes: 16, vec: build.ZMM, vectorRegisters: 32, hasMasks: true,
		extensions: append([]string{"AVX512F", "AVX512DQ", "AVX512VL"}, avx2.extensions...),
	}
	sets = []isa{avx2, avx512}
)

// checkSet refuses a compiled function that uses what its set lacks. avo's allocator hands
// out all 32 vector registers to any function, and the assembler then encodes for AVX-512.
func checkSet(f *ir.Function) error {
	at := slices.IndexFunc(sets, func(s isa) bool { return strings.HasSuffix(f.Name, s.name) })
	if at < 0 {
		return fmt.Errorf("%s names no instruction set", f.Name)
	}
	for _, instruction := range f.Instructions() {
		if lacked := sets[at].lacks(instruction); lacked != "" {
			return fmt.Errorf("%s: %s needs %s, which %s lacks", f.Name, instruction.OpcodeWithSuffixes(), lacked, sets[at].name)
		}
	}
	return nil
}

// lacks names an extension or register that the instruction needs and the set has not, if any.
func (s isa) lacks(instruction *ir.Instruction) string {
	for _, extension := range instruction.ISA {
		if !slices.Contains(s.extensions, extension) {
			return extension
		}
	}
	for _, r := range instruction.Registers() {
		switch r.Kind() {
		case reg.KindVector:
			if r.ID().Index() >= s.vectorRegisters || int(r.Size()) > s.bytes() {
				return r.Asm()
			}
		case reg.KindOpmask:
			if !s.hasMasks {
				return r.Asm()
			}
		}
	}
	return ""
}
