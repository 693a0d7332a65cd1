package survey

import (
	"slices"
	"strings"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest/internal/field"
	"github.com/nextwhen/nextwhen/ingest/internal/role"
)

// Candidate is a field that could be an attribute or the amount.
type Candidate struct {
	Field string
	// Kind is Amount for a number whose name says that it is an event's worth.
	Kind event.Kind
	// Values counts the different ones, and Filled is the share of rows that have one.
	Values  int
	Filled  float64
	Example string
}

// Candidates returns the fields that play none of the given roles, but for times, ids and free text.
func Candidates(sample *Sample, roles [role.Count]string) (found []Candidate) {
	const fewRows = 20
	s := &survey{Sample: sample, Guess: Guess{Fields: roles}}
	paths := s.Paths()
	for _, c := range s.free(paths, func(c *column) bool { return c.filled > 0 && !c.isTimes() }) {
		// The members of a list can serve only if its elements are the events.
		if strings.Contains(c.name, field.EachMark) && !slices.Contains(s.Names, c.name) || strings.HasPrefix(c.name, "@") {
			continue
		}
		candidate := Candidate{Field: c.name, Kind: event.Category, Values: len(c.distinct), Filled: float64(c.filled) / float64(s.Len()), Example: c.distinct[0]}
		unique := c.filled >= fewRows && 10*len(c.distinct) > 9*c.filled
		switch last := field.Loosen(c.name[strings.LastIndexByte(c.name, '.')+1:]); {
		case c.isNumbers() && slices.Contains(role.Totals, last):
			candidate.Kind = event.Amount
		case c.isNumbers() && (!unique || !c.hints("id index order")):
			candidate.Kind = event.Number
		case unique || len(candidate.Example) > event.MaxLabelBytes:
			continue
		}
		found = append(found, candidate)
	}
	quantities, prices := s.header.Named(role.Quantities), s.header.Named(role.Prices)
	if len(quantities) > 0 && len(prices) > 0 {
		found = slices.Insert(found, 0, Candidate{Field: quantities[0] + "*" + prices[0], Kind: event.Amount})
	}
	return found
}
