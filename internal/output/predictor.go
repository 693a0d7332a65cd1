// Package output makes the record that is written for each event, on the stream and for files alike.
package output

import (
	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/markov"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
	"github.com/nextwhen/nextwhen/model/trigger"
)

// Predictor turns histories into records. It does no I/O, reads no clock, and belongs to one goroutine.
type Predictor struct {
	types   *event.Types
	query   model.Query
	running *markov.Running // nil once a model is in use
	oracle  oracle
	version int
	// vocabulary is nil until a model is in use.
	vocabulary *model.Vocabulary
	// tracer is nil unless causes are asked for, and the model has triggers.
	tracer *trigger.Tracer
	limits event.Limits
}

// oracle is a trained model's, or the running baseline.
type oracle interface {
	Predict(h *event.History, silence float64) *model.Prediction
	Surprise(h *event.History) *model.Surprise
}

// NewPredictor returns a predictor for histories whose types are positions in the given
// table. Until Use, a running Markov baseline answers as model 0.
func NewPredictor(types *event.Types, query model.Query) *Predictor {
	running := markov.NewRunning(types, query)
	return &Predictor{types: types, query: query, running: running, oracle: running}
}

// Use makes a model answer from now on.
func (p *Predictor) Use(version int, snapshot *families.Snapshot) {
	p.version, p.oracle, p.running = version, snapshot.NewOracle(p.types, p.query), nil
	p.vocabulary = snapshot.Model.Domain().Vocabulary
	if p.tracer, p.limits = nil, snapshot.Limits; p.query.Causes && snapshot.Triggers != nil {
		p.tracer = snapshot.Triggers.NewTracer(p.types)
	}
}

// Version returns that of the model in use.
func (p *Predictor) Version() int { return p.version }

// Observe teaches the running baseline a history's newest event.
func (p *Predictor) Observe(h *event.History) {
	if p.running != nil {
		p.running.Observe(h)
	}
}

// Record returns the record for an event that h already holds, after silence seconds
// without another, and without its ID. The next call reuses its Prediction.
func (p *Predictor) Record(h *event.History, e event.Event, silence float64) Record {
	record := Record{Event: e, Model: p.version, History: len(h.Entries), Silence: silence, Vocabulary: p.vocabulary}
	if (p.query.Surprise || p.query.Odd > 0) && e.Time == h.Last().Time {
		record.Judged = p.oracle.Surprise(h)
	}
	if p.query.Surprise {
		record.Surprise = record.Judged
	}
	if p.tracer != nil {
		p.trace(&record, h)
	}
	record.Prediction = p.oracle.Predict(h, silence)
	return record
}
