package forecast

import (
	"math"
	"time"

	"github.com/nextwhen/nextwhen/internal/model/totals"
	"github.com/nextwhen/nextwhen/internal/query"
)

// sheet gathers the answer for one horizon, type by type.
type sheet struct {
	events *Events
	all    column
	groups []column
}

// column holds the rows of some types, and the path of their sum.
type column struct {
	rows []Row
	sum  *totals.Path
}

// add takes the path of a type, and those that followGroups gave, of which this sheet's are at position h.
func (s *sheet) add(kind string, whole *totals.Path, groups [][]*totals.Path, h int) {
	var parts []*totals.Path
	for _, paths := range groups {
		if paths != nil {
			parts = append(parts, paths[h])
		}
	}
	if parts != nil {
		whole.Share(parts...)
	}
	s.extend(&s.all, kind, whole)
	for g, paths := range groups {
		if paths != nil {
			s.extend(&s.groups[g], kind, paths[h])
		}
	}
}

func (s *sheet) extend(c *column, kind string, p *totals.Path) {
	if c.rows = append(c.rows, Row{kind, s.figures(p.Period(0))}); c.sum != nil {
		p = totals.Sum(c.sum, p)
	}
	c.sum = p
}

func (s *sheet) horizon(length time.Duration, groups []part) Horizon {
	sum := s.all.sum
	h := Horizon{Seconds: length.Seconds(), Periods: sum.Past(), Total: s.figures(sum.Period(0)), Types: s.all.rows, Recent: []Past{}}
	for back := min(recentPeriods, sum.Past()); back > 0; back-- {
		p := sum.Period(back)
		h.Recent = append(h.Recent, Past{
			From: s.events.stamp(p.From), Until: s.events.stamp(p.Until), Figures: s.figures(p),
			Actual: math.Round(p.ActualCount), ActualAmount: s.amount(p.ActualAmount),
		})
	}
	for g, c := range s.groups {
		h.Groups = append(h.Groups, Group{Value: groups[g].name, Total: s.figures(c.sum.Period(0)), Types: c.rows})
	}
	return h
}

func (s *sheet) figures(p totals.Period) Figures {
	return Figures{
		Count: query.Number(p.Count.Mean), P10: p.Count.P10, P90: p.Count.P90,
		Amount: s.amount(p.Amount.Mean), AmountP10: s.amount(p.Amount.P10), AmountP90: s.amount(p.Amount.P90),
	}
}

func (s *sheet) amount(x float64) *query.Number {
	if !s.events.amounts {
		return nil
	}
	return new(query.Number(x))
}
