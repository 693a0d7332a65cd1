package query

import (
	"encoding/json"
	"math"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/stream"
)

// Shown is a user's history, and the prediction given the silence since.
type Shown struct {
	Heading
	// History counts the stored events, and Lifetime all that the user has had.
	History  int     `json:"history"`
	Lifetime uint64  `json:"lifetime"`
	Events   []Event `json:"events"`
	Curves   *Curves `json:"curves,omitempty"`
	// Prediction's members stand beside the others, as in an output record.
	Prediction *model.Prediction `json:"-"`
}

// MarshalJSON implements json.Marshaler.
func (s *Shown) MarshalJSON() ([]byte, error) {
	type members Shown
	text, err := json.Marshal((*members)(s))
	if err != nil {
		return nil, err
	}
	return append(stream.AppendPrediction(append(text[:len(text)-1], ','), s.Prediction), '}'), nil
}

// Curves are intensities, per second, from the oldest stored event to a little past the moment asked about.
type Curves struct {
	// Offsets are seconds from that moment, in rising order. Two equal ones stand either side of an event.
	Offsets []float64 `json:"offsets"`
	Total   []Number  `json:"total"`
	// Types holds a curve for each of the likeliest next types.
	Types []Curve `json:"types"`
}

// Curve is one type's intensity at each offset.
type Curve struct {
	Type        string   `json:"type"`
	Intensities []Number `json:"intensities"`
}

// Show answers a query as of the subject's moment. Curves cost a prediction for each event.
func (s *Subject) Show(query model.Query, curves bool) *Shown {
	shown := &Shown{Heading: s.heading(), History: len(s.History.Entries), Lifetime: s.History.Count(), Prediction: model.Unknown(query)}
	for _, e := range s.History.Entries {
		shown.Events = append(shown.Events, s.event(e))
	}
	if snapshot, err := s.model(); err == nil {
		oracle := snapshot.NewOracle(s.Types, query)
		if shown.Prediction = oracle.Predict(&s.History, s.silence()); curves {
			shown.Curves = s.trace(oracle, shown.Prediction)
		}
	}
	return shown
}

const (
	// Curves cover at most so many events and types, with so many points between two events.
	curveEvents, curveTypes, curvePoints = 128, 8, 12
	// ahead is how far curves run past the moment, as a share of the time before it.
	ahead = 0.2
)

func (s *Subject) trace(oracle *model.Oracle, p *model.Prediction) *Curves {
	next, entries := p.Next[:min(len(p.Next), curveTypes)], s.History.Entries
	first := max(0, len(entries)-curveEvents)
	c := &Curves{Types: make([]Curve, len(next))}
	for i := first; i < len(entries); i++ {
		upTo := event.History{Entries: entries[:i+1], Dropped: s.History.Dropped, Before: s.History.Before}
		start, end, points := -s.At.Since(entries[i].Time), max(1, ahead*s.At.Since(entries[first].Time)), 4*curvePoints
		if i+1 < len(entries) {
			end, points = -s.At.Since(entries[i+1].Time), curvePoints
		}
		forecast := oracle.Forecast(&upTo)
		for point := range points {
			gap := (end - start) * math.Pow(float64(point)/float64(points-1), 3) // intensities change fastest just after an event
			c.Offsets, c.Total = append(c.Offsets, min(end, start+gap)), append(c.Total, Number(forecast.Total(gap)))
			for k, candidate := range next {
				c.Types[k] = Curve{candidate.Type, append(c.Types[k].Intensities, Number(forecast.Intensity(candidate.Row, gap)))}
			}
		}
	}
	return c
}
