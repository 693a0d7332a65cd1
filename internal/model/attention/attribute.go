package attention

import (
	"errors"
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/model/kernel"
	"github.com/nextwhen/nextwhen/internal/model/ruler"
	"github.com/nextwhen/nextwhen/model"
)

const (
	// valueKnots is the number of table rows of a number or an amount.
	valueKnots = 8
	// knotSamples is about the number of events whose values place the knots.
	knotSamples = 20_000
)

// attribute is a field with its place among table rows: one for each category, or each knot.
type attribute struct {
	model.Field
	// Knots are evenly spaced quantiles, so a warm start carries them by position. Neighbours may be equal.
	Knots []float64 `json:"knots,omitempty"`
}

func fitAttributes(data *model.Data) []attribute {
	var attributes []attribute
	schema := model.FitSchema(data)
	for _, field := range schema {
		if isSecondAmount(schema, field) {
			continue
		}
		a := attribute{Field: field}
		if field.Kind != event.Category {
			a.Knots = fitKnots(data, &field)
		}
		attributes = append(attributes, a)
	}
	return attributes
}

// isSecondAmount finds a field that comes of changing the amount's name. Tokens read an amount of any name, so one is enough.
func isSecondAmount(schema model.Schema, field model.Field) bool {
	return field.Kind == event.Amount && field.Name != schema.Amount()
}

func fitKnots(data *model.Data, field *model.Field) []float64 {
	var values []float64
	for i := range data.Samples {
		for _, a := range data.Samples[i].History.Last().Attributes.All() {
			if a.Name() != field.Name {
				continue
			}
			if x, ok := field.Number(a); ok {
				values = append(values, x)
			}
		}
	}
	stride := 1 + len(values)/knotSamples
	for i := range (len(values) + stride - 1) / stride {
		values[i] = values[i*stride]
	}
	values = values[:(len(values)+stride-1)/stride]
	slices.Sort(values)
	const outliers = 0.005 // at each end
	knots := make([]float64, valueKnots)
	for k := range knots {
		knots[k] = values[int(float64(len(values))*(outliers+(1-2*outliers)*float64(k)/(valueKnots-1)))]
	}
	return knots
}

func validateAttributes(attributes []attribute) error {
	var schema model.Schema
	for _, a := range attributes {
		if schema = append(schema, a.Field); a.Kind != event.Category && (len(a.Knots) != valueKnots || !slices.IsSorted(a.Knots)) {
			return errors.New("the knots of an attribute do not rise")
		}
	}
	if slices.ContainsFunc(schema, func(f model.Field) bool { return isSecondAmount(schema, f) }) {
		return errors.New("the network has more than one amount")
	}
	return schema.Validate()
}

// between places a number among knots whose rows start at first, as ruler.Place.Between does.
func (a *attribute) between(first int32, x float64) kernel.Term {
	k := 0
	for k+2 < valueKnots && a.Knots[k+1] <= x {
		k++
	}
	term := kernel.Term{Row: first + int32(k)}
	if low, high := a.Knots[k], a.Knots[k+1]; x >= high {
		term.Weight = 1
	} else if x > low {
		term.Weight = float32((x - low) / (high - low))
	}
	return term
}

// terms returns the weighted rows of a value. A missing one has no weight.
func (a *attribute) terms(first int32, value event.Attribute) (kernel.Term, kernel.Term) {
	if a.Kind == event.Category {
		if at, ok := a.Category(value); ok {
			return kernel.Whole(first + int32(at)), kernel.Term{}
		}
	} else if x, ok := a.Number(value); ok {
		return ruler.Hats(a.between(first, x))
	}
	return kernel.Term{}, kernel.Term{}
}
