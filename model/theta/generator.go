package theta

import (
	"github.com/nextwhen/nextwhen/internal/model/kernel"
)

// Kind names a generator.
type Kind string

// The generators.
const (
	// Logit gives each edge a free logit.
	Logit Kind = "logit"
	// Embedding derives θ from the network's type embeddings.
	Embedding Kind = "embedding"
)

// DefaultRho is the cap on θ under the Embedding generator.
const DefaultRho = 0.7

// Generator is θ as a function of parameters that the upper level learns.
type Generator interface {
	// Parameters returns the parameters, for an optimiser to change in place.
	Parameters() []float32
	// Rate returns the learning rate that suits them.
	Rate() float64
	// Theta writes the probability of each edge, given each row's embedding.
	Theta(dst []float32, embeddings kernel.Matrix)
	// Chain writes the gradient of the parameters, given that of the last Theta.
	Chain(dst, dTheta []float32)
	// Resume starts from an earlier mask, in which each row had the place oldRows gives, or −1.
	Resume(old *Mask, oldRows []int)
	// Mask returns the mask for some θ, with nothing measured yet.
	Mask(theta []float32) *Mask
}
