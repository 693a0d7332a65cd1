package families

import (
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
	hashes := slices.Concat(sampleHashes(job.Lower), sampleHashes(job.Upper))
	slices.Sort(hashes)
	hashes = slices.Compact(hashes)
	return Origin{
		Events: job.Lower.Events() + job.Upper.Events(), Seed: job.Seed,
		Sketch: slices.Clone(hashes[:min(sketchSize, len(hashes))]),
	}
}

// Overlap estimates the share of data's events that the model was trained on.
func (o *Origin) Overlap(data *model.Data) float64 {
	var inRange, shared float64
	for _, hash := range sampleHashes(data) {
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
func sampleHashes(data *model.Data) []uint64 {
	hashes := make([]uint64, 0, len(data.Samples))
	var mixer rand.PCG
	for i := range data.Samples {
		if s := &data.Samples[i]; !s.Censored {
			hash := uint64(s.Recorded * 1e6)
			for _, e := range s.History.Newest(4).Entries {
				mixer.Seed(hash, uint64(e.Time))
				hash = mixer.Uint64()
			}
			hashes = append(hashes, hash>>11) // 53 bits survive any JSON reader
		}
	}
	return hashes
}
