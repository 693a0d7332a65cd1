package trigger

import (
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
)

const (
	// maxRun is the most samples that share one habit. Habits drift, and data is thinned by runs.
	maxRun = 1024
	// leastWeight leaves out the trace of samples that the learner keeps from before a change.
	// All others count alike, since a test of significance needs whole events.
	leastWeight = 0.25
)

// run is one user's consecutive samples, in pieces.
type run [][]model.Sample

// joint names an event at which one sample ends and the next starts.
type joint struct {
	user uint32
	// count is the user's events before it, and previous the time of the last of those.
	count    uint64
	previous event.Time
}

func endOf(s *model.Sample) joint { return joint{s.User, s.History.Count(), s.Start()} }

func startOf(s *model.Sample) joint {
	return joint{s.User, s.History.Count() - 1, s.History.Newest(1).Before}
}

// runsOf returns the runs of a job. Where users are few, slices are dealt by blocks of time, which it joins again.
func runsOf(job *model.Job) (runs []run) {
	pieces := slices.Concat(piecesOf(job.Lower.Samples), piecesOf(job.Upper.Samples))
	starts := map[joint]int{}
	for i, piece := range pieces {
		if piece[0].History.Count() > 1 {
			starts[startOf(&piece[0])] = i
		}
	}
	next, follows := slices.Repeat([]int{-1}, len(pieces)), make([]bool, len(pieces))
	for i, piece := range pieces {
		last := &piece[len(piece)-1]
		if j, ok := starts[endOf(last)]; ok && !follows[j] && continues(last, &pieces[j][0]) {
			next[i], follows[j] = j, true
		}
	}
	for i := range pieces {
		for at, size := i, maxRun; at >= 0 && !follows[i]; at = next[at] {
			if size += len(pieces[at]); size > maxRun {
				runs, size = append(runs, nil), len(pieces[at])
			}
			runs[len(runs)-1] = append(runs[len(runs)-1], pieces[at])
		}
	}
	return runs
}

// piecesOf cuts samples wherever one does not continue the last.
func piecesOf(samples []model.Sample) (pieces [][]model.Sample) {
	for first, end := 0, 1; first < len(samples); first, end = end, end+1 {
		if samples[first].Weight < leastWeight {
			continue
		}
		for end < min(len(samples), first+maxRun) && continues(&samples[end-1], &samples[end]) {
			end++
		}
		pieces = append(pieces, samples[first:end])
	}
	return pieces
}

func continues(earlier, later *model.Sample) bool {
	return !earlier.Censored && endOf(earlier) == startOf(later) && earlier.Next == later.History.Last().Type
}

func (r run) samples() (count int) {
	for _, piece := range r {
		count += len(piece)
	}
	return count
}
