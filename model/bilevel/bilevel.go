// Package bilevel trains a masked network together with its graph. Weights are
// fitted on one slice of data, the lower level, under masks drawn from
// Bernoulli(θ); θ is fitted on a held-out slice, the upper level, by a
// truncated hypergradient.
package bilevel

import (
	"errors"
	"fmt"
	"strings"

	"github.com/nextwhen/nextwhen/internal/model/fused"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/theta"
)

// Options shape the search for a graph. The zero value is the default.
type Options struct {
	// Generator is the form of θ; empty means the family's own.
	Generator theta.Kind
	// Rho caps θ under the embedding generator; 0 means theta.DefaultRho.
	Rho float64
	// Unroll is the number of lower steps that the hypergradient goes back through; 0 means DefaultUnroll.
	Unroll int
	// On and Off are edges that an operator forces open and closed. Off wins.
	On, Off []Edge
	// FullGraph opens every edge that is not forced closed, and searches for none.
	FullGraph bool
	// Passes is the number of passes over the data; 0 means as many as suit its size.
	Passes float64
	// BriefSearch leaves most of the steps for the weights to settle on the mask that is served.
	BriefSearch bool
}

// Limits of Options.Unroll.
const (
	DefaultUnroll = 1
	MaxUnroll     = 16
)

// MaxPasses is the limit of Options.Passes.
const MaxPasses = 1000

// Validate checks the options.
func (o Options) Validate() error {
	switch {
	case o.Generator != "" && o.Generator != theta.Logit && o.Generator != theta.Embedding:
		return fmt.Errorf("unknown generator %q: choose %s or %s", o.Generator, theta.Logit, theta.Embedding)
	case !(o.Rho >= 0 && o.Rho <= 1):
		return errors.New("rho must lie between 0 and 1")
	case !(o.Passes >= 0 && o.Passes <= MaxPasses):
		return fmt.Errorf("passes must lie between 0 and %d", MaxPasses)
	case o.Unroll < 0 || o.Unroll > MaxUnroll:
		return fmt.Errorf("from 1 to %d steps can be unrolled", MaxUnroll)
	}
	return nil
}

// Edge names an edge by its types. Either may be Any.
type Edge struct{ Cause, Effect string }

// Any stands for every type in an Edge.
const Any = "*"

const arrow = "->"

// UnmarshalText reads "cause->effect".
func (e *Edge) UnmarshalText(text []byte) error {
	cause, effect, _ := strings.Cut(string(text), arrow)
	*e = Edge{strings.TrimSpace(cause), strings.TrimSpace(effect)}
	if e.Cause == "" || e.Effect == "" {
		return fmt.Errorf("%q is not an edge: write cause%seffect", text, arrow)
	}
	return nil
}

func (e Edge) String() string { return e.Cause + arrow + e.Effect }

// Problem is a network to train, as its family describes it.
type Problem struct {
	Start
	// Embeddings is the block that holds a vector for each type.
	Embeddings fused.Block
	// NewPass returns one goroutine's pass over at most capacity samples.
	NewPass func(capacity int) Pass
	// Inputs counts those that the network can do without. Each is kept only if it gains on held-out data.
	Inputs int
	// Warm, if not nil, is an earlier result of the same family, perhaps on other types.
	Warm *Start
}

// Start is a network to start from. Only one that was trained has a Mask, and one for Descend has no Vocabulary either.
type Start struct {
	Vocabulary *model.Vocabulary
	Layout     *fused.Layout
	Weights    []float32
	Mask       *theta.Mask
}

// Pass is a network bound to a few samples.
type Pass interface {
	// Stages returns the network, ending in the weighted loss of each sample and effect.
	Stages() []fused.Stage
	// Load sets the samples. noise names the dropout pattern; 0 is none.
	Load(samples []*model.Sample, noise uint64, hidden Hidden)
	// Hazards returns ∫λ_effect over each sample, as of the last forward pass.
	Hazards() []float32
}
