package lowrank

import "math"

// warm returns the weights of the job's warm model, carried over by type name
// and to the nearest decay, or nil if it is of another family or scale.
func (s *search) warm() *weights {
	old, ok := s.job.Warm.(*Model)
	if !ok || (old.p.Scale.Clock == nil) != (s.lower.Clock == nil) {
		return nil
	}
	// A tenth stays as in a cold start, since a multiplicative step cannot revive what has died out.
	const kept = 0.9
	w, rank, scale := s.random(old.p.Rank), old.p.Rank, s.lower.scale
	carry := func(dst []float64, factor float64, from []float32) {
		for i, x := range from {
			dst[i] += kept * (factor*float64(x) - dst[i])
		}
	}
	vocabulary, oldVocabulary := s.lower.domain.Vocabulary, old.p.Domain.Vocabulary
	for row := range vocabulary.Other() {
		if oldRow := oldVocabulary.Row(vocabulary.Name(row)); oldRow != oldVocabulary.Other() {
			carry(rowOf(w.p, row, rank), 1, old.groupsOf(oldRow))
		}
	}
	carry(rowOf(w.beta, 0, rank), 1, rowOf(old.p.Beta, 0, rank))
	shift := int(math.Round(math.Log(scale.Slowest/old.p.Scale.Slowest) / math.Log(decayRatio)))
	for k := max(0, -shift); k < min(scale.Decays, old.p.Scale.Decays-shift); k++ {
		oldK := k + shift
		factor := scale.decay(k) / old.p.Scale.decay(oldK) // which keeps each kernel's integral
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
