package theta

import (
	"math"

	"github.com/nextwhen/nextwhen/internal/model/kernel"
)

// Logits are bounded, so that every edge is still tried both ways and can change sides.
const minLogit, maxLogit = -1.5, 4

// logit is θ = σ(a free parameter).
type logit struct {
	rows          int
	logits, theta []float32
}

// NewLogit returns a Logit generator. Edges start at even odds: a network that
// first learns on the full graph comes to lean on edges that it does not need. Self-edges
// start open: most types need theirs, and a network can learn to get by without one before the search finds it.
func NewLogit(rows int) Generator {
	const selfLogit = 3
	g := &logit{rows: rows, logits: kernel.Alloc(Size(rows)), theta: make([]float32, Size(rows))}
	for row := range rows {
		g.logits[At(rows, row, row)] = selfLogit
	}
	return g
}

func (g *logit) Parameters() []float32 { return g.logits }

func (*logit) Rate() float64 { return 0.15 }

func (g *logit) Theta(dst []float32, _ kernel.Matrix) {
	for i, x := range g.logits {
		g.logits[i] = max(minLogit, min(maxLogit, x))
	}
	kernel.Exp(g.theta, g.logits, kernel.MaxExponent)
	for i, odds := range g.theta {
		g.theta[i] = odds / (1 + odds)
	}
	copy(dst, g.theta)
}

func (g *logit) Chain(dst, dTheta []float32) {
	for i, theta := range g.theta {
		dst[i] = dTheta[i] * theta * (1 - theta)
	}
}

func (g *logit) Resume(old *Mask, oldRows []int) {
	if old.Generator != Logit {
		return
	}
	for cause, oldCause := range oldRows {
		for effect, oldEffect := range oldRows {
			if oldCause >= 0 && oldEffect >= 0 {
				theta := float64(old.Theta[At(old.Rows, oldCause, oldEffect)])
				g.logits[At(g.rows, cause, effect)] = float32(math.Log(theta / (1 - theta)))
			}
		}
	}
}

func (g *logit) Mask(theta []float32) *Mask {
	return &Mask{Rows: g.rows, Generator: Logit, Theta: theta, Cut: 0.5}
}
