package main

// tileRows of sums take 24 registers, and leave four for a row of b and four for elements of a.
const tileRows = 6

// product writes dst = base + a·b for a strip of 16 columns, in tiles of
// tileRows rows and then one tile of exactly the rows that remain.
func product() {
	f := begin("product16", "(dst, base, a, b *float32, dstStride, baseStride, aStride, aStep, bStride, rows, depth int)")
	dst, base, a, rows := f.load("dst"), f.load("base"), f.load("a"), f.load("rows")
	dstStride, baseStride := f.load("dstStride"), f.load("baseStride")
	aStride, aStep, bStride := f.load("aStride"), f.load("aStep"), f.load("bStride")

	// tile computes n rows, and moves dst, base and a past them.
	tile := func(n int) {
		sums, left := make([]block, n), make([]reg, n)
		for r := range sums {
			sums[r], left[r] = f.block(), f.clone(a)
			line("VLD1.P (%s)(%s), %s", base, baseStride, sums[r])
			line("ADD %s, %s", aStride, a)
		}
		b, across, elements := f.load("b"), f.block(), f.block()
		f.repeat("depth", 1, func() {
			line("VLD1.P (%s)(%s), %s", b, bStride, across)
			for r := range sums {
				element := elements[r%len(elements)]
				line("VLD1R.P (%s)(%s), [%s]", left[r], aStep, element)
				for v, sum := range sums[r] {
					multiplyAdd(sum, across[v], element)
				}
			}
		})
		for r := range sums {
			line("VST1.P %s, (%s)(%s)", sums[r], dst, dstStride)
		}
	}
	for n := tileRows; n > 0; n-- {
		top, fewer := f.newLabel("tile"), f.newLabel("fewer")
		if n == tileRows {
			label(top)
		}
		line("CMP $%d, %s", n, rows)
		line("BLT %s", fewer)
		f.scope(func() { tile(n) })
		if n == tileRows {
			line("SUB $%d, %s", n, rows)
			line("B %s", top)
		} else {
			line("RET")
		}
		label(fewer)
	}
	line("RET")
}

// peak writes a loop of nothing but independent multiply-adds, 24 vectors a
// round, which benchmarks measure the other kernels against.
func peak() {
	f := begin("peak", "(rounds int)")
	x := f.constant(0)
	var sums []vec
	for range tileRows {
		row := f.block().zero()
		sums = append(sums, row[:]...)
	}
	f.repeat("rounds", 1, func() {
		for _, sum := range sums {
			multiplyAdd(sum, x, x)
		}
	})
	line("RET")
}
