package model

import (
	"math"
	"slices"
	"strings"

	"github.com/nextwhen/nextwhen/event"
)

// AnyType is the pattern that every type matches.
const AnyType = "*"

// Watch asks about a type within some seconds, whatever comes between.
type Watch struct {
	// Type may be a pattern: see Matches.
	Type    string
	Seconds float64
	// Threshold is the chance from which the watch alerts; 0 never does.
	Threshold float64
}

// Matches reports whether a type's name fits a pattern, in which each * stands for any text.
func Matches(pattern, name string) bool {
	prefix, rest, wild := strings.Cut(pattern, AnyType)
	name, fits := strings.CutPrefix(name, prefix)
	if !wild || !fits {
		return fits && name == ""
	}
	for {
		part, after, more := strings.Cut(rest, AnyType)
		if !more {
			return strings.HasSuffix(name, part)
		}
		if _, name, fits = strings.Cut(name, part); !fits {
			return false
		}
		rest = after
	}
}

// TypeSet marks the types of a growing table that match some patterns. It is for one goroutine.
type TypeSet struct {
	types    *event.Types
	patterns []string
	marked   []bool
}

// NewTypeSet returns the set of the types that match any of the patterns. A pattern that is the name of a type stands for that alone.
func NewTypeSet(types *event.Types, patterns ...string) *TypeSet {
	return &TypeSet{types: types, patterns: patterns}
}

// Marked reports whether each type now in the table is in the set, by position.
func (s *TypeSet) Marked() []bool {
	for _, name := range s.types.Names()[len(s.marked):] {
		s.marked = append(s.marked, slices.ContainsFunc(s.patterns, func(pattern string) bool {
			_, isName := s.types.Lookup(pattern)
			return pattern == name || pattern == AnyType || !isName && Matches(pattern, name)
		}))
	}
	return s.marked
}

// Watched is the answer to a Watch. What the model cannot tell is NaN.
type Watched struct {
	Watch
	// P is the chance that the type occurs at all.
	P float64
	// Count is the expected number of occurrences, and Amount their expected sum.
	Count, Amount float64
	// Until holds quantiles of the seconds to the first, within the watch's time or after it.
	Until Wait
}

func unanswered(w Watch) Watched {
	return Watched{Watch: w, P: math.NaN(), Count: math.NaN(), Amount: math.NaN(), Until: unknownWait()}
}

// Watcher answers watches. It owns scratch memory, so each goroutine needs its own.
type Watcher interface {
	// Condition takes a history that is not empty, and the silence since. It allocates nothing.
	Condition(h *event.History, silence float64)
	// Outlook returns that of a type or pattern, or nil if it has none. It is valid until the next Condition.
	Outlook(pattern string) *Outlook
	// Leads reports whether it was trained to watch every type at once, and so knows best when the next event comes.
	Leads() bool
}

// ChanceWatcher is the watcher of model files 1 and 2, which gives only chances.
type ChanceWatcher interface {
	// Condition is that of a Watcher.
	Condition(h *event.History, silence float64)
	// Chance returns the chance of a type from the end of that silence until a gap since the last event, or NaN.
	Chance(name string, until float64) float64
}

// Outlook is what is expected of some types from one moment on.
type Outlook struct {
	// Edges are rising seconds ahead. By each, Hazards holds −ln of the chance of no occurrence, and
	// Repeats the expected number after the first. Both are linear between edges.
	Edges, Hazards, Repeats []float64
	// Worth is the expected amount of one occurrence, or NaN.
	Worth float64
	// Covers marks the outlook of all types.
	Covers bool
}

// Hazard returns −ln of the chance of no occurrence within some seconds. Past the last edge
// the rate falls as 1/t: of those who have stayed away that long, ever more have left for good.
func (o *Outlook) Hazard(seconds float64) float64 {
	if end := o.Edges[len(o.Edges)-1]; seconds > end {
		seconds = end * (1 + math.Log(seconds/end))
	}
	return interpolate(o.Edges, o.Hazards, seconds)
}

// Expect returns the chance of any occurrence within some seconds, and the number expected.
func (o *Outlook) Expect(seconds float64) (chance, count float64) {
	chance = chanceOf(o.Hazard(seconds))
	return chance, chance + interpolate(o.Edges, o.Repeats, seconds)
}

// Wait inverts Hazard. It returns +Inf for a wait that is past both the last edge and reach.
func (o *Outlook) Wait(hazard, reach float64) float64 {
	seconds, end := interpolate(o.Hazards, o.Edges, hazard), o.Edges[len(o.Edges)-1]
	if seconds <= end {
		return seconds
	}
	if reach > end && o.Hazard(reach) >= hazard {
		return end * math.Exp(seconds/end-1)
	}
	return math.Inf(1)
}

// interpolate follows the line from the origin through some points, whose last piece goes on.
func interpolate(xs, ys []float64, x float64) float64 {
	at, x0, y0 := 0, 0.0, 0.0
	for at < len(xs)-1 && xs[at] < x {
		at, x0, y0 = at+1, xs[at], ys[at]
	}
	if x == xs[at] {
		return ys[at]
	}
	return y0 + (ys[at]-y0)*(x-x0)/(xs[at]-x0)
}
