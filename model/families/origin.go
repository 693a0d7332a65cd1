package families

import (
	"iter"
	"math/rand/v2"
	"slices"

	"github.com/nextwhen/nextwhen/model"
)

// sketchSize is the number of samples that an Origin remembers, by hash.
const sketchSize = 256

// Origin says what a model was trained on.
type Origin struct {
	// Events counts the next events of the lower and upper data.
	Events int    `json:"events"`
	Seed   uint64 `json:"seed"`
	// Choice says why this family was chosen, if it was left to the data.
	Choice string `json:"choice,omitempty"`
	// Sketch holds the least hashes of the training samples. They cover times, not users.
	Sketch []uint64 `json:"sketch"`
}

func newOrigin(job model.Job) Origin {
	sketch := make([]uint64, 0, sketchSize+1)
	for _, data := range []*model.Data{job.Lower, job.Upper} {
		for hash := range sampleHashes(data) {
			if len(sketch) == sketchSize && hash > sketch[sketchSize-1] {
				continue
			}
			if at, found := slices.BinarySearch(sketch, hash); !found {
				sketch = slices.Insert(sketch, at, hash)[:min(sketchSize, len(sketch)+1)]
			}
		}
	}
	return Origin{Events: job.Lower.Events() + job.Upper.Events(), Seed: job.Seed, Sketch: sketch}
}

// Overlap estimates the share of data's events that the model was trained on.
func (o *Origin) Overlap(data *model.Data) float64 {
	var inRange, shared float64
	for hash := range sampleHashes(data) {
		if at, found := slices.BinarySearch(o.Sketch, hash); at < len(o.Sketch) || len(o.Sketch) < sketchSize {
			inRange++
			if found {
				shared++
			}
		}
	}
	return shared / max(1, inRange)
}

// sampleHashes identifies each event by its gap and the times just before it.
func sampleHashes(data *model.Data) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		var mixer rand.PCG
		for i := range data.Samples {
			s := &data.Samples[i]
			if s.Censored {
				continue
			}
			hash := uint64(s.Recorded * 1e6)
			for _, e := range s.History.Newest(4).Entries {
				mixer.Seed(hash, uint64(e.Time))
				hash = mixer.Uint64()
			}
			if !yield(hash >> 11) { // 53 bits survive any JSON reader
				return
			}
		}
	}
}
