// Package kernel holds the float32 loops that models spend their time in. Each
// has generated AVX2, AVX-512 and NEON forms, chosen at run time, and a Go twin.
//
// Rows and vectors are a multiple of Lanes long, so no kernel has a ragged end.
// The caller owns all memory, and a wrong shape is a panic.
package kernel

import (
	"math"
	"unsafe"
)

//go:generate go run -C gen . -pkg kernel -out ../vector_amd64.s -stubs ../vector_amd64.go
//go:generate go run -C gen ./neon ../vector_arm64

// Lanes is what the length of every row and vector is a multiple of.
const Lanes = 16

const badShape = "kernel: shapes do not fit"

// Pad rounds a length up to a multiple of Lanes.
func Pad(n int) int { return (n + Lanes - 1) &^ (Lanes - 1) }

// Alloc returns n zeros that start on a cache line, where vector loads are fastest.
func Alloc(n int) []float32 {
	room := make([]float32, n+Lanes)
	skip := int(-uintptr(unsafe.Pointer(&room[0])) % (4 * Lanes) / 4)
	return room[skip : skip+n : skip+n]
}

// Fill sets every value of dst to x, and returns it.
func Fill(dst []float32, x float32) []float32 {
	for i := range dst {
		dst[i] = x
	}
	return dst
}

// Matrix is a view of rows that start Stride values apart. With a Stride of 0,
// one row stands for all. Its size comes from the call that it is passed to.
type Matrix struct {
	Data   []float32
	Stride int
}

// NewMatrix returns a matrix of zeros.
func NewMatrix(rows, cols int) Matrix { return Matrix{Data: Alloc(rows * cols), Stride: cols} }

// At returns the view that starts at a row and column.
func (m Matrix) At(row, col int) Matrix { return Matrix{m.Data[row*m.Stride+col:], m.Stride} }

// Row returns the first cols values of a row.
func (m Matrix) Row(row, cols int) []float32 { return m.Data[row*m.Stride:][:cols] }

// Repeat returns the matrix whose every row is the given one.
func Repeat(row []float32) Matrix { return Matrix{Data: row} }

// first returns the address of the view, after checking that rows×cols fit in it.
func (m Matrix) first(rows, cols int) *float32 {
	_ = m.Data[(rows-1)*m.Stride+cols-1]
	return &m.Data[0]
}

// rows returns how many rows of cols values the view holds.
func (m Matrix) rows(cols int) int {
	_ = m.Data[cols-1]
	if m.Stride == 0 {
		return math.MaxInt32
	}
	return (len(m.Data)-cols)/m.Stride + 1
}

// Transpose sets dst, which is cols×rows, to the transpose of src. Any size will do.
func Transpose(dst, src Matrix, rows, cols int) {
	r := 0
	for ; r+4 <= rows; r += 4 {
		s0, s1, s2, s3 := src.Row(r, cols), src.Row(r+1, cols), src.Row(r+2, cols), src.Row(r+3, cols)
		for c, at := 0, r; c < len(s0); c, at = c+1, at+dst.Stride {
			*(*[4]float32)(dst.Data[at:]) = [4]float32{s0[c], s1[c], s2[c], s3[c]}
		}
	}
	for ; r < rows; r++ {
		for c, x := range src.Row(r, cols) {
			dst.Data[c*dst.Stride+r] = x
		}
	}
}
