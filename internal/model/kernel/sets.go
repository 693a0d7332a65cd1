package kernel

// set is every kernel in one instruction set. Strides are in bytes, sizes are
// at least 1, and the caller has checked all bounds but those of terms
// and tokens: a kernel returns false at one that is outside its table.
type set struct {
	name             string
	strips           []strip // widest first, down to Lanes
	add, mul, mulAdd pairwiseFunc
	dots             func(dst, a, b *float32, aStride, bStride, rows, cols int)
	gather, scatter  sparseFuncs
	exp              func(dst, x *float32, n int, limit float32)
	share            func(scores, shares, mass, vote, open, bias, votes *float32, tokens *int32, stride, openStride, biasStride, causes, lags, rows, cols int, floor, limit float32) bool
	silu             func(dst, slope, x, gain, bias *float32, n int, limit float32)
	ramp             func(dst, slope, x, gain, bias *float32, n int)
	log, sin         func(dst, x *float32, n int)
	axpy             func(dst, x *float32, n int, scale float32)
	adam             func(parameters, mean, square, gradient *float32, n int, meanPull, squarePull, rate, floor, noise float32)
	// peak does peakWidth multiply-adds a round and nothing else, as a yardstick.
	peak      func(rounds int)
	peakWidth int
}

// strip multiplies into a fixed number of columns.
type strip struct {
	cols    int
	product func(dst, base, a, b *float32, dstStride, baseStride, aStride, aStep, bStride, rows, depth int)
}

type pairwiseFunc func(dst, a, b *float32, dstStride, aStride, bStride, rows, cols int)

// sparseFuncs work on 16 and on 32 columns.
type sparseFuncs struct {
	narrow, wide func(dense, table *float32, terms *int32, denseStride, tableStride, tableRows, rows, perRow int) bool
}

// supported lists the sets that this machine runs, slowest first.
var supported = append([]set{portable}, vectorSets()...)

var use = supported[len(supported)-1]
