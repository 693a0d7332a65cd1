// Package attention is the default family: one layer of attention over a user's
// recent events, in which each type sees only the causes that the graph opens,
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
	"slices"

	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/bilevel"
	"github.com/nextwhen/nextwhen/model/internal/neural"
	"github.com/nextwhen/nextwhen/model/theta"
)

// Family is the name of this family.
const Family = "attention"

// Model is a trained attention network with its mask.
type Model struct{ *neural.Model }

// Fit trains a network and its graph. The generator is logit unless options name another.
func Fit(ctx context.Context, job model.Job, options bilevel.Options) (*Model, error) {
	var warm *neural.Model
	if earlier, ok := job.Warm.(*Model); ok {
		warm = earlier.Model
	}
	options.Generator = cmp.Or(options.Generator, theta.Logit)
	m, err := neural.Fit(ctx, job, build, warm, options)
	if err != nil {
		return nil, err
	}
	return &Model{m}, nil
}

// Family implements model.Model.
func (*Model) Family() string { return Family }

// MarshalJSON implements json.Marshaler.
func (m *Model) MarshalJSON() ([]byte, error) { return json.Marshal(m.Parameters()) }

// Decode reads and checks a model's JSON.
func Decode(data []byte) (*Model, error) {
	var p neural.Parameters
	if err := json.Unmarshal(data, &p); err != nil {
		return nil, err
	}
	if p.Domain.Validate() == nil {
		p.Weights = upgrade(p.Weights, p.Domain)
	}
	m, err := neural.Restore(p, build)
	if err != nil {
		return nil, err
	}
	return &Model{m}, nil
}

// upgrade gives weights of format 1 zeros for the parts that its tokens lacked, so that they predict the same.
func upgrade(weights model.Floats, domain model.Domain) model.Floats {
	n := newNetwork(&neural.Frame{Domain: domain})
	at := int(n.firstEarlier) * width
	if lacking := n.tokensSize - at; len(weights)+lacking == n.layout.Size {
		return slices.Insert(weights, at, make(model.Floats, lacking)...)
	}
	return weights
}

func build(frame *neural.Frame) neural.Network { return newNetwork(frame) }
