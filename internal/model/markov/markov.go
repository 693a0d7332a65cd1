// Package markov is the baseline that knows only a user's last type:
// λ_u(τ) = P(u | last type)·h(τ | last type).
package markov

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/clock"
	"github.com/nextwhen/nextwhen/model"
)

// Family is the name of this family.
const Family = "markov"

// Model is a fitted Markov baseline.
type Model struct{ p parameters }

type parameters struct {
	Domain model.Domain `json:"domain"`
	Clock  *clock.Clock `json:"clock"`
	// Shares holds each row's share of all next events.
	Shares model.Floats `json:"shares"`
	After  []after      `json:"after"`
}

// after is what follows one row: P(u) = Backoff·Shares[u], plus Chances[i] if u is Rows[i].
type after struct {
	Rows    []int32      `json:"rows"`
	Chances model.Floats `json:"chances"`
	Backoff float32      `json:"backoff"`
	// Rates holds the hazard in each bin of the clock.
	Rates model.Floats `json:"rates"`
}

// Family implements model.Model.
func (*Model) Family() string { return Family }

// Domain implements model.Model.
func (m *Model) Domain() *model.Domain { return &m.p.Domain }

// Graph implements model.Model. A baseline has none.
func (*Model) Graph() model.Graph { return nil }

// MarshalJSON implements json.Marshaler.
func (m *Model) MarshalJSON() ([]byte, error) { return json.Marshal(&m.p) }

// Decode reads and checks a model's JSON.
func Decode(data []byte) (*Model, error) {
	m := &Model{}
	if err := json.Unmarshal(data, &m.p); err != nil {
		return nil, err
	}
	if err := errors.Join(m.p.Domain.Validate(), m.p.Clock.Validate()); err != nil {
		return nil, err
	}
	rows := m.p.Domain.Vocabulary.Rows()
	broken := func(a after) bool {
		return len(a.Rows) != len(a.Chances) || len(a.Rates) != len(m.p.Clock.Bins) ||
			a.Backoff <= 0 || !a.Rates.Positive() || !a.Chances.Positive() ||
			slices.ContainsFunc(a.Rows, func(row int32) bool { return row < 0 || int(row) >= rows })
	}
	if len(m.p.Shares) != rows || !m.p.Shares.Positive() || len(m.p.After) != rows || slices.ContainsFunc(m.p.After, broken) {
		return nil, errors.New("the transitions do not fit the vocabulary")
	}
	return m, nil
}

// NewPredictor implements model.Model.
func (m *Model) NewPredictor(types *event.Types) model.Predictor {
	return &predictor{
		Steps: clock.NewSteps(m.p.Clock), p: &m.p,
		rows: m.p.Domain.Vocabulary.Map(types), next: make([]float32, len(m.p.Shares)),
	}
}

type predictor struct {
	clock.Steps
	p    *parameters
	rows *model.RowMap
	next []float32
}

func (f *predictor) Forecast(h *event.History) model.Forecast {
	a := &f.p.After[f.rows.Rows()[h.Last().Type]]
	for row, share := range f.p.Shares {
		f.next[row] = a.Backoff * share
	}
	for i, row := range a.Rows {
		f.next[row] += a.Chances[i]
	}
	for bin, rate := range a.Rates {
		f.Rates[bin] = float64(rate)
	}
	f.Restart(h.Last().Time)
	return f
}

func (f *predictor) Intensity(row int, gap float64) float64 {
	return float64(f.next[row]) * f.Total(gap)
}

func (f *predictor) Next(float64) []float32 { return f.next }

func (f *predictor) Shares(float64) []float32 { return f.next }
