// Package sahp is the self-attentive Hawkes process (Zhang et al., 2020), masked
// by a latent graph as in Zhang, Lipani and Yilmaz (2021).
//
// Its intensity runs on the same learned clock as the default family's, because
// the published head cannot span gaps from seconds to months, and it is
// integrated by the midpoint rule over that clock's bins.
package sahp

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/nextwhen/nextwhen/internal/model/neural"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/bilevel"
	"github.com/nextwhen/nextwhen/model/theta"
)

// Family is the name of this family.
const Family = "sahp"

// The default and the largest shape.
const (
	DefaultLayers = 1
	DefaultHeads  = 2
	MaxLayers     = 6
	MaxHeads      = 16
)

// Shape sizes the network. Each head is 16 wide. A zero means the default.
type Shape struct {
	Layers int `json:"layers"`
	Heads  int `json:"heads"`
}

// Validate checks a shape that has no zeros.
func (s Shape) Validate() error {
	if s.Layers < 1 || s.Layers > MaxLayers || s.Heads < 1 || s.Heads > MaxHeads {
		return fmt.Errorf("sahp takes 1 to %d layers and 1 to %d heads, not %d and %d", MaxLayers, MaxHeads, s.Layers, s.Heads)
	}
	return nil
}

// Model is a trained network with its mask.
type Model struct {
	*neural.Model
	shape Shape
}

type parameters struct {
	Shape
	neural.Parameters
}

// Fit trains a network and its graph. The generator is embedding unless options name another.
func Fit(ctx context.Context, job model.Job, shape Shape, options bilevel.Options) (*Model, error) {
	shape = Shape{cmp.Or(shape.Layers, DefaultLayers), cmp.Or(shape.Heads, DefaultHeads)}
	if err := shape.Validate(); err != nil {
		return nil, err
	}
	var warm *neural.Model
	if earlier, ok := job.Warm.(*Model); ok && earlier.shape == shape {
		warm = earlier.Model
	}
	options.Generator = cmp.Or(options.Generator, theta.Embedding)
	// This network learns slowly under drawn masks: the usual search costs it 0.06 nats an event on Stack Overflow.
	options.BriefSearch = !options.FullGraph
	m, err := neural.Fit(ctx, job, shape.network, warm, options)
	if err != nil {
		return nil, err
	}
	return &Model{m, shape}, nil
}

// Family implements model.Model.
func (*Model) Family() string { return Family }

// MarshalJSON implements json.Marshaler.
func (m *Model) MarshalJSON() ([]byte, error) {
	return json.Marshal(parameters{m.shape, m.Parameters()})
}

// Decode reads and checks a model's JSON.
func Decode(data []byte) (*Model, error) {
	var p parameters
	if err := json.Unmarshal(data, &p); err != nil {
		return nil, err
	}
	if err := p.Validate(); err != nil {
		return nil, err
	}
	m, err := neural.Restore(p.Parameters, p.network)
	if err != nil {
		return nil, err
	}
	return &Model{m, p.Shape}, nil
}
