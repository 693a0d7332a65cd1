package bilevel

import (
	"math/rand/v2"

	"github.com/nextwhen/nextwhen/model"
)

// deck deals samples in a random order, shuffling whenever it runs out.
type deck struct {
	samples []*model.Sample
	next    int
	random  *rand.Rand
}

func newDeck(data *model.Data, r *rand.Rand) *deck {
	d := &deck{samples: make([]*model.Sample, len(data.Samples)), next: len(data.Samples), random: r}
	for i := range data.Samples {
		d.samples[i] = &data.Samples[i]
	}
	return d
}

func (d *deck) deal(count int) []*model.Sample {
	hand := make([]*model.Sample, count)
	for i := range hand {
		if d.next == len(d.samples) {
			d.random.Shuffle(len(d.samples), func(a, b int) { d.samples[a], d.samples[b] = d.samples[b], d.samples[a] })
			d.next = 0
		}
		hand[i] = d.samples[d.next]
		d.next++
	}
	return hand
}
