package main

import (
	"strings"
	"testing"

	"github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/reg"
)

// summing keeps so many vectors alive at once.
func summing(vectors int) func(*build.Context) {
	return func(c *build.Context) {
		held := make([]reg.VecVirtual, vectors)
		for i := range held {
			held[i] = c.YMM()
			c.VMOVUPS(operand.Mem{Base: reg.RAX}, held[i])
		}
		for _, v := range held {
			c.VADDPS(v, held[0], held[0])
		}
	}
}

func TestWhatASetLacksIsRefused(t *testing.T) {
	for _, test := range []struct {
		function, refusal string
		body              func(*build.Context)
	}{
		{"sixteenAVX2", "", summing(16)},
		{"seventeenAVX2", "Y16", summing(17)},
		{"seventeenAVX512", "", summing(17)},
		{"wideAVX2", "AVX512F", func(c *build.Context) { c.VADDPS(reg.Z0, reg.Z0, reg.Z0) }},
		{"broadcastAVX2", "AVX512", func(c *build.Context) { c.VADDPS_BCST(operand.Mem{Base: reg.RAX}, reg.Y0, reg.Y0) }},
		{"bitsAVX2", "BMI2", func(c *build.Context) { c.PDEPQ(reg.RAX, reg.RAX, reg.RAX) }},
		{"bytesAVX512", "AVX512BW", func(c *build.Context) { c.VPADDB(reg.Z0, reg.Z0, reg.Z0) }},
		{"nameless", "no instruction set", summing(1)},
	} {
		c := build.NewContext()
		c.Function(test.function)
		test.body(c)
		c.RET()
		file, err := c.Result()
		if err != nil {
			t.Fatal(err)
		}
		err = pass.Concat(pass.Compile, pass.FunctionPass(checkSet)).Execute(file)
		if (err == nil) != (test.refusal == "") || err != nil && !strings.Contains(err.Error(), test.refusal) {
			t.Errorf("%s: got %v, want a refusal of %q", test.function, err, test.refusal)
		}
	}
}
