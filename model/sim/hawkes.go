package sim

import (
	"iter"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/nextwhen/nextwhen/event"
)

// Hawkes is a nonlinear Hawkes process. With sums over a user's past events,
//
//	λ_u(t) = (base_u + Σ exciting kernels into u) · exp(−Σ inhibiting kernels into u).
//
// Once its edges are added, it is safe for concurrent use.
type Hawkes struct {
	types *event.Types
	base  []float64
	// running holds the running sums of base.
	running []float64
	links   [][]link // by cause
	reach   float64
	// mark, if not nil, draws the attributes of an event, which fields names.
	mark   func(rng *rand.Rand, typeName string) *event.Attributes
	fields []string
}

// Kernel is the influence of an event as it ages.
type Kernel struct {
	// Value is not negative. It is taken as 0 past Reach seconds.
	Value func(age float64) float64
	// Bound is the most that Value takes from an age on. It is nil if Value never rises.
	Bound func(age float64) float64
	Reach float64
}

// Exponential returns the kernel height·exp(−age/seconds), whose integral is
// height·seconds. It ends once it has fallen to a millionth.
func Exponential(height, seconds float64) Kernel {
	return Kernel{Value: func(age float64) float64 { return height * math.Exp(-age/seconds) }, Reach: 14 * seconds}
}

type link struct {
	Kernel
	effect   event.Type
	inhibits bool
	// needs, unless it is zero, is an attribute that the cause must have.
	needs event.Attribute
}

func (l *link) appliesTo(cause event.Entry) bool {
	return l.needs == (event.Attribute{}) || slices.Contains(cause.Attributes.All(), l.needs)
}

// NewHawkes returns a process with no edges yet, and a base rate per second for each type.
func NewHawkes(names []string, base []float64) *Hawkes {
	p := &Hawkes{types: event.NewTypes(names...), base: base, links: make([][]link, len(names))}
	sum := 0.0
	for _, rate := range base {
		sum += rate
		p.running = append(p.running, sum)
	}
	return p
}

// Connect adds an edge between two of the process's types.
func (p *Hawkes) Connect(e Edge, k Kernel) {
	cause, knownCause := p.types.Lookup(e.Cause)
	effect, knownEffect := p.types.Lookup(e.Effect)
	if !knownCause || !knownEffect {
		panic("sim: an edge names an unknown type")
	}
	if k.Bound == nil {
		k.Bound = k.Value
	}
	p.links[cause] = append(p.links[cause], link{Kernel: k, effect: effect, inhibits: e.Inhibits})
	p.reach = max(p.reach, k.Reach)
}

// Types implements Process.
func (p *Hawkes) Types() *event.Types { return p.types }

// Fields names the attributes of its events.
func (p *Hawkes) Fields() []string { return p.fields }

// Graph implements Process.
func (p *Hawkes) Graph() []Edge {
	var edges []Edge
	for cause, links := range p.links {
		for _, l := range links {
			edges = append(edges, Edge{p.types.Name(event.Type(cause)), p.types.Name(l.effect), l.inhibits})
		}
	}
	return edges
}

// Intensities implements Process.
func (p *Hawkes) Intensities(dst []float64, h *event.History, at event.Time) []float64 {
	dst = append(dst[:0], p.base...)
	for l, age := range p.acting(h, at, false) {
		dst[l.effect] += l.Value(age)
	}
	for l, age := range p.acting(h, at, true) {
		dst[l.effect] *= math.Exp(-l.Value(age))
	}
	return dst
}

// acting yields the exciting or the inhibiting links of a history's events, newest
// first, with the events' ages.
func (p *Hawkes) acting(h *event.History, at event.Time, inhibiting bool) iter.Seq2[*link, float64] {
	return func(yield func(*link, float64) bool) {
		for _, e := range slices.Backward(h.Entries) {
			age, links := at.Since(e.Time), p.links[e.Type]
			for i := range links {
				if l := &links[i]; l.inhibits == inhibiting && age <= l.Reach && l.appliesTo(e) && !yield(l, age) {
					return
				}
			}
		}
	}
}

// next is Ogata's thinning. It touches only the types that recent events act
// on, so its cost does not grow with the number of types.
func (p *Hawkes) next(rng *rand.Rand, h *event.History, at event.Time) (event.Entry, bool) {
	for {
		bound := p.running[len(p.running)-1]
		for l, age := range p.acting(h, at, false) {
			bound += l.Bound(age)
		}
		var ok bool
		if at, ok = after(at, rng.ExpFloat64()/bound); !ok {
			return event.Entry{}, false
		}
		if t, ok := p.candidate(h, at, bound*rng.Float64()); ok && rng.ExpFloat64() >= p.inhibition(h, at, t) {
			e := event.Entry{Time: at, Type: t}
			if p.mark != nil {
				e.Attributes = p.mark(rng, p.types.Name(t))
			}
			return e, true
		}
	}
}

// candidate lays the base rates and exciting kernels end to end, and returns the
// type at a point of that line, or false past its end.
func (p *Hawkes) candidate(h *event.History, at event.Time, point float64) (event.Type, bool) {
	if t, _ := slices.BinarySearch(p.running, point); t < len(p.running) {
		return event.Type(t), true
	}
	point -= p.running[len(p.running)-1]
	for l, age := range p.acting(h, at, false) {
		if point -= l.Value(age); point < 0 {
			return l.effect, true
		}
	}
	return 0, false
}

func (p *Hawkes) inhibition(h *event.History, at event.Time, effect event.Type) float64 {
	sum := 0.0
	for l, age := range p.acting(h, at, true) {
		if l.effect == effect {
			sum += l.Value(age)
		}
	}
	return sum
}

func (p *Hawkes) remember(h *event.History, e event.Entry) {
	h.Entries = append(h.Entries, e)
	for e.Time.Since(h.Entries[0].Time) > p.reach {
		h.Entries = h.Entries[1:]
	}
}
