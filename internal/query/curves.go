package query

import (
	"math"
	"slices"

	"github.com/nextwhen/nextwhen/model"
)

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

const (
	curveEvents, curveTypes = 128, 8
	// ahead is how far curves run past the moment, as a share of the time before it.
	ahead = 0.2
	// Intensities change fastest just after an event, so a step is at most growth times the time since.
	// It is also at most a pixel or two of any chart that runs from that event to the moment.
	growth, pixels = 0.1, 500
	// flat is the relative change under which a curve needs no new point.
	flat = 0.01
	// halvings is how often a step is cut in two, to find a jump in it.
	halvings = 4
)

func (s *Subject) trace(oracle *model.Oracle, domain *model.Domain, next []model.Candidate) *Curves {
	// Types without a row of their own share one intensity, which is not that of any of them.
	next = slices.DeleteFunc(slices.Clone(next), func(c model.Candidate) bool { return c.Row == domain.Vocabulary.Other() })
	next = next[:min(len(next), curveTypes)]
	c := &Curves{Types: make([]Curve, len(next))}
	for k, candidate := range next {
		c.Types[k].Type = candidate.Type
	}
	entries, upTo := s.History.Entries, s.History
	first := max(0, len(entries)-curveEvents)
	for i := first; i < len(entries); i++ {
		age, end := s.At.Since(entries[i].Time), max(1, ahead*s.At.Since(entries[first].Time))
		if i+1 < len(entries) {
			if end = -s.At.Since(entries[i+1].Time); end == -age { // no time passes between ties
				continue
			}
		}
		upTo.Entries = entries[:i+1]
		t := tracer{forecast: oracle.Forecast(&upTo), types: next, moment: age}
		for _, gap := range gapsToTrace(age, age+end, domain.Tick) {
			t.drawTo(t.pointAt(gap), halvings)
		}
		for _, p := range t.points {
			c.add(min(end, p.gap-age), p.intensities)
		}
	}
	return c
}

// gapsToTrace returns rising gaps from 0 to length, after an event of some age. The moment asked about is one, if it is in reach.
func gapsToTrace(age, length, tick float64) (gaps []float64) {
	finest := max(tick/4, length*1e-6)
	for gap := 0.0; gap < length; {
		gaps = append(gaps, gap)
		if step := max(finest, growth*gap); gap < age {
			gap = min(age, gap+min(step, age/pixels))
		} else {
			gap += step
		}
	}
	return append(gaps, length)
}

// point holds the total intensity at a gap, and then each curve's.
type point struct {
	gap         float64
	intensities []float64
}

// tracer gathers the points between two events.
type tracer struct {
	forecast model.Forecast
	types    []model.Candidate
	// moment is the gap of the moment asked about, whose point is always kept.
	moment float64
	points []point
}

func (t *tracer) pointAt(gap float64) point {
	p := point{gap, []float64{t.forecast.Total(gap)}}
	for _, candidate := range t.types {
		p.intensities = append(p.intensities, t.forecast.Intensity(candidate.Row, gap))
	}
	return p
}

// drawTo adds a point, after as many others as a straight line to it needs.
func (t *tracer) drawTo(p point, halvings int) {
	if n := len(t.points); n > 0 && halvings > 0 {
		if middle := t.pointAt((t.points[n-1].gap + p.gap) / 2); !middle.levelWith(t.points[n-1].halfwayTo(p)) {
			t.drawTo(middle, halvings-1)
			t.drawTo(p, halvings-1)
			return
		}
	}
	if n := len(t.points); n >= 2 && t.points[n-1].gap != t.moment && t.points[n-2].levelWith(p) && t.points[n-2].levelWith(t.points[n-1]) {
		t.points = t.points[:n-1]
	}
	t.points = append(t.points, p)
}

func (p point) halfwayTo(other point) point {
	halfway := point{gap: (p.gap + other.gap) / 2}
	for k, intensity := range p.intensities {
		halfway.intensities = append(halfway.intensities, (intensity+other.intensities[k])/2)
	}
	return halfway
}

func (p point) levelWith(other point) bool {
	return slices.EqualFunc(p.intensities, other.intensities, func(a, b float64) bool { return math.Abs(a-b) <= flat*a })
}

func (c *Curves) add(offset float64, intensities []float64) {
	c.Offsets, c.Total = append(c.Offsets, offset), append(c.Total, Number(intensities[0]))
	for k, intensity := range intensities[1:] {
		c.Types[k].Intensities = append(c.Types[k].Intensities, Number(intensity))
	}
}
