package nextwhen

import (
	"errors"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
)

// Predictor answers one query for any user. Each goroutine needs its own.
type Predictor struct {
	model  *Model
	query  model.Query
	types  *event.Types
	oracle *model.Oracle
}

// NewPredictor returns a predictor. [model.DefaultQuery] asks what the command does.
func (m *Model) NewPredictor(query model.Query) *Predictor { return &Predictor{model: m, query: query} }

// Predict says what one user does next, and when, as of a moment. The events may
// be in any order, and those after the moment are left out.
func (p *Predictor) Predict(events []event.Event, at event.Time) (*model.Prediction, error) {
	// Starting afresh bounds the memory that an endless supply of new names would take.
	if p.types == nil || p.types.Len() > 2*model.MaxTypes {
		p.types = event.NewTypes()
		p.oracle = p.model.NewOracle(p.types, p.query)
	}
	builder := event.NewLogBuilder(p.types)
	for _, e := range events {
		if e.Undated != p.model.Model.Domain().Undated {
			return nil, errors.New("the events and the model must both have dates, or both be Undated")
		}
		if e.Time <= at {
			builder.Add(e)
		}
	}
	users := builder.Log().Sequences
	if len(users) != 1 {
		return nil, errors.New("a prediction needs the events of exactly one user, with at least one at or before its moment")
	}
	var history event.History
	for _, e := range users[0].Entries {
		history.Insert(e, p.model.Limits)
	}
	return p.oracle.Predict(&history, at.Since(history.Last().Time)).Clone(), nil
}
