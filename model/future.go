package model

import "slices"

// Future looks ahead from any sample of some data, to each type's next occurrence.
// It sees as far as the user's samples follow each other without a break.
type Future struct {
	samples []Sample
	// last holds, for each sample, the last of its unbroken run.
	last []int32
	// endings holds, for each row, the samples that end in it.
	endings [][]int32
}

// NewFuture indexes data by the rows of a vocabulary.
func NewFuture(data *Data, v *Vocabulary) *Future {
	f := &Future{samples: data.Samples, last: make([]int32, len(data.Samples)), endings: make([][]int32, v.Rows())}
	rows := v.Map(data.Types).Rows()
	for i := range f.samples {
		if s := &f.samples[i]; !s.Censored {
			f.endings[rows[s.Next]] = append(f.endings[rows[s.Next]], int32(i))
		}
	}
	for i := len(f.samples) - 1; i >= 0; i-- {
		if f.last[i] = int32(i); i+1 < len(f.samples) && f.samples[i].leadsTo(&f.samples[i+1]) {
			f.last[i] = f.last[i+1]
		}
	}
	return f
}

func (s *Sample) leadsTo(next *Sample) bool {
	count := next.History.Count()
	return !s.Censored && s.User == next.User && (count == 1 || count == s.History.Count()+1) &&
		next.History.Last().Type == s.Next && next.Start().Since(s.Start()) == s.Recorded
}

// Until returns the recorded seconds from a sample's start to a row's next
// occurrence or, if none is seen, to the end of the run.
func (f *Future) Until(sample, row int) (seconds float64, occurs bool) {
	endings := f.endings[row]
	if at, _ := slices.BinarySearch(endings, int32(sample)); at < len(endings) && endings[at] <= f.last[sample] {
		return f.untilEnd(sample, endings[at]), true
	}
	return f.untilEnd(sample, f.last[sample]), false
}

func (f *Future) untilEnd(from int, to int32) float64 {
	return f.samples[to].Start().Since(f.samples[from].Start()) + f.samples[to].Recorded
}
