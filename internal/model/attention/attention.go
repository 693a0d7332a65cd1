// Package attention is the default family: one layer of attention over a user's
// profile, in which each type sees only the causes that the graph opens,
// and a head that gives each type a rate in each bin of a learned clock.
//
// Every path from an event's type passes through the mask, so the mask means
// what it says: exchanging one masked cause for another leaves an effect's
// intensity unchanged.
package attention

import (
	"cmp"
	"context"
	"encoding/json"

	"github.com/nextwhen/nextwhen/internal/model/neural"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/bilevel"
	"github.com/nextwhen/nextwhen/model/theta"
)

// Family is the name of this family.
const Family = "attention"

// Model is a trained attention network with its mask.
type Model struct {
	*neural.Model
	form form
}

// form says which network some weights are for.
type form struct {
	// Shape is nil for the network of formats 1 and 2.
	Shape *shape `json:"shape,omitempty"`
	// Abridged is only ever set in format 2.
	Abridged bool `json:"abridged,omitempty"`
}

type parameters struct {
	form
	neural.Parameters
}

// Fit trains a network and its graph. The generator is logit unless options name another.
func Fit(ctx context.Context, job model.Job, options bilevel.Options) (*Model, error) {
	var warm *neural.Model
	if earlier, ok := job.Warm.(*Model); ok {
		warm = earlier.Model
	}
	options.Generator = cmp.Or(options.Generator, theta.Logit)
	var f form
	m, err := neural.Fit(ctx, job, func(frame *neural.Frame) neural.Network {
		f.Shape = fitShape(job.Lower, frame.Domain.Vocabulary)
		return newNetwork(frame, f.Shape)
	}, warm, options)
	if err != nil {
		return nil, err
	}
	return &Model{m, f}, nil
}

// Family implements model.Model.
func (*Model) Family() string { return Family }

// MarshalJSON implements json.Marshaler.
func (m *Model) MarshalJSON() ([]byte, error) {
	return json.Marshal(parameters{m.form, m.Parameters()})
}

// Decode reads and checks a model's JSON.
func Decode(data []byte) (*Model, error) {
	var p parameters
	if err := json.Unmarshal(data, &p); err != nil {
		return nil, err
	}
	if err := p.Domain.Validate(); err != nil {
		return nil, err
	}
	build := func(frame *neural.Frame) neural.Network { return newNetwork(frame, p.Shape) }
	if p.Shape == nil {
		p.Weights = upgradeFormat1(p.Weights, p.Domain)
		build = func(frame *neural.Frame) neural.Network { return newFormat2(frame, p.Abridged) }
	} else if err := p.Shape.validate(p.Domain.Vocabulary.Rows()); err != nil {
		return nil, err
	}
	m, err := neural.Restore(p.Parameters, build)
	if err != nil {
		return nil, err
	}
	return &Model{m, p.form}, nil
}

// AttributeGains serves model.AttributeGains.
func (m *Model) AttributeGains() []model.AttributeGain {
	var gains []model.AttributeGain
	for i, input := range m.Parameters().Inputs {
		field := m.form.Shape.Attributes[i].Field
		gains = append(gains, model.AttributeGain{Name: field.Name, Kind: field.Kind.String(), Gain: input.Gain, Error: input.Error, Used: input.Used})
	}
	return gains
}
