package bilevel

import (
	"github.com/nextwhen/nextwhen/internal/model/kernel"
	"github.com/nextwhen/nextwhen/internal/model/parallel"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/theta"
)

// measure sets each edge's lift and gain, by closing it. Losses split by effect,
// so one pass closes a cause for every effect at once. An edge that is already
// closed changes nothing: its lift is 1 and its gain 0.
//
// Lift is the effect's expected count with the edge over that without, in the
// intervals that the cause starts.
func (e *engine) measure(mask *theta.Mask, weights []float32, samples []*model.Sample, typeRows []int32, hidden Hidden) {
	served, rows := mask.Served(), e.rows
	losses, hazards := make([]float32, len(samples)*rows), make([]float32, len(samples)*rows)
	parallel.For(len(e.workers), chunks(samples), func(worker, i int) {
		w, part := e.workers[worker], chunk(samples, i)
		w.pass.Load(part, 0, hidden)
		w.chain.Bind(weights, served)
		copy(losses[i*chunkSize*rows:], w.chain.Forward()[:len(part)*rows])
		copy(hazards[i*chunkSize*rows:], w.pass.Hazards()[:len(part)*rows])
	})
	events := weightOfEvents(samples)
	mask.Lift, mask.Gain = make(model.Floats, len(served)), make(model.Floats, len(served))
	parallel.For(len(e.workers), rows, func(worker, cause int) {
		w := e.workers[worker]
		copy(w.mask, served)
		edges := w.mask[theta.At(rows, cause, 0):][:kernel.Pad(rows)]
		var places []int
		var touched []*model.Sample
		if sum(edges[:rows]) > 0 {
			places, touched = holding(samples, typeRows, int32(cause))
		}
		clear(edges)
		w.chain.Bind(weights, w.mask)
		lost, with, without := make([]float64, rows), make([]float64, rows), make([]float64, rows)
		for i := range chunks(touched) {
			w.pass.Load(chunk(touched, i), 0, hidden)
			closed := w.chain.Forward()
			for j, s := range chunk(touched, i) {
				at, starts := places[i*chunkSize+j]*rows, typeRows[s.History.Last().Type] == int32(cause)
				for u := range rows {
					lost[u] += float64(closed[j*rows+u] - losses[at+u])
					if starts {
						with[u] += float64(hazards[at+u])
						without[u] += float64(w.pass.Hazards()[j*rows+u])
					}
				}
			}
		}
		for u := range rows {
			at := theta.At(rows, cause, u)
			mask.Lift[at], mask.Gain[at] = 1, float32(lost[u]/events)
			if without[u] > 0 {
				mask.Lift[at] = float32(with[u] / without[u])
			}
		}
	})
}

// holding returns the samples whose history holds a row, and their places.
func holding(samples []*model.Sample, typeRows []int32, row int32) (places []int, found []*model.Sample) {
	for i, s := range samples {
		for _, e := range s.History.Entries {
			if typeRows[e.Type] == row {
				places, found = append(places, i), append(found, s)
				break
			}
		}
	}
	return places, found
}
