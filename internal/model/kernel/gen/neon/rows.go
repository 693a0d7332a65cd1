package main

import "fmt"

// access is what a loop does to a row.
type access int

const (
	reads access = iota
	writes
	updates
)

// row is a pointer argument, as a loop walks it.
type row struct {
	access  access
	pointer reg
}

// eachVector walks rows together, and gives body one vector of each at a time. It
// loads a block of all before it stores any, so they may be the same memory.
func (f *function) eachVector(length string, rows []row, body func(v []vec)) {
	f.repeat(length, blockLanes, func() {
		blocks := make([]block, len(rows))
		for i, r := range rows {
			blocks[i] = f.block()
			switch r.access {
			case reads:
				blocks[i].loadNext(r.pointer)
			case updates:
				line("VLD1 (%s), %s", r.pointer, blocks[i])
			}
		}
		for v := range len(block{}) {
			var vectors []vec
			for _, b := range blocks {
				vectors = append(vectors, b[v])
			}
			f.scope(func() { body(vectors) })
		}
		for i, r := range rows {
			if r.access != reads {
				blocks[i].storeNext(r.pointer)
			}
		}
	})
}

// eachRow gives body a pointer of its own to each row of the named matrices.
func (f *function) eachRow(matrices []string, body func(pointers []reg)) {
	var starts, strides []reg
	for _, name := range matrices {
		starts, strides = append(starts, f.load(name)), append(strides, f.load(name+"Stride"))
	}
	f.repeat("rows", 1, func() {
		var pointers []reg
		for i, start := range starts {
			pointers = append(pointers, f.clone(start))
			line("ADD %s, %s", strides[i], start)
		}
		body(pointers)
	})
}

// pairwise works element by element.
func pairwise(name string, dst access, combine func(dst, a, b vec)) {
	f := begin(name, "(dst, a, b *float32, dstStride, aStride, bStride, rows, cols int)")
	f.eachRow([]string{"dst", "a", "b"}, func(p []reg) {
		f.eachVector("cols", []row{{dst, p[0]}, {reads, p[1]}, {reads, p[2]}}, func(v []vec) { combine(v[0], v[1], v[2]) })
	})
	line("RET")
}

// dots writes dst[r] = a[r]·b[r].
func dots() {
	f := begin("dots", "(dst, a, b *float32, aStride, bStride, rows, cols int)")
	dst := f.load("dst")
	f.eachRow([]string{"a", "b"}, func(p []reg) {
		sums, next := f.block().zero(), 0
		f.eachVector("cols", []row{{reads, p[0]}, {reads, p[1]}}, func(v []vec) {
			multiplyAdd(sums[next], v[0], v[1])
			next++
		})
		fadd.emit(sums[0], sums[0], sums[1])
		fadd.emit(sums[2], sums[2], sums[3])
		fadd.emit(sums[0], sums[0], sums[2])
		faddp.emit(sums[0], sums[0], sums[0])
		faddp.emit(sums[0], sums[0], sums[0])
		line("VST1.P %s.S[0], 4(%s)", sums[0].name(), dst)
	})
	line("RET")
}

// gather writes dense[r] = Σ weight·table[row], over each dense row's terms.
func gather(cols int) {
	sparse("gather", cols, func(f *function, dense reg, eachTerm termLoop) {
		sums := make([]block, cols/blockLanes)
		for i := range sums {
			sums[i] = f.block().zero()
		}
		eachTerm(func(entry reg, weight vec) {
			for _, sum := range sums {
				x := f.block()
				x.loadNext(entry)
				for v := range x {
					multiplyAdd(sum[v], x[v], weight)
				}
			}
		})
		for _, sum := range sums {
			sum.storeNext(dense)
		}
	})
}

// scatter writes table[row] += weight·dense[r], over each dense row's terms.
func scatter(cols int) {
	sparse("scatter", cols, func(f *function, dense reg, eachTerm termLoop) {
		source := make([]block, cols/blockLanes)
		for i := range source {
			source[i] = f.block()
			source[i].loadNext(dense)
		}
		eachTerm(func(entry reg, weight vec) {
			for _, x := range source {
				sum := f.block()
				line("VLD1 (%s), %s", entry, sum)
				for v := range x {
					multiplyAdd(sum[v], x[v], weight)
				}
				sum.storeNext(entry)
			}
		})
	})
}

type termLoop func(body func(entry reg, weight vec))

// sparse walks dense rows and their terms. It returns false at a term outside the table.
func sparse(name string, cols int, perRow func(f *function, dense reg, eachTerm termLoop)) {
	// terms points at pairs of an int32 and a float32.
	f := begin(fmt.Sprintf("%s%d", name, cols),
		"(dense, table *float32, terms *int32, denseStride, tableStride, tableRows, rows, perRow int) bool")
	table, terms, tableStride, tableRows := f.load("table"), f.load("terms"), f.load("tableStride"), f.load("tableRows")
	g := f.guard()
	f.eachRow([]string{"dense"}, func(dense []reg) {
		perRow(f, dense[0], func(body func(reg, vec)) {
			f.repeat("perRow", 1, func() {
				entry, weight := g.nextRow(terms, 4, tableRows), f.vec()
				line("MADD %s, %s, %s, %[3]s", tableStride, table, entry)
				line("VLD1R.P 4(%s), [%s]", terms, weight)
				body(entry, weight)
			})
		})
	})
	g.leave()
}
