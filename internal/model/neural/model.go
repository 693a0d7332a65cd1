// Package neural is what the masked neural families share. A network turns a
// history into each type's rate in each bin of a clock,
//
//	λ_u(τ) = rate_u[bin of z(τ)]·z′(τ),
//
// and from there the loss, the training and every answer in closed form are the same.
package neural

import (
	"errors"
	"fmt"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/clock"
	"github.com/nextwhen/nextwhen/internal/model/fused"
	"github.com/nextwhen/nextwhen/internal/model/kernel"
	"github.com/nextwhen/nextwhen/internal/model/ruler"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/bilevel"
)

const (
	// Bins is the number of rates that a network gives each type.
	Bins = 32
	// MaxHistory is the most events that a network reads.
	MaxHistory = 1024
	// AgeKnots is the number of knots of Frame.Ages.
	AgeKnots = 16
	// GapKnots is that of Frame.Gaps.
	GapKnots = 8
)

// Frame is all that is measured from the data before any weight is learned.
type Frame struct {
	Domain model.Domain `json:"domain"`
	// History is the number of newest events that the network reads.
	History int          `json:"history"`
	Clock   *clock.Clock `json:"clock"`
	// Ages measures how long ago an event was, and Gaps how long before it the previous one.
	Ages *ruler.Ruler `json:"ages"`
	Gaps *ruler.Ruler `json:"gaps"`
}

// Network is an architecture, sized for a frame.
type Network interface {
	Layout() *fused.Layout
	// NewBatch returns one goroutine's room for at most capacity histories. Only
	// one for learning keeps what a backward pass needs.
	NewBatch(capacity int, learning bool) Batch
}

// trainable is a Network that Fit can start on.
type trainable interface {
	// Embeddings returns the block that holds a vector for each type.
	Embeddings() fused.Block
	// Start changes random weights so that they give each row about the given rate.
	Start(weights []float32, rates model.Floats)
}

// selective is a Network with inputs that it can do without.
type selective interface{ Inputs() int }

func inputsOf(n Network) int {
	if s, ok := n.(selective); ok {
		return s.Inputs()
	}
	return 0
}

// Batch is a network bound to a few histories.
type Batch interface {
	// Reset empties the batch. noise names its dropout pattern; 0 is none.
	Reset(noise uint64, hidden bilevel.Hidden)
	// Add appends a history of at most Frame.History events, whose types rows translates.
	Add(h event.History, rows []int32)
	// Stages returns the forward pass, which ends in the rate of each history, row and bin.
	Stages() []fused.Stage
}

// Parameters are the stored form of a model.
type Parameters struct {
	Frame
	bilevel.Result
}

// Model is a trained network with its mask. A family adds its name and its stored form.
type Model struct {
	parameters Parameters
	network    Network
}

// Restore checks parameters that were read from a file, and makes them a model.
func Restore(p Parameters, build func(*Frame) Network) (*Model, error) {
	if err := errors.Join(p.Domain.Validate(), p.Clock.Validate(), p.Ages.Prepare(AgeKnots), p.Gaps.Prepare(GapKnots)); err != nil {
		return nil, err
	}
	if err := p.Mask.Validate(p.Domain.Vocabulary.Rows()); err != nil {
		return nil, err
	}
	if p.History < 1 || p.History > MaxHistory {
		return nil, fmt.Errorf("a network reads 1 to %d events, not %d", MaxHistory, p.History)
	}
	m := &Model{parameters: p}
	m.network = build(&m.parameters.Frame)
	if len(p.Weights) != m.network.Layout().Size || !fused.Sane(p.Weights) || len(p.Clock.Bins) > Bins || len(p.Inputs) != inputsOf(m.network) {
		return nil, errors.New("the weights do not fit the network")
	}
	m.parameters.Weights = kernel.Alloc(len(p.Weights))
	copy(m.parameters.Weights, p.Weights)
	return m, nil
}

// Parameters returns the stored form, which the caller must not change.
func (m *Model) Parameters() Parameters { return m.parameters }

// Domain implements model.Model.
func (m *Model) Domain() *model.Domain { return &m.parameters.Domain }

// Graph implements model.Model.
func (m *Model) Graph() model.Graph { return m.parameters.Mask }
