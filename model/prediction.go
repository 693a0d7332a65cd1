package model

import (
	"math"

	"github.com/nextwhen/nextwhen/event"
)

// Query says what a prediction holds.
type Query struct {
	// Top is the number of likeliest next types.
	Top int
	// Within lists the horizons, in seconds, to give the chance of any event by.
	Within []float64
}

// DefaultQuery asks for five types, and horizons of five minutes, an hour and a day.
func DefaultQuery() Query { return Query{Top: 5, Within: []float64{300, 3600, 86400}} }

// Prediction says what happens next and when, counted from the moment asked about.
type Prediction struct {
	// Intensity is the rate of any event, per second.
	Intensity float64
	// Next holds the likeliest types, best first, given that an event comes.
	Next []Candidate
	Wait Wait
	// Within holds the chance of any event by each of the query's horizons.
	Within []Chance
}

// Candidate is a type that may come next.
type Candidate struct {
	Type      string
	Row       int
	P         float64
	Intensity float64
}

// Wait holds quantiles of the seconds until the next event, rounded down to the
// tick. A quantile beyond what the data can tell is +Inf.
type Wait struct{ P10, P50, P90 float64 }

// Chance is the probability of any event within some seconds.
type Chance struct{ Seconds, P float64 }

// Oracle turns a model's forecasts into predictions, for one goroutine.
type Oracle struct {
	domain     *Domain
	predictor  Predictor
	query      Query
	prediction Prediction
}

// NewOracle returns an oracle for histories whose types are positions in the given table.
func NewOracle(m Model, types *event.Types, query Query) *Oracle {
	return &Oracle{domain: m.Domain(), predictor: m.NewPredictor(types), query: query}
}

// Predict answers for a history that is not empty, after silence seconds
// without an event. It allocates nothing: the next call reuses the result.
func (o *Oracle) Predict(h *event.History, silence float64) *Prediction {
	forecast, p := o.predictor.Forecast(h), &o.prediction
	vocabulary := o.domain.Vocabulary

	chances := forecast.Next(silence)
	recalled, recalledIntensity := Recalled(forecast), 0.0
	for _, c := range recalled {
		chances[c.Row], recalledIntensity = max(0, chances[c.Row]-float32(c.P)), recalledIntensity+c.Intensity
	}
	scale := 1.0
	if vocabulary.Shown() < len(chances) {
		scale = 1 / math.Max(1e-9, 1-float64(chances[vocabulary.Other()]))
	}
	p.Next = Likeliest(p.Next, chances[:vocabulary.Shown()], o.query.Top)
	for i := range p.Next {
		c := &p.Next[i]
		c.Type, c.Intensity = vocabulary.Name(c.Row), forecast.Intensity(c.Row, silence)
		if c.Row == vocabulary.Other() {
			c.Intensity = max(0, c.Intensity-recalledIntensity)
		}
	}
	p.Next = Merge(p.Next, recalled, o.query.Top)
	for i := range p.Next {
		p.Next[i].P = min(1, p.Next[i].P*scale)
	}

	p.Intensity = forecast.Total(silence)
	spent := forecast.Hazard(silence)
	p.Wait = Wait{
		P10: o.domain.Wait(forecast.Gap(spent+(math.Ln10-2*ln3)), silence),
		P50: o.domain.Wait(forecast.Gap(spent+math.Ln2), silence),
		P90: o.domain.Wait(forecast.Gap(spent+math.Ln10), silence),
	}
	p.Within = p.Within[:0]
	for _, seconds := range o.query.Within {
		// An event recorded at the horizon itself lies in the tick that starts there.
		hazard := forecast.Hazard(o.domain.floor(silence+seconds)+o.domain.Tick) - spent
		p.Within = append(p.Within, Chance{Seconds: seconds, P: -math.Expm1(-max(0, hazard))})
	}
	return p
}

const ln3 = 1.0986122886681098

// Wait turns a gap since the last event into the wait that is reported after
// some silence: rounded down to the tick, and +Inf past the horizon.
func (d *Domain) Wait(gap, silence float64) float64 {
	if gap > d.Horizon {
		return math.Inf(1)
	}
	return max(0, d.floor(gap)-silence)
}

func (d *Domain) floor(gap float64) float64 {
	if d.Tick == 0 {
		return gap
	}
	const slack = 1e-9 // 0.3/0.1 is just under 3
	return math.Floor(gap/d.Tick+slack) * d.Tick
}

// Likeliest overwrites dst with the Row and P of the top largest chances, best
// first. Equal chances keep their order.
func Likeliest(dst []Candidate, chances []float32, top int) []Candidate {
	dst = dst[:0]
	if top <= 0 {
		return dst
	}
	bar := float32(-1)
	for row, chance := range chances {
		if chance <= bar {
			continue
		}
		if len(dst) < top {
			dst = append(dst, Candidate{})
		}
		at := len(dst) - 1
		for ; at > 0 && dst[at-1].P < float64(chance); at-- {
			dst[at] = dst[at-1]
		}
		dst[at] = Candidate{Row: row, P: float64(chance)}
		if len(dst) == top {
			bar = float32(dst[top-1].P)
		}
	}
	return dst
}
