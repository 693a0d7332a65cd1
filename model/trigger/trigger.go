// Package trigger finds which event types set off which, and which earlier
// event set off a given one. Each effect e has a linear Hawkes intensity,
//
//	λ_e(t) = ν_user · (base + daily rhythm + Σ_k γ_k·R_k(t)) + Σ_c Σ_k α[c,k]·S[c,k](t)
//
// where S[c,k] sums exp(−δ_k·age) over the user's earlier events of type c, and R
// does so over all types. ν is the user's own habit of e, and R stands for sessions,
// in which every event makes every other likelier. A cause is a trigger if the
// likelihood clearly falls without its α. That is evidence from timing, not proof.
package trigger

import (
	"encoding/json"
	"errors"
	"slices"

	"github.com/nextwhen/nextwhen/internal/model/timescale"
	"github.com/nextwhen/nextwhen/model"
)

// Trigger says that events of one row of a vocabulary set off those of another, or of the same.
type Trigger struct {
	Cause, Effect int
	// Offspring is the expected number of effects that one cause brings directly.
	Offspring float64
	// Delay is the median time from a cause to such an effect, in seconds.
	Delay float64
}

// Set holds the triggers between a model's types. It is immutable.
type Set struct {
	domain *model.Domain
	p      parameters
}

type parameters struct {
	Scale *timescale.Scale `json:"scale"`
	// Effects has one entry for each row of the vocabulary.
	Effects []effect `json:"effects"`
}

// effect is the intensity of one type, for the average user.
type effect struct {
	// Base is in events per second.
	Base float32 `json:"base,omitempty"`
	// Activity, unless it is empty, holds the offspring of any event under each decay.
	Activity model.Floats `json:"activity,omitempty"`
	// Causes are in rising order of row.
	Causes []cause `json:"causes,omitempty"`
}

type cause struct {
	Row int32 `json:"row"`
	// Offspring holds a number for each decay.
	Offspring model.Floats `json:"offspring"`
	Delay     float32      `json:"delay"`
	// evidence is the log-likelihood lost without the cause, and events the effects that it brought. Only fitting knows them.
	evidence, events float64
}

// Into returns the triggers of a row, in order of cause. A nil Set has none.
func (s *Set) Into(row int) (triggers []Trigger) {
	if s == nil {
		return nil
	}
	for _, c := range s.p.Effects[row].Causes {
		triggers = append(triggers, Trigger{Cause: int(c.Row), Effect: row, Offspring: sum(c.Offspring), Delay: float64(c.Delay)})
	}
	return triggers
}

// MarshalJSON implements json.Marshaler.
func (s *Set) MarshalJSON() ([]byte, error) { return json.Marshal(&s.p) }

// Decode reads and checks the JSON of triggers that belong to a model of the given domain.
func Decode(data []byte, domain *model.Domain) (*Set, error) {
	s := &Set{domain: domain}
	if err := json.Unmarshal(data, &s.p); err != nil {
		return nil, err
	}
	if err := s.p.Scale.Validate(); err != nil {
		return nil, err
	}
	rows := domain.Vocabulary.Shown()
	if len(s.p.Effects) != domain.Vocabulary.Rows() || slices.ContainsFunc(s.p.Effects, func(e effect) bool { return !e.fits(rows, s.p.Scale.Decays) }) {
		return nil, errors.New("the triggers do not fit the model's types, or are out of range")
	}
	return s, nil
}

// maxOffspring keeps a sum of rates over a history within the range of a float32.
const maxOffspring = 1e12

func (e *effect) fits(rows, decays int) bool {
	valid := func(offspring model.Floats) bool {
		return len(offspring) == decays && slices.Min(offspring) >= 0 && slices.Max(offspring) <= maxOffspring
	}
	for i, c := range e.Causes {
		if c.Row < 0 || int(c.Row) >= rows || i > 0 && c.Row <= e.Causes[i-1].Row || c.Delay < 0 || !valid(c.Offspring) {
			return false
		}
	}
	return e.Base >= 0 && (len(e.Activity) == 0 || valid(e.Activity))
}

func sum(values []float32) (total float64) {
	for _, x := range values {
		total += float64(x)
	}
	return total
}
