// Package model says what every model family answers and what it learns from.
//
// A model gives each event type u an intensity λ_u(τ): its rate, in events per
// second, τ seconds after a user's last event if nothing came in between. The
// log-likelihood of a next event of type u is ln λ_u(τ) − Σ_w ∫₀^τ λ_w, and a
// user who is still silent contributes the integral alone.
//
// A model is immutable, and a pure function of a user's recent events. Nothing
// here or below does I/O or reads the wall clock.
package model

import (
	"errors"

	"github.com/nextwhen/nextwhen/event"
)

// Model is a trained snapshot of one family. It is safe for concurrent use,
// and encoding/json writes the form that its family decodes.
type Model interface {
	// Family returns the name that selects this kind of model.
	Family() string
	// Domain returns the types and times that the model speaks of.
	Domain() *Domain
	// NewPredictor returns a predictor for histories whose types are positions in
	// the given table. The table may grow between calls to the predictor.
	NewPredictor(types *event.Types) Predictor
	// Graph returns the dependence between types, or nil if the family has none.
	Graph() Graph
}

// Domain is what models of every family know about their data.
type Domain struct {
	Vocabulary *Vocabulary `json:"vocabulary"`
	// Tick is the resolution of recorded times, in seconds; 0 if they are exact.
	Tick float64 `json:"tick"`
	// Horizon is the longest interval in the data, in seconds: longer waits are unknown.
	Horizon float64 `json:"horizon"`
	// Undated marks a model that learned from times with no calendar.
	Undated bool `json:"undated"`
}

// Validate checks a domain that was read from a file.
func (d *Domain) Validate() error {
	if d.Vocabulary == nil || d.Tick != 0 && !InRange(d.Tick) || !InRange(d.Horizon) {
		return errors.New("the model lacks a vocabulary, a tick or a horizon")
	}
	return nil
}

// InRange reports whether a stored duration or rate is positive, and so far
// from the ends of float64 that no product of a few overflows.
func InRange(x float64) bool { return 1e-30 <= x && x <= 1e30 }

// Predictor runs a model. It owns scratch memory, so each goroutine needs its own.
type Predictor interface {
	// Forecast conditions on a history that is not empty. It allocates nothing,
	// and the result is valid until the next call.
	Forecast(h *event.History) Forecast
}

// Forecast is the distribution of a user's next event. Gaps are seconds since
// the history's last event, and rows are those of the model's Vocabulary.
type Forecast interface {
	// Intensity returns λ_row(gap), which is positive and finite.
	Intensity(row int, gap float64) float64
	// Total returns Σ_u λ_u(gap).
	Total(gap float64) float64
	// Hazard returns Σ_u ∫₀^gap λ_u. The chance of silence until gap is exp(−Hazard).
	Hazard(gap float64) float64
	// Gap inverts Hazard. It returns +Inf for a hazard that is never reached.
	Gap(hazard float64) float64
	// Next returns each row's chance of being the next event, given silence so far
	// and that an event comes. The chances sum to 1; the next call reuses the slice.
	Next(silence float64) []float32
	// Shares returns each row's part of Total(gap): its chance, given an event just then. It reuses Next's slice.
	Shares(gap float64) []float32
}
