package query

import (
	"encoding/json"
	"slices"
	"sync"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/output"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
)

// Shown is a user's history, and the prediction given the silence since.
type Shown struct {
	Heading
	// History counts the stored events, and Lifetime all that the user has had.
	History  int     `json:"history"`
	Lifetime uint64  `json:"lifetime"`
	Events   []Event `json:"events"`
	Life     Life    `json:"life"`
	Curves   *Curves `json:"curves,omitempty"`
	// Prediction's members stand beside the others, as in an output record.
	Prediction *model.Prediction `json:"-"`

	// tick is the model's, and usualHorizons marks a query that chose none.
	tick          float64
	usualHorizons bool
}

// MarshalJSON implements json.Marshaler.
func (s *Shown) MarshalJSON() ([]byte, error) {
	type members Shown
	text, err := json.Marshal((*members)(s))
	if err != nil {
		return nil, err
	}
	return append(output.AppendPrediction(append(text[:len(text)-1], ','), s.Prediction), '}'), nil
}

// Viewer answers one query about many subjects. It is safe for concurrent use.
type Viewer struct {
	Query model.Query
	// idle holds oracles between subjects, since a new one is most of an answer's garbage.
	idle sync.Pool
}

// keptOracle has a type table of its own, since each subject brings another.
type keptOracle struct {
	*model.Oracle
	snapshot *families.Snapshot
	types    *event.Types
}

// Show answers as of the subject's moment. Curves cost a prediction for each event.
func (v *Viewer) Show(s *Subject, curves bool) *Shown {
	shown := &Shown{Heading: s.heading(), History: len(s.History.Entries), Lifetime: s.History.Count(), Life: s.life(), Prediction: model.Unknown(v.Query)}
	shown.Events = make([]Event, len(s.History.Entries))
	for i, e := range s.History.Entries {
		shown.Events[i] = s.event(e)
	}
	snapshot, err := s.model()
	if err != nil {
		return shown
	}
	shown.tick, shown.usualHorizons = snapshot.Model.Domain().Tick, v.Query.Longer
	oracle, _ := v.idle.Get().(*keptOracle)
	if oracle == nil || oracle.snapshot != snapshot {
		types := event.NewTypes()
		oracle = &keptOracle{snapshot.NewOracle(types, v.Query), snapshot, types}
	}
	defer v.keep(oracle)
	s = s.retyped(oracle.types)
	if shown.Prediction = oracle.Predict(&s.History, s.silence()).Clone(); curves {
		shown.Curves = s.trace(oracle.Oracle, snapshot.Model.Domain(), shown.Prediction.Next)
	}
	return shown
}

// maxKeptTypes bounds a kept oracle's table, which would otherwise grow with every new type that is asked about.
const maxKeptTypes = 4096

func (v *Viewer) keep(oracle *keptOracle) {
	if oracle.types.Len() <= maxKeptTypes {
		v.idle.Put(oracle)
	}
}

// retyped returns a copy whose types are positions in another table.
func (s *Subject) retyped(types *event.Types) *Subject {
	moved := *s
	moved.History.Summarise() // which copies the summary
	moved.Types, moved.History.Entries = types, slices.Clone(s.History.Entries)
	for i := 0; moved.History.Summary != nil && i < len(moved.History.Summary.Types); i++ {
		t := &moved.History.Summary.Types[i]
		t.Type = types.Intern(s.Types.Name(t.Type))
	}
	for i, e := range s.History.Entries {
		moved.History.Entries[i].Type = types.Intern(s.Types.Name(e.Type))
	}
	return &moved
}
