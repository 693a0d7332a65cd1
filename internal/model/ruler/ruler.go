// Package ruler turns a duration into a position among knots, quickly enough
// to do it for every event of a history.
package ruler

import (
	"errors"
	"math"
	"slices"

	"github.com/nextwhen/nextwhen/internal/model/kernel"
)

// Ruler places durations among knots, linearly in ln(1 + duration/Unit) between them.
type Ruler struct {
	// Unit is in seconds.
	Unit float64 `json:"unit"`
	// Knots are values of ln(1 + duration/Unit). They start at 0 and rise.
	Knots []float64 `json:"knots"`

	perNanosecond float32
	// table holds the place at the start of each cell, and its rise over the cell.
	table [cells]struct{ start, rise Place }
}

// Place is a position among knots, in fixed point: integers are quicker to split.
type Place uint32

const placeBits = 24

// PlaceAt returns the place of a position under 256.
func PlaceAt(position float64) Place { return Place(math.Round(position * (1 << placeBits))) }

// Position returns the number of the knot below, plus the share of the way to the next.
func (p Place) Position() float32 { return float32(p) / (1 << placeBits) }

// Between returns the row of the knot below, with the weight of the next. The knots' rows start at first.
func (p Place) Between(first int32) kernel.Term {
	return kernel.Term{Row: first + int32(p>>placeBits), Weight: float32(p&(1<<placeBits-1)) * (1.0 / (1 << placeBits))}
}

// Hats spreads what Between returned over its two rows.
func Hats(between kernel.Term) (below, above kernel.Term) {
	return kernel.Term{Row: between.Row, Weight: 1 - between.Weight}, kernel.Term{Row: between.Row + 1, Weight: between.Weight}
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
	at := func(cell int) Place {
		x := math.Log(float64(math.Float32frombits(uint32(firstCell+cell) << restBits)))
		above, _ := slices.BinarySearch(r.Knots, x)
		k := min(max(above, 1), last) - 1
		// Just short of the last knot, so that the knot after a position always exists.
		return PlaceAt(min(float64(k)+(x-r.Knots[k])/(r.Knots[k+1]-r.Knots[k]), float64(last)-1e-3))
	}
	for cell := range r.table {
		r.table[cell].start, r.table[cell].rise = at(cell), at(cell+1)-at(cell)
	}
}

// Place returns the place of a duration, from 0 to just under the last knot.
func (r *Ruler) Place(nanoseconds uint64) Place {
	bits := r.bitsOf(nanoseconds)
	cell := &r.table[(bits>>restBits-firstCell)%cells]
	return cell.start + Place(uint64(cell.rise)*uint64(bits&(1<<restBits-1))>>restBits)
}

// Nearest returns the number of the knot that is about nearest to a duration.
func (r *Ruler) Nearest(nanoseconds uint64) int32 {
	return int32((r.table[(r.bitsOf(nanoseconds)>>restBits-firstCell)%cells].start + 1<<(placeBits-1)) >> placeBits)
}

func (r *Ruler) bitsOf(nanoseconds uint64) uint32 {
	return math.Float32bits(1 + float32(int64(nanoseconds&math.MaxInt64))*r.perNanosecond)
}
