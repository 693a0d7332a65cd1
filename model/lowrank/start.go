package lowrank

import (
	"cmp"
	"math"
	"math/rand/v2"
	"slices"

	"github.com/nextwhen/nextwhen/internal/model/timescale"
)

// The share of a start that comes from a warm model, and from a smaller rank or a pilot. The
// rest is random, since a multiplicative step cannot revive what has died out.
const fromWarm, fromSmaller = 0.9, 0.99

func (s *search) rand(rank int) *rand.Rand { return rand.New(rand.NewPCG(s.job.Seed, uint64(rank))) }

func (s *search) random(rank int) *weights { return initialWeights(s.lower, rank, s.rand(rank)) }

// shuffle puts the training chains in a random order, so that any run of them is a fair batch.
func (s *search) shuffle() {
	chains := s.lower.chains
	s.rand(0).Shuffle(len(chains), func(i, j int) { chains[i], chains[j] = chains[j], chains[i] })
}

// split returns weights of up to twice a candidate's rank, in which its busiest
// groups are cut in two, and each half excites mostly itself.
func (s *search) split(from *candidate, rank int) *weights {
	if s.meetings == nil {
		s.meetings = s.lower.meetings()
	}
	old, w, sides, decays := from.w, newWeights(from.shape, rank), sides(from, s.meetings, s.rand(rank)), from.Decays
	parents := upTo(old.rank)
	busiest := slices.SortedStableFunc(slices.Values(parents), func(i, j int) int { return cmp.Compare(from.explained[j], from.explained[i]) })
	parents = append(parents, busiest[:rank-old.rank]...)
	for u := range from.types() {
		row := rowOf(w.p, u, rank)
		for i := copy(row, rowOf(old.p, u, old.rank)); i < rank; i++ {
			row[i] = row[parents[i]] * (0.5 + 0.4*sides[u*old.rank+parents[i]])
			row[parents[i]] -= row[i]
		}
	}
	for at := range w.alpha {
		j, k, i := at/rank/decays, at/rank%decays, at%rank
		w.alpha[at] = old.alpha[(parents[j]*decays+k)*old.rank+parents[i]]
		if i == j && slices.Contains(parents[old.rank:], parents[i]) {
			w.alpha[at] *= 1.9
		} else if i != j && parents[i] == parents[j] {
			w.alpha[at] *= 0.1
		}
	}
	for at := range w.beta {
		w.beta[at] = old.beta[at/rank*old.rank+parents[at%rank]]
	}
	copy(w.repeat, old.repeat)
	w.normalise()
	return s.refresh(w)
}

// refresh makes a little of θ random, and returns w.
func (s *search) refresh(w *weights) *weights {
	for i, fresh := range s.random(w.rank).theta {
		w.theta[i] = fresh + fromSmaller*(w.theta[i]-fresh)
	}
	return w
}

// warm returns the weights of the job's warm model, carried over by type name
// and to the nearest decay, or nil if it is of another family or scale.
func (s *search) warm() *weights {
	old, ok := s.job.Warm.(*Model)
	if !ok || (old.p.Scale.Clock == nil) != (s.lower.Clock == nil) {
		return nil
	}
	w, rank, scale := s.random(old.p.Rank), old.p.Rank, s.lower.Scale
	carry := func(dst []float64, factor float64, from []float32) {
		for i, x := range from {
			dst[i] += fromWarm * (factor*float64(x) - dst[i])
		}
	}
	vocabulary, oldVocabulary := s.lower.domain.Vocabulary, old.p.Domain.Vocabulary
	for row := range vocabulary.Other() {
		if oldRow := oldVocabulary.Row(vocabulary.Name(row)); oldRow != oldVocabulary.Other() {
			carry(rowOf(w.p, row, rank), 1, old.groupsOf(oldRow))
		}
	}
	carry(rowOf(w.beta, 0, rank), 1, rowOf(old.p.Beta, 0, rank))
	shift := int(math.Round(math.Log(scale.Slowest/old.p.Scale.Slowest) / math.Log(timescale.Ratio)))
	for k := max(0, -shift); k < min(scale.Decays, old.p.Scale.Decays-shift); k++ {
		oldK := k + shift
		factor := scale.Decay(k) / old.p.Scale.Decay(oldK) // which keeps each kernel's integral
		for j := range rank {
			carry(rowOf(w.alpha, j*scale.Decays+k, rank), factor, rowOf(old.p.Alpha, j*old.p.Scale.Decays+oldK, rank))
		}
		carry(rowOf(w.beta, 1+k, rank), factor, rowOf(old.p.Beta, 1+oldK, rank))
		if !s.lower.pure {
			carry(w.repeat[k:], factor, old.p.Repeat[oldK:][:1])
			carry(w.repeat[scale.Decays+k:], factor, old.p.Repeat[old.p.Scale.Decays+oldK:][:1])
		}
	}
	w.normalise()
	return w
}
