package main

// tokenBytes is the size of kernel.Token.
const tokenBytes = 8

// guard ends a function with true, or with false at the first row that is outside its table.
type guard struct {
	*function
	outside string
}

func (f *function) guard() guard { return guard{f, f.newLabel("outside")} }

// nextRow reads the number of a row, of which there are only so many, and moves the pointer on by some bytes.
func (g guard) nextRow(pointer reg, step int, rows reg) reg {
	row := g.reg()
	line("MOVW.P %d(%s), %s", step, pointer, row)
	line("CMP %s, %s", rows, row)
	line("BHS %s", g.outside)
	return row
}

func (g guard) leave() {
	result := onStack(g.signature.Results().At(0))
	line("MOVD $1, R0")
	line("MOVB R0, %s", result)
	line("RET")
	label(g.outside)
	line("MOVB ZR, %s", result)
	line("RET")
}

// share works down one vector of columns at a time, so that its sums stay in registers.
func share() {
	f := begin("share", "(scores, shares, mass, vote, open, bias, votes *float32, tokens *int32, stride, openStride, biasStride, causes, lags, rows, cols int, floor, limit float32) bool")
	scores, shares, masses, means := f.load("scores"), f.load("shares"), f.load("mass"), f.load("vote")
	open, bias, votes := f.load("open"), f.load("bias"), f.load("votes")
	stride, openStride, biasStride := f.load("stride"), f.load("openStride"), f.load("biasStride")
	causes, lags, exp, one, g := f.load("causes"), f.load("lags"), f.exponential(1), f.constant(1), f.guard()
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
		mass, vote, tokens, score, share := f.scalar("floor"), f.constant(0), f.load("tokens"), f.clone(scores), f.clone(shares)
		f.repeat("rows", 1, func() {
			x, first, second := read(score), g.nextRow(tokens, 4, causes), g.nextRow(tokens, tokenBytes-4, lags)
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
	g.leave()
}
