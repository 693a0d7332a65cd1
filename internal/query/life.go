package query

import (
	"cmp"
	"encoding/json"
	"math"
	"slices"

	"github.com/nextwhen/nextwhen/event"
)

// Life sums up all of a user's events, stored or not.
type Life struct {
	First Time `json:"first"`
	// Amount is the sum of the amounts, and nil if no event had one.
	Amount *float64 `json:"amount"`
	// Types has the most frequent first. Past event.MaxSummaryTypes, it lacks the dropped events of some.
	Types []TypeLife `json:"types"`
	// Attributes are those in force, by name.
	Attributes []InForce `json:"attributes"`
}

// TypeLife sums up a user's events of one type.
type TypeLife struct {
	Type   string  `json:"type"`
	Count  uint64  `json:"count"`
	Last   Time    `json:"last"`
	Amount float64 `json:"amount"`
}

// InForce is an attribute's newest value, and the time of the event that gave it.
type InForce struct {
	Name  string `json:"name"`
	Value Value  `json:"value"`
	At    Time   `json:"at"`
}

// Value is written as a number, or as a category's text.
type Value struct{ event.Attribute }

// MarshalJSON implements json.Marshaler.
func (v Value) MarshalJSON() ([]byte, error) {
	if v.Kind() == event.Category {
		return json.Marshal(v.Text())
	}
	return []byte(v.Text()), nil
}

func valuesOf(attributes *event.Attributes) map[string]Value {
	if len(attributes.All()) == 0 {
		return nil
	}
	values := map[string]Value{}
	for _, a := range attributes.All() {
		values[a.Name()] = Value{a}
	}
	return values
}

func (s *Subject) life() Life {
	var summary event.Summary
	s.History.Life(&summary)
	life := Life{First: Time{summary.First, s.Undated}, Attributes: []InForce{}}
	for _, t := range summary.Types {
		life.Types = append(life.Types, TypeLife{s.Types.Name(t.Type), t.Count, Time{t.Last, s.Undated}, tidySum(t.Amount)})
	}
	for _, a := range summary.Attributes {
		if a.Kind() == event.Amount {
			life.Amount = new(tidySum(a.Sum))
		} else {
			life.Attributes = append(life.Attributes, InForce{a.Name(), Value{a.Attribute}, Time{a.At, s.Undated}})
		}
	}
	slices.SortFunc(life.Types, func(a, b TypeLife) int { return cmp.Or(cmp.Compare(b.Count, a.Count), cmp.Compare(a.Type, b.Type)) })
	slices.SortFunc(life.Attributes, func(a, b InForce) int { return cmp.Compare(a.Name, b.Name) })
	return life
}

// tidySum drops the noise of binary fractions, so that 0.1 and 0.2 make 0.3.
func tidySum(x float64) float64 { return math.Round(x*1e9) / 1e9 }
