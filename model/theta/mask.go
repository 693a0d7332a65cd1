// Package theta holds the graph between event types: the generators that give
// each edge its probability θ, and the mask that is served.
//
// Matrices over edges are [cause][effect], with rows padded to kernel.Lanes.
package theta

import (
	"errors"
	"slices"

	"github.com/nextwhen/nextwhen/internal/model/kernel"
	"github.com/nextwhen/nextwhen/model"
)

// MaxTypes is the most types that a mask gives a row.
const MaxTypes = 256

// Size returns the number of values in a matrix over the edges among some rows.
func Size(rows int) int { return rows * kernel.Pad(rows) }

// At returns the place of an edge in a matrix over some rows.
func At(rows, cause, effect int) int { return cause*kernel.Pad(rows) + effect }

// Mask is a learned graph. It implements model.Graph.
type Mask struct {
	Rows      int          `json:"rows"`
	Generator Kind         `json:"generator"`
	Theta     model.Floats `json:"theta"`
	// Cut is the θ above which an edge is served.
	Cut  float32      `json:"cut"`
	Lift model.Floats `json:"lift"`
	Gain model.Floats `json:"gain"`
	// State is what the generator needs, beyond θ, to resume.
	State model.Floats `json:"state,omitempty"`
}

// Validate checks a mask that was read from a file.
func (m *Mask) Validate(rows int) error {
	if size := Size(rows); m == nil || m.Rows != rows || rows > MaxTypes+1 ||
		len(m.Theta) != size || len(m.Lift) != size || len(m.Gain) != size ||
		slices.ContainsFunc(m.Theta, func(theta float32) bool { return theta < 0 || theta > 1 }) {
		return errors.New("the graph does not fit the vocabulary")
	}
	return nil
}

// Served returns the matrix that is 1 at each open edge and 0 elsewhere.
func (m *Mask) Served() []float32 {
	served := kernel.Alloc(len(m.Theta))
	for i, theta := range m.Theta {
		if theta > m.Cut {
			served[i] = 1
		}
	}
	return served
}

// Kind implements model.Graph.
func (*Mask) Kind() model.GraphKind { return model.Probability }

// ThetaOf implements model.Graph.
func (m *Mask) ThetaOf(cause, effect int) float64 { return float64(m.Theta[At(m.Rows, cause, effect)]) }

// Causes implements model.Graph.
func (m *Mask) Causes(effect int) []model.Edge {
	edges := make([]model.Edge, m.Rows)
	for cause := range edges {
		at := At(m.Rows, cause, effect)
		edges[cause] = model.Edge{
			Cause: cause, Effect: effect, Theta: float64(m.Theta[at]), Active: m.Theta[at] > m.Cut,
			Lift: float64(m.Lift[at]), Gain: float64(m.Gain[at]), Measured: true,
		}
	}
	return edges
}
