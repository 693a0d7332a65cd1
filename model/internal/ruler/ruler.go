// Package ruler turns a duration into a position among knots, quickly enough
// to do it for every event of a history.
package ruler

import (
	"errors"
	"math"
	"slices"

	"github.com/nextwhen/nextwhen/model/internal/kernel"
)

// Ruler places durations among knots, linearly in ln(1 + duration/Unit) between them.
type Ruler struct {
	// Unit is in seconds.
	Unit float64 `json:"unit"`
	// Knots are values of ln(1 + duration/Unit). They start at 0 and rise.
	Knots []float64 `json:"knots"`

	perNanosecond float32
	// table holds the position at the start of each cell, and its rise for each step of the bits that are left.
	table *[cells]struct{ start, slope float32 }
}

const (
	// The table has an entry for each value of a float32's exponent and first cellBits of mantissa.
	cellBits  = 4
	restBits  = 23 - cellBits
	firstCell = 127 << cellBits // that of 1
	cells     = 128 << cellBits
)

// Fit spreads knots over some durations: half by their quantiles, so that the
// common ones are told apart, and half evenly, so that the rare ones are too.
func Fit(durations []float64, knots int) *Ruler {
	durations = slices.DeleteFunc(durations, func(d float64) bool { return d <= 0 })
	if len(durations) == 0 {
		durations = []float64{1}
	}
	slices.Sort(durations)
	r := &Ruler{Unit: durations[len(durations)/50], Knots: make([]float64, knots)}
	top := math.Log1p(durations[len(durations)-1-len(durations)/1000] / r.Unit)
	for k := 1; k < knots; k++ {
		low, high := r.Knots[k-1], top
		for range 40 {
			x := (low + high) / 2
			below, _ := slices.BinarySearch(durations, r.Unit*math.Expm1(x))
			if (x/top+float64(below)/float64(len(durations)))/2 < float64(k)/float64(knots-1) {
				low = x
			} else {
				high = x
			}
		}
		r.Knots[k] = max(high, r.Knots[k-1]+minSpacing)
	}
	r.tabulate()
	return r
}

// minSpacing keeps knots apart where many durations are equal.
const minSpacing = 0.05

// Prepare checks a ruler that was read from a file, and makes it ready for use.
func (r *Ruler) Prepare(knots int) error {
	if r == nil || len(r.Knots) != knots || r.Unit < 1e-9 || r.Knots[0] != 0 ||
		!slices.IsSorted(r.Knots) || len(slices.Compact(slices.Clone(r.Knots))) != knots {
		return errors.New("the model's scale of durations does not rise")
	}
	r.tabulate()
	return nil
}

func (r *Ruler) tabulate() {
	r.perNanosecond = float32(1e-9 / r.Unit)
	last := len(r.Knots) - 1
	at := func(cell int) float32 {
		x := math.Log(float64(math.Float32frombits(uint32(firstCell+cell) << restBits)))
		above, _ := slices.BinarySearch(r.Knots, x)
		k := min(max(above, 1), last) - 1
		// Just short of the last knot, so that the knot after a position always exists.
		return float32(min(float64(k)+(x-r.Knots[k])/(r.Knots[k+1]-r.Knots[k]), float64(last)-1e-3))
	}
	r.table = new([cells]struct{ start, slope float32 })
	for cell := range r.table {
		r.table[cell].start, r.table[cell].slope = at(cell), (at(cell+1)-at(cell))/(1<<restBits)
	}
}

// Position returns the place of a duration, from 0 to just under the last knot's number.
func (r *Ruler) Position(nanoseconds uint64) float32 {
	bits := math.Float32bits(1 + float32(int64(nanoseconds&math.MaxInt64))*r.perNanosecond)
	cell := &r.table[(bits>>restBits-firstCell)%cells]
	return cell.start + cell.slope*float32(int32(bits&(1<<restBits-1)))
}

// Hats spreads a position over its two neighbouring knots, whose table rows start at first.
func Hats(first int32, position float32) (below, above kernel.Term) {
	knot := int32(position)
	part := position - float32(knot)
	return kernel.Term{Row: first + knot, Weight: 1 - part}, kernel.Term{Row: first + knot + 1, Weight: part}
}

// Spread writes the Hats of each duration, stride terms apart.
func (r *Ruler) Spread(dst []kernel.Term, stride int, first int32, nanoseconds []uint64) {
	for i, duration := range nanoseconds {
		pair := (*[2]kernel.Term)(dst[i*stride:])
		pair[0], pair[1] = Hats(first, r.Position(duration))
	}
}
