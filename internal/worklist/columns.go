// Package worklist chooses and ranks users, and flattens their records into rows.
package worklist

import (
	"fmt"
	"math"
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/output"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
)

// Column is one value of a record. One of its functions is set.
type Column struct {
	Name string
	// Text came from events, and is not to be trusted.
	Text func(*output.Record) string
	// A missing number is not finite, and a missing time is nil.
	Number func(*output.Record) float64
	Time   func(*output.Record) *event.Time
	Flag   func(*output.Record) bool
}

type columns []Column

func (c *columns) number(name string, value func(*output.Record) float64) {
	*c = append(*c, Column{Name: name, Number: value})
}

func (c *columns) name(name string, value func(*output.Record) string) {
	*c = append(*c, Column{Name: name, Text: value})
}

func (c *columns) time(name string, value func(*output.Record) *event.Time) {
	*c = append(*c, Column{Name: name, Time: value})
}

func (c *columns) wait(prefix string, value func(*output.Record) *model.Wait) {
	c.number(prefix+"_p10", func(r *output.Record) float64 { return value(r).P10 })
	c.number(prefix+"_p50", func(r *output.Record) float64 { return value(r).P50 })
	c.number(prefix+"_p90", func(r *output.Record) float64 { return value(r).P90 })
}

func (c *columns) within(horizons []float64, from int) {
	for i := from; i < len(horizons); i++ {
		c.number("within_"+number(horizons[i]), func(r *output.Record) float64 { return r.Prediction.Within[i].P })
	}
}

func number(x float64) string { return string(output.AppendNumber(nil, x)) }

func watchName(kind string, w model.Watch) string {
	return kind + "_" + w.Type + "_" + number(w.Seconds)
}

// Columns lists those of a model's records for a query. Scripts count on their places, so new ones go last.
func Columns(s *families.Snapshot, query model.Query) []Column {
	var c columns
	c.name("user", func(r *output.Record) string { return r.Event.User })
	c.name("type", func(r *output.Record) string { return r.Event.Type })
	c.time("time", func(r *output.Record) *event.Time { return &r.Event.Time })
	c.number("history", func(r *output.Record) float64 { return float64(r.History) })
	c.number("silence", func(r *output.Record) float64 { return r.Silence })
	c.number("intensity", func(r *output.Record) float64 { return r.Prediction.Intensity })
	for rank := range query.Top {
		candidate := func(r *output.Record) model.Candidate {
			if rank < len(r.Prediction.Next) {
				return r.Prediction.Next[rank]
			}
			return model.Candidate{P: math.NaN()}
		}
		c.name(fmt.Sprint("next_", rank+1), func(r *output.Record) string { return candidate(r).Type })
		c.number(fmt.Sprint("p_", rank+1), func(r *output.Record) float64 { return candidate(r).P })
	}
	c.wait("wait", func(r *output.Record) *model.Wait { return &r.Prediction.Wait })
	c.within(query.Within, 0)
	for i, w := range query.Watch {
		c.number(watchName("watch", w), func(r *output.Record) float64 { return r.Prediction.Watched[i].P })
	}
	if query.Surprise {
		c.surprise()
	}
	c.outcomes(query, s.Schema.Amount() != "")
	c.within(s.Complete(query).Within, len(query.Within))
	if query.Causes {
		c.causes()
	}
	return c
}

func (c *columns) surprise() {
	of := func(r *output.Record) model.Surprise {
		if r.Surprise == nil {
			return model.Surprise{Type: math.NaN(), Timing: math.NaN(), Quantile: math.NaN()}
		}
		return *r.Surprise
	}
	c.number("surprise_type", func(r *output.Record) float64 { return of(r).Type })
	c.number("surprise_timing", func(r *output.Record) float64 { return of(r).Timing })
	c.number("surprise_quantile", func(r *output.Record) float64 { return of(r).Quantile })
}

func (c *columns) outcomes(query model.Query, amounts bool) {
	for i, w := range query.Watch {
		c.number(watchName("count", w), func(r *output.Record) float64 { return r.Prediction.Watched[i].Count })
		if amounts {
			c.number(watchName("amount", w), func(r *output.Record) float64 { return r.Prediction.Watched[i].Amount })
		}
		if !slices.ContainsFunc(query.Watch[:i], func(earlier model.Watch) bool { return earlier.Type == w.Type }) {
			c.wait("until_"+w.Type, func(r *output.Record) *model.Wait { return &r.Prediction.Watched[i].Until })
		}
	}
	for i, d := range query.Deadlines {
		c.number(watchName("miss", model.Watch(d)), func(r *output.Record) float64 { return r.Prediction.Deadlines[i].Miss })
		c.number(watchName("left", model.Watch(d)), func(r *output.Record) float64 { return r.Prediction.Deadlines[i].Left })
	}
	if len(query.End) > 0 {
		*c = append(*c, Column{Name: "ended", Flag: func(r *output.Record) bool { return r.Prediction.Ended }})
	}
}

func (c *columns) causes() {
	none := &model.Cause{P: math.NaN()}
	of := func(r *output.Record) *model.Cause {
		if r.Cause == nil {
			return none
		}
		return r.Cause
	}
	when := func(r *output.Record, t *event.Time) *event.Time {
		if r.Cause == nil {
			return nil
		}
		return t
	}
	c.name("cause_type", func(r *output.Record) string { return of(r).Parent.Type })
	c.time("cause_time", func(r *output.Record) *event.Time { return when(r, &of(r).Parent.Time) })
	c.number("cause_p", func(r *output.Record) float64 { return of(r).P })
	c.name("root_type", func(r *output.Record) string { return of(r).Root.Type })
	c.time("root_time", func(r *output.Record) *event.Time { return when(r, &of(r).Root.Time) })
}
