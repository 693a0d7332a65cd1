package main

import (
	"fmt"
	"log"
	"math"

	"github.com/mmcloughlin/avo/gotypes"
)

// function is the kernel being written. It hands out registers in order.
type function struct {
	signature *gotypes.Signature
	regs      reg
	vecs      vec
	labels    int
}

func begin(name, parameters string) *function {
	// Arguments lie on the stack as they do on amd64.
	signature, err := gotypes.ParseSignature("func" + parameters)
	if err != nil {
		log.Fatal(err)
	}
	fmt.Fprintf(&stubs, "\n//go:noescape\nfunc %sNEON%s\n", name, parameters)
	fmt.Fprintf(&assembly, "\n// func %sNEON%s\nTEXT ·%[1]sNEON(SB), NOSPLIT, $0-%[3]d\n", name, parameters, signature.Bytes())
	return &function{signature: signature}
}

func onStack(component gotypes.Component) string {
	resolved, err := component.Resolve()
	if err != nil {
		log.Fatal(err)
	}
	return resolved.Addr.Asm()
}

func (f *function) reg() reg {
	f.regs++
	return f.regs - 1
}

func (f *function) vec() vec {
	f.vecs++
	return f.vecs - 1
}

func (f *function) block() block { return block{f.vec(), f.vec(), f.vec(), f.vec()} }

// scope frees the registers that body takes.
func (f *function) scope(body func()) {
	regs, vecs := f.regs, f.vecs
	body()
	f.regs, f.vecs = regs, vecs
}

func (f *function) load(name string) reg {
	r := f.reg()
	line("MOVD %s, %s", onStack(f.signature.Params().Lookup(name)), r)
	return r
}

func (f *function) clone(r reg) reg {
	copied := f.reg()
	line("MOVD %s, %s", r, copied)
	return copied
}

func (f *function) scalar(name string) vec {
	return f.spread(onStack(f.signature.Params().Lookup(name)))
}

func (f *function) constant(x float64) vec {
	return f.spread(fmt.Sprintf("$%#08x", math.Float32bits(float32(x))))
}

// spread copies 32 bits to every lane.
func (f *function) spread(source string) vec {
	v := f.vec()
	line("MOVW %s, %s", source, f.regs)
	line("VDUP %s, %s", f.regs, v)
	return v
}

func (f *function) newLabel(name string) string {
	f.labels++
	return fmt.Sprintf("%s%d", name, f.labels)
}

func label(name string) { fmt.Fprintf(&assembly, "\n%s:\n", name) }

// repeat runs body until the named argument, lowered by step each time, is used up.
func (f *function) repeat(argument string, step int, body func()) {
	f.scope(func() {
		count, top := f.load(argument), f.newLabel("loop")
		label(top)
		body()
		line("SUBS $%d, %s", step, count)
		line("BGT %s", top)
	})
}
