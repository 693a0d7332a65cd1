package main

// share works down one vector of columns at a time, so that its sums stay in registers.
func share() {
	f := begin("share", "(scores, shares, mass, vote, open, bias, votes *float32, terms *int32, stride, openStride, biasStride, rows, cols int, floor, limit float32)")
	scores, shares, masses, means := f.load("scores"), f.load("shares"), f.load("mass"), f.load("vote")
	open, bias, votes := f.load("open"), f.load("bias"), f.load("votes")
	stride, openStride, biasStride := f.load("stride"), f.load("openStride"), f.load("biasStride")
	exp, one := f.exponential(1), f.constant(1)
	read := func(pointer reg) vec {
		v := f.vec()
		line("VLD1 (%s), [%s]", pointer, v)
		return v
	}
	lookUp := func(table, stride, row reg) vec {
		line("MADD %s, %s, %s, %s", stride, table, row, f.regs)
		return read(f.regs)
	}
	writeDown := func(v vec, pointer reg) {
		line("VST1 [%s], (%s)", v, pointer)
		line("ADD %s, %s", stride, pointer)
	}
	const lanes = blockLanes / len(block{})
	f.repeat("cols", lanes, func() {
		mass, vote, terms, score, share := f.scalar("floor"), f.constant(0), f.load("terms"), f.clone(scores), f.clone(shares)
		f.repeat("rows", 1, func() {
			x, first, second := read(score), f.reg(), f.reg()
			line("MOVW.P 8(%s), %s", terms, first)
			line("MOVW.P 8(%s), %s", terms, second)
			fadd.emit(x, x, lookUp(bias, biasStride, first))
			fadd.emit(x, x, lookUp(bias, biasStride, second))
			exp(x, x)
			writeDown(x, score)
			fmul.emit(x, x, lookUp(open, openStride, first))
			writeDown(x, share)
			fadd.emit(mass, mass, x)
			multiplyAdd(vote, x, lookUp(votes, biasStride, first))
		})
		inverse := f.vec()
		fdiv.emit(inverse, one, mass)
		fmul.emit(vote, vote, inverse)
		line("VST1 [%s], (%s)", mass, masses)
		line("VST1 [%s], (%s)", vote, means)
		line("MOVD %s, %s", shares, share)
		f.repeat("rows", 1, func() {
			x := read(share)
			fmul.emit(x, x, inverse)
			writeDown(x, share)
		})
		for _, pointer := range []reg{scores, shares, masses, means, open, bias, votes} {
			line("ADD $%d, %s", 4*lanes, pointer)
		}
	})
	line("RET")
}
