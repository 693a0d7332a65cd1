package kernel

import "unsafe"

// Zero is a base that adds nothing to a product.
var Zero Matrix

// Product sets dst = base + a·b, where dst is rows×cols and a is rows×depth.
// base may be dst or Zero. Only cols must be a multiple of Lanes.
func Product(dst, base, a, b Matrix, rows, cols, depth int) {
	product(dst, base, a, 1, b, rows, cols, depth)
}

// ProductT sets dst = base + aᵀ·b, where a is depth×rows. See Product.
func ProductT(dst, base, a, b Matrix, rows, cols, depth int) {
	product(dst, base, Matrix{a.Data, 1}, a.Stride, b, rows, cols, depth)
}

var one = []float32{1}

// SumRows sets dst to base plus the sum of a's rows. base may be dst or nil.
func SumRows(dst, base []float32, a Matrix, rows int) {
	product(Repeat(dst), Repeat(base), Repeat(one), 0, a, 1, len(dst), rows)
}

var zeros = Alloc(64)

// product reads a's element (r, k) at r·a.Stride + k·step, and works in strips of columns.
func product(dst, base, a Matrix, step int, b Matrix, rows, cols, depth int) {
	checkShape(min(rows, depth), cols)
	left := a.first(rows, (depth-1)*step+1)
	for col := 0; col < cols; {
		strip := &use.strips[0]
		for i := 1; strip.cols > cols-col; i++ {
			strip = &use.strips[i]
		}
		from := &zeros[0]
		if base.Data != nil {
			from = base.At(0, col).first(rows, strip.cols)
		}
		strip.product(dst.At(0, col).first(rows, strip.cols), from, left, b.At(0, col).first(depth, strip.cols),
			4*dst.Stride, 4*base.Stride, 4*a.Stride, 4*step, 4*b.Stride, rows, depth)
		col += strip.cols
	}
}

// Add sets dst = a + b. Either may be dst.
func Add(dst, a, b Matrix, rows, cols int) { use.add.apply(dst, a, b, rows, cols) }

// Mul sets dst to a times b, element by element. Either may be dst.
func Mul(dst, a, b Matrix, rows, cols int) { use.mul.apply(dst, a, b, rows, cols) }

// MulAdd adds a times b, element by element, to dst. Either may be dst.
func MulAdd(dst, a, b Matrix, rows, cols int) { use.mulAdd.apply(dst, a, b, rows, cols) }

func (f pairwiseFunc) apply(dst, a, b Matrix, rows, cols int) {
	checkShape(rows, cols)
	if dst.Stride == cols && a.Stride == cols && b.Stride == cols {
		rows, cols = 1, rows*cols
	}
	f(dst.first(rows, cols), a.first(rows, cols), b.first(rows, cols), 4*dst.Stride, 4*a.Stride, 4*b.Stride, rows, cols)
}

// Dots sets each dst[r] to the dot product of row r of a and row r of b.
func Dots(dst []float32, a, b Matrix, cols int) {
	rows := len(dst)
	checkShape(rows, cols)
	use.dots(&dst[0], a.first(rows, cols), b.first(rows, cols), 4*a.Stride, 4*b.Stride, rows, cols)
}

// Term is a weighted row of a table.
type Term struct {
	Row    int32
	Weight float32
}

// Whole returns a row with weight 1.
func Whole(row int32) Term { return Term{Row: row, Weight: 1} }

// Gather sets each row of dst to the weighted sum of table rows that its perRow terms name.
func Gather(dst, table Matrix, terms []Term, perRow, cols int) {
	use.gather.apply(dst, table, terms, perRow, cols)
}

// Scatter is Gather's adjoint: it adds each row of src, weighted, to the table rows that its terms name.
func Scatter(table, src Matrix, terms []Term, perRow, cols int) {
	use.scatter.apply(src, table, terms, perRow, cols)
}

func (f *sparseFuncs) apply(dense, table Matrix, terms []Term, perRow, cols int) {
	rows := len(terms) / perRow
	checkShape(rows, cols)
	tableRows := table.rows(cols)
	for col := 0; col < cols; {
		width, strip := 32, f.wide
		if cols-col < width {
			width, strip = Lanes, f.narrow
		}
		if !strip(dense.At(0, col).first(rows, width), &table.Data[col], (*int32)(unsafe.Pointer(&terms[0])),
			4*dense.Stride, 4*table.Stride, tableRows, rows, perRow) {
			panic(badShape)
		}
		col += width
	}
}

// MaxExponent is the largest limit that Exp accepts.
const MaxExponent = 85

// Exp sets dst = exp(x), with x clamped to ±limit. x may be dst.
func Exp(dst, x []float32, limit float32) {
	checkVectors(dst, x)
	use.exp(&dst[0], &x[0], len(x), min(limit, MaxExponent))
}

// siluLimit keeps σ far from the subnormal numbers, which are slow.
const siluLimit = 30

// SiLU sets dst = y/(1 + exp(−y)) for y = (1 + gain)·x + bias, and slope to its derivative in y.
// Any two of dst, slope and x may be the same.
func SiLU(dst, slope, x, gain, bias []float32) {
	checkVectors(dst, x)
	checkVectors(slope, x)
	checkVectors(gain, x)
	checkVectors(bias, x)
	use.silu(&dst[0], &slope[0], &x[0], &gain[0], &bias[0], len(x), siluLimit)
}

// Ramp is SiLU with a cheaper function: max(0, y) − ¼, with a parabola in place of its corner for y within ±1.
func Ramp(dst, slope, x, gain, bias []float32) {
	checkVectors(dst, x)
	checkVectors(slope, x)
	checkVectors(gain, x)
	checkVectors(bias, x)
	use.ramp(&dst[0], &slope[0], &x[0], &gain[0], &bias[0], len(x))
}

// Sin sets dst = sin(2π·turns). turns may be dst.
func Sin(dst, turns []float32) {
	checkVectors(dst, turns)
	use.sin(&dst[0], &turns[0], len(turns))
}

// Log sets dst = ln x, for x that are positive, normal and finite. x may be dst.
func Log(dst, x []float32) {
	checkVectors(dst, x)
	use.log(&dst[0], &x[0], len(x))
}

// AddScaled adds scale·x to dst.
func AddScaled(dst []float32, scale float32, x []float32) {
	checkVectors(dst, x)
	use.axpy(&dst[0], &x[0], len(x), scale)
}

// Scale multiplies x by a factor.
func Scale(x []float32, factor float32) { AddScaled(x, factor-1, x) }

// AdamStep holds the constants of one step of Adam.
type AdamStep struct{ Mean, Square, Rate, Floor float32 }

// adamNoise is added to each gradient, to keep idle moments from the subnormal numbers, which are slow.
const adamNoise = 1e-15

// Adam moves mean and square the given shares of the way to the gradient and its
// square, and then subtracts Rate·mean/(√square + Floor) from the parameters.
func Adam(parameters, mean, square, gradient []float32, step AdamStep) {
	checkVectors(parameters, gradient)
	checkVectors(mean, gradient)
	checkVectors(square, gradient)
	use.adam(&parameters[0], &mean[0], &square[0], &gradient[0], len(gradient), step.Mean, step.Square, step.Rate, step.Floor, adamNoise)
}

func checkVectors(dst, x []float32) { checkShape(len(dst)-len(x)+1, len(x)) }

func checkShape(rows, cols int) {
	if rows <= 0 || cols <= 0 || cols%Lanes != 0 {
		panic(badShape)
	}
}
