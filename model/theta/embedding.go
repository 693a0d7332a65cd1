package theta

import (
	"math"
	"math/rand/v2"
	"slices"

	"github.com/nextwhen/nextwhen/internal/model/kernel"
)

// embedding is θ[effect u, cause v] = ρ·exp(−|e_u W e_vᵀ|). Only W is learned here:
// the embeddings e belong to the lower level.
type embedding struct {
	rows, width int
	rho         float32
	w           kernel.Matrix // transposed, as edges are [cause][effect]
	// e, e transposed, e·w and ∂θ/∂(e·w·eᵀ), as of the last Theta.
	e, eT, left, slope kernel.Matrix
}

// NewEmbedding returns an Embedding generator for embeddings of the given width, with θ near its cap rho.
func NewEmbedding(rows, width int, rho float64, r *rand.Rand) Generator {
	matrix, pad := kernel.NewMatrix, kernel.Pad(rows)
	g := &embedding{
		rows: rows, width: width, rho: float32(rho), w: matrix(width, width),
		e: matrix(rows, width), eT: matrix(width, pad), left: matrix(rows, width), slope: matrix(rows, pad),
	}
	for i := range g.w.Data {
		g.w.Data[i] = float32(0.01 * r.NormFloat64())
	}
	return g
}

func (g *embedding) Parameters() []float32 { return g.w.Data }

func (*embedding) Rate() float64 { return 3e-3 }

func (g *embedding) Theta(dst []float32, embeddings kernel.Matrix) {
	copy(g.e.Data, embeddings.Data)
	kernel.Transpose(g.eT, g.e, g.rows, g.width)
	kernel.Product(g.left, kernel.Zero, g.e, g.w, g.rows, g.width, g.width)
	kernel.Product(g.slope, kernel.Zero, g.left, g.eT, g.rows, g.slope.Stride, g.width)
	for i, score := range g.slope.Data {
		dst[i] = g.rho * float32(math.Exp(-math.Abs(float64(score))))
		g.slope.Data[i] = -float32(math.Copysign(float64(dst[i]), float64(score)))
	}
}

func (g *embedding) Chain(dst, dTheta []float32) {
	kernel.Mul(g.slope, g.slope, kernel.Matrix{Data: dTheta, Stride: g.slope.Stride}, g.rows, g.slope.Stride)
	kernel.Product(g.left, kernel.Zero, g.slope, g.e, g.rows, g.width, g.rows)
	kernel.ProductT(kernel.Matrix{Data: dst, Stride: g.width}, kernel.Zero, g.e, g.left, g.width, g.width, g.rows)
}

func (g *embedding) Resume(old *Mask, _ []int) {
	if len(old.State) == len(g.w.Data) {
		copy(g.w.Data, old.State)
	}
}

func (g *embedding) Mask(theta []float32) *Mask {
	return &Mask{Rows: g.rows, Generator: Embedding, Theta: theta, Cut: g.rho / 2, State: slices.Clone(g.w.Data)}
}
