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
	"errors"
	"slices"

	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/bilevel"
	"github.com/nextwhen/nextwhen/model/internal/neural"
	"github.com/nextwhen/nextwhen/model/theta"
)

// Family is the name of this family.
const Family = "attention"

// Model is a trained attention network with its mask.
type Model struct {
	*neural.Model
	recent int
}

type parameters struct {
	// Recent is the number of newest events that each have a token. Format 1 lacks it.
	Recent int `json:"recent"`
	neural.Parameters
}

// Fit trains a network and its graph. The generator is logit unless options name another.
func Fit(ctx context.Context, job model.Job, options bilevel.Options) (*Model, error) {
	var warm *neural.Model
	if earlier, ok := job.Warm.(*Model); ok {
		warm = earlier.Model
	}
	options.Generator = cmp.Or(options.Generator, theta.Logit)
	var recent int
	m, err := neural.Fit(ctx, job, func(frame *neural.Frame) neural.Network {
		recent = max(leastRecent, usualTokens-frame.Domain.Vocabulary.Rows())
		return newNetwork(frame, recent)
	}, warm, options)
	if err != nil {
		return nil, err
	}
	return &Model{m, recent}, nil
}

// Family implements model.Model.
func (*Model) Family() string { return Family }

// MarshalJSON implements json.Marshaler.
func (m *Model) MarshalJSON() ([]byte, error) {
	return json.Marshal(parameters{m.recent, m.Parameters()})
}

// Decode reads and checks a model's JSON.
func Decode(data []byte) (*Model, error) {
	var p parameters
	if err := json.Unmarshal(data, &p); err != nil {
		return nil, err
	}
	if p.Recent == 0 && p.Domain.Validate() == nil {
		p.upgrade()
	}
	if p.Recent < leastRecent || p.Recent > neural.MaxHistory {
		return nil, errors.New("the number of recent events is out of range")
	}
	m, err := neural.Restore(p.Parameters, func(frame *neural.Frame) neural.Network { return newNetwork(frame, p.Recent) })
	if err != nil {
		return nil, err
	}
	return &Model{m, p.Recent}, nil
}

// upgrade makes a network of format 1 into one that predicts the same: every event
// has a token, and the parts that tokens have gained since are zero.
func (p *parameters) upgrade() {
	p.Recent = neural.MaxHistory
	n := newNetwork(&neural.Frame{Domain: p.Domain}, p.Recent)
	at := int(n.firstEarlier) * width
	p.Weights = slices.Insert(p.Weights, min(at, len(p.Weights)), make(model.Floats, n.tokensSize-at)...)
}
