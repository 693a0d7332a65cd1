// Package poisson is the baseline that ignores history: each type has one constant rate.
package poisson

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
)

// Family is the name of this family.
const Family = "poisson"

// Model is a fitted Poisson baseline.
type Model struct{ p parameters }

type parameters struct {
	Domain model.Domain `json:"domain"`
	// Rate is the total rate, per second, and Shares is each row's part of it.
	Rate   float64      `json:"rate"`
	Shares model.Floats `json:"shares"`
}

// Fit divides the events of the job's lower data by the time they took.
func Fit(_ context.Context, job model.Job) (*Model, error) {
	if err := job.Check(); err != nil {
		return nil, err
	}
	var events, seconds float64
	for i := range job.Lower.Samples {
		s := &job.Lower.Samples[i]
		seconds += float64(s.Weight) * s.Gap
		if !s.Censored {
			events += float64(s.Weight)
		}
	}
	domain := job.Lower.Domain(model.MaxTypes)
	return &Model{parameters{Domain: domain, Rate: events / seconds, Shares: job.Lower.Shares(domain.Vocabulary)}}, nil
}

// Decode reads and checks a model's JSON.
func Decode(data []byte) (*Model, error) {
	m := &Model{}
	if err := json.Unmarshal(data, &m.p); err != nil {
		return nil, err
	}
	if err := m.p.Domain.Validate(); err != nil {
		return nil, err
	}
	if !model.InRange(m.p.Rate) || len(m.p.Shares) != m.p.Domain.Vocabulary.Rows() || !m.p.Shares.Positive() {
		return nil, errors.New("the rates do not fit the vocabulary")
	}
	return m, nil
}

// MarshalJSON implements json.Marshaler.
func (m *Model) MarshalJSON() ([]byte, error) { return json.Marshal(&m.p) }

// Family implements model.Model.
func (*Model) Family() string { return Family }

// Domain implements model.Model.
func (m *Model) Domain() *model.Domain { return &m.p.Domain }

// Graph implements model.Model. A baseline has none.
func (*Model) Graph() model.Graph { return nil }

// NewPredictor implements model.Model.
func (m *Model) NewPredictor(*event.Types) model.Predictor { return forecast{&m.p} }

// forecast has no scratch, so it is its own predictor.
type forecast struct{ *parameters }

func (f forecast) Forecast(*event.History) model.Forecast { return f }
func (f forecast) Intensity(row int, _ float64) float64 {
	return f.Rate * float64(f.parameters.Shares[row])
}
func (f forecast) Total(float64) float64      { return f.Rate }
func (f forecast) Hazard(gap float64) float64 { return f.Rate * gap }
func (f forecast) Gap(hazard float64) float64 { return hazard / f.Rate }
func (f forecast) Next(float64) []float32     { return f.parameters.Shares }
func (f forecast) Shares(float64) []float32   { return f.parameters.Shares }
