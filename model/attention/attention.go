// Package attention is the default family: one layer of attention over a user's
// recent events, in which each type sees only the causes that the graph opens,
// and a head that gives each type a rate in each bin of a learned clock.
//
// Nothing else carries types, so the mask means what it says: exchanging one
// masked cause for another leaves an effect's intensity unchanged.
package attention

import (
	"encoding/json"
	"errors"

	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/internal/clock"
	"github.com/nextwhen/nextwhen/model/internal/kernel"
	"github.com/nextwhen/nextwhen/model/internal/ruler"
	"github.com/nextwhen/nextwhen/model/theta"
)

// Family is the name of this family.
const Family = "attention"

// Model is a trained attention network with its mask.
type Model struct {
	p       parameters
	network *network
}

type parameters struct {
	Domain model.Domain `json:"domain"`
	// History is the number of newest events that the network reads.
	History int          `json:"history"`
	Clock   *clock.Clock `json:"clock"`
	Ages    *ruler.Ruler `json:"ages"`
	Gaps    *ruler.Ruler `json:"gaps"`
	Weights model.Floats `json:"weights"`
	Mask    *theta.Mask  `json:"mask"`
}

// Family implements model.Model.
func (*Model) Family() string { return Family }

// Domain implements model.Model.
func (m *Model) Domain() *model.Domain { return &m.p.Domain }

// Graph implements model.Model.
func (m *Model) Graph() model.Graph { return m.p.Mask }

// MarshalJSON implements json.Marshaler.
func (m *Model) MarshalJSON() ([]byte, error) { return json.Marshal(&m.p) }

// Decode reads and checks a model's JSON.
func Decode(data []byte) (*Model, error) {
	m := &Model{}
	p := &m.p
	if err := json.Unmarshal(data, p); err != nil {
		return nil, err
	}
	if err := errors.Join(p.Domain.Validate(), p.Clock.Validate(), p.Ages.Prepare(ageKnots), p.Gaps.Prepare(gapKnots)); err != nil {
		return nil, err
	}
	if err := p.Mask.Prepare(p.Domain.Vocabulary.Rows()); err != nil {
		return nil, err
	}
	m.network = newNetwork(p.Domain.Vocabulary.Rows())
	if len(p.Weights) != m.network.Size || len(p.Clock.Bins) > bins || p.History < 1 || p.History > maxHistory {
		return nil, errors.New("the weights do not fit the network")
	}
	p.Weights = append(kernel.Alloc(len(p.Weights))[:0], p.Weights...)
	return m, nil
}
