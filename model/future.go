package model

import (
	"math"
	"slices"

	"github.com/nextwhen/nextwhen/event"
)

// Future looks ahead from any sample of some data. It sees as far as the user's samples follow each other without a break.
type Future struct {
	// Samples are grouped by user, and in time order within each.
	Samples []*Sample
	// ends holds the time at which each sample ends, and last the last sample of its unbroken run.
	ends []event.Time
	last []int32
}

// NewFuture joins the slices that some data was dealt into.
func NewFuture(parts ...*Data) *Future {
	rest, total := make([][]Sample, len(parts)), 0
	for i, part := range parts {
		rest[i], total = part.Samples, total+len(part.Samples)
	}
	f := &Future{Samples: make([]*Sample, total), ends: make([]event.Time, total), last: make([]int32, total)}
	for i := range f.Samples {
		next := -1
		for j := range rest {
			if len(rest[j]) > 0 && (next < 0 || rest[j][0].precedes(&rest[next][0])) {
				next = j
			}
		}
		f.Samples[i], rest[next] = &rest[next][0], rest[next][1:]
	}
	for i, s := range slices.Backward(f.Samples) {
		if i+1 < total && s.leadsTo(f.Samples[i+1]) {
			f.ends[i], f.last[i] = f.Samples[i+1].Start(), f.last[i+1]
		} else {
			f.ends[i], f.last[i] = After(s.Start(), s.Recorded), int32(i)
		}
	}
	return f
}

// After returns the time some seconds after t, or the last that there is.
func After(t event.Time, seconds float64) event.Time {
	if seconds >= event.Time(math.MaxInt64).Since(t)-1 {
		return math.MaxInt64
	}
	return t + event.Time(uint64(math.Round(seconds*1e9)))
}

func (s *Sample) precedes(other *Sample) bool {
	if s.User != other.User {
		return s.User < other.User
	}
	return s.Start() < other.Start() || s.Start() == other.Start() && s.History.Count() < other.History.Count()
}

func (s *Sample) leadsTo(next *Sample) bool {
	count := next.History.Count()
	return !s.Censored && s.User == next.User && (count == 1 || count == s.History.Count()+1) &&
		next.History.Last().Type == s.Next && next.Start().Since(s.Start()) == s.Recorded
}

// Occurrences lists samples that end in some types, in order.
type Occurrences []int32

// Occurrences returns the samples that end in a type that is marked, by its position in the table.
func (f *Future) Occurrences(marked []bool) (all Occurrences) {
	for i, s := range f.Samples {
		if !s.Censored && marked[s.Next] {
			all = append(all, int32(i))
		}
	}
	return all
}

// Ahead returns the occurrences that can be seen from a sample, its own end included.
func (f *Future) Ahead(all Occurrences, sample int32) Occurrences {
	if len(all) > 0 && all[0] < sample {
		from, _ := slices.BinarySearch(all, sample)
		all = all[from:]
	}
	all = all[:min(len(all), int(f.last[sample]-sample)+1)]
	until, _ := slices.BinarySearch(all, f.last[sample]+1)
	return all[:until]
}

// By returns the leading occurrences that happen no later than a time.
func (f *Future) By(ahead Occurrences, t event.Time) Occurrences {
	if len(ahead) == 0 || f.ends[ahead[0]] > t {
		return nil
	}
	count, _ := slices.BinarySearchFunc(ahead, t, func(sample int32, t event.Time) int {
		if f.ends[sample] <= t {
			return -1
		}
		return 1
	})
	return ahead[:count]
}

// End returns the time at which a sample ends.
func (f *Future) End(sample int32) event.Time { return f.ends[sample] }

// SeenUntil returns the end of what can be seen from a sample.
func (f *Future) SeenUntil(sample int32) event.Time { return f.ends[f.last[sample]] }

// Censored reports whether what can be seen from a sample ends in a silence, and not with an event.
func (f *Future) Censored(sample int32) bool { return f.Samples[f.last[sample]].Censored }

// Amount returns what the event that ends a sample is worth, which is 0 if it does not say. It
// returns false if that event is the last to be seen, of which only the type is known.
func (f *Future) Amount(sample int32) (amount float64, known bool) {
	if f.last[sample] == sample {
		return 0, false
	}
	amount, _ = f.Samples[sample+1].History.Last().Attributes.Amount()
	return amount, true
}
