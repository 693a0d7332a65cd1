// Package stream turns events into predictions: a pure step, which files and
// topics share, and the loop that runs it on a partition without losing or
// doubling an event.
package stream

import (
	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
	"github.com/nextwhen/nextwhen/model/markov"
)

// Step adds events to histories and predicts from them. It does no I/O, reads
// no clock, and belongs to one goroutine.
type Step struct {
	types   *event.Types
	limits  event.Limits
	query   model.Query
	running *markov.Running // nil once a model is in use
	oracle  oracle
	version int
}

// oracle is a trained model's, or the running baseline.
type oracle interface {
	Predict(h *event.History, silence float64) *model.Prediction
	Surprise(h *event.History) *model.Surprise
}

// NewStep returns a step for histories whose types are positions in the given
// table. Until Use, a running Markov baseline answers as model 0.
func NewStep(types *event.Types, limits event.Limits, query model.Query) *Step {
	running := markov.NewRunning(types, query)
	return &Step{types: types, limits: limits, query: query, running: running, oracle: running}
}

// Use makes a model answer from now on.
func (s *Step) Use(version int, snapshot *families.Snapshot) {
	s.version, s.oracle, s.running = version, snapshot.NewOracle(s.types, s.query), nil
}

// Insert adds an event to its user's history.
func (s *Step) Insert(h *event.History, e event.Entry) event.Outcome {
	outcome := h.Insert(e, s.limits)
	if s.running != nil && outcome == event.Appended {
		s.running.Observe(h)
	}
	return outcome
}

// Predict answers for a history that is not empty, after silence seconds
// without an event. The next call reuses the result.
func (s *Step) Predict(h *event.History, silence float64) *model.Prediction {
	return s.oracle.Predict(h, silence)
}

// Output returns the record for an event that h already holds, without its ID.
// The next call reuses its Prediction.
func (s *Step) Output(h *event.History, e event.Event, silence float64) Output {
	output := Output{Event: e, Model: s.version, History: len(h.Entries), Silence: silence}
	if s.query.Surprise && e.Time == h.Last().Time {
		output.Surprise = s.oracle.Surprise(h)
	}
	output.Prediction = s.Predict(h, silence)
	return output
}

// Apply inserts an event and returns its record, as Output does. For a repeat
// it changes nothing and returns false.
func (s *Step) Apply(h *event.History, e event.Event) (Output, bool) {
	outcome := s.Insert(h, event.Entry{Time: e.Time, Type: s.types.Intern(e.Type), ID: e.ID})
	if outcome == event.Repeat {
		return Output{}, false
	}
	output := s.Output(h, e, 0)
	output.Late = outcome == event.Late
	return output, true
}
