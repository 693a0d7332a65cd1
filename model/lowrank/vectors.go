package lowrank

import "gonum.org/v1/gonum/blas/blas64"

// The vectors here are as long as the rank, so loops that inline beat calls to BLAS.

// addScaled adds scale·x to dst.
func addScaled[X float32 | float64](dst []float64, scale float64, x []X) {
	x = x[:len(dst)]
	for i := range dst {
		dst[i] += scale * float64(x[i])
	}
}

// addProducts adds x times y, element by element, to dst.
func addProducts[X float32 | float64](dst []float64, x []X, y []float64) {
	x, y = x[:len(dst)], y[:len(dst)]
	for i := range dst {
		dst[i] += float64(x[i]) * y[i]
	}
}

func dot[X, Y float32 | float64](x []X, y []Y) float64 {
	y = y[:len(x)]
	sum := 0.0
	for i := range x {
		sum += float64(x[i]) * float64(y[i])
	}
	return sum
}

// rowOf returns one row of a table whose rows are width long.
func rowOf[T any, I int | int32](table []T, row I, width int) []T {
	return table[int(row)*width:][:width]
}

func matrix(table []float64, width int) blas64.General {
	return blas64.General{Rows: len(table) / width, Cols: width, Stride: width, Data: table}
}

// round sets dst to scale·x.
func round(dst []float32, x []float64, scale float64) {
	for i, value := range x {
		dst[i] = float32(scale * value)
	}
}

// upTo returns 0, 1, … n−1.
func upTo(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}
