package bilevel

import (
	"errors"
	"math/rand/v2"

	"github.com/nextwhen/nextwhen/internal/model/fused"
	"github.com/nextwhen/nextwhen/internal/model/kernel"
	"github.com/nextwhen/nextwhen/internal/model/parallel"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/theta"
)

// chunkSize is the number of samples in one pass: few enough to stay in a core's cache.
const chunkSize = 16

// draw is a batch of samples with all its randomness, so that it can be run
// again at other weights. Each chunk has its own mask and dropout pattern.
type draw struct {
	samples []*model.Sample
	// theta is what masks are drawn from. If fixed, it is itself the mask.
	theta   []float32
	fixed   bool
	seed    uint64
	dropout bool
	hidden  Hidden
}

func chunks(samples []*model.Sample) int { return (len(samples) + chunkSize - 1) / chunkSize }

func chunk(samples []*model.Sample, i int) []*model.Sample {
	return samples[i*chunkSize : min((i+1)*chunkSize, len(samples))]
}

// gradient is that of a draw's mean loss.
type gradient struct {
	weights []float32
	mask    []float32 // nil if it is not wanted
	loss    float64
}

// engine computes losses and gradients on all workers. Chunks are summed in
// order, so the result does not depend on how many workers there are.
type engine struct {
	rows, size int
	workers    []*worker
	parts      []gradient // one for each chunk
}

type worker struct {
	pass  Pass
	tape  *fused.Tape
	chain *fused.Chain
	mask  []float32
}

func newEngine(problem Problem, workers int) (*engine, error) {
	e := &engine{rows: problem.Vocabulary.Rows(), size: problem.Layout.Size}
	for range max(1, min(workers, maxBatch/chunkSize)) {
		w := &worker{pass: problem.NewPass(chunkSize), mask: kernel.Alloc(theta.Size(e.rows))}
		stages := w.pass.Stages()
		var err error
		if w.tape, err = fused.NewTape(stages, len(w.mask)); err != nil {
			return nil, err
		}
		w.chain = fused.NewChain(stages)
		e.workers = append(e.workers, w)
	}
	return e, nil
}

func (e *engine) newGradient(withMask bool) gradient {
	g := gradient{weights: kernel.Alloc(e.size)}
	if withMask {
		g.mask = kernel.Alloc(theta.Size(e.rows))
	}
	return g
}

// load gives the worker one chunk of a draw, and returns the chunk's mask.
func (w *worker) load(d *draw, i int) []float32 {
	var r rand.PCG
	r.Seed(d.seed, uint64(i))
	noise := r.Uint64() | 1<<63
	if !d.dropout {
		noise = 0
	}
	w.pass.Load(chunk(d.samples, i), noise, d.hidden)
	if d.fixed {
		return d.theta
	}
	var bits uint64
	for edge, chance := range d.theta {
		if edge%4 == 0 {
			bits = r.Uint64()
		}
		var open uint8
		if float32(uint16(bits)) < chance*(1<<16) {
			open = 1
		}
		w.mask[edge], bits = float32(open), bits>>16
	}
	return w.mask
}

// differentiate overwrites g with the gradient of a draw at some weights.
func (e *engine) differentiate(g *gradient, weights []float32, d *draw) error {
	count := chunks(d.samples)
	for len(e.parts) < count {
		e.parts = append(e.parts, e.newGradient(true))
	}
	errs := make([]error, count)
	parallel.For(len(e.workers), count, func(worker, i int) {
		w, part := e.workers[worker], &e.parts[i]
		dMask := part.mask
		if g.mask == nil {
			dMask = nil
		}
		var losses []float32
		losses, errs[i] = w.tape.Gradient(part.weights, dMask, weights, w.load(d, i))
		part.loss = sum(losses)
	})
	each := 1 / float32(len(d.samples))
	clear(g.weights)
	clear(g.mask)
	g.loss = 0
	for _, part := range e.parts[:count] {
		g.loss += float64(each) * part.loss
		kernel.AddScaled(g.weights, each, part.weights)
		if g.mask != nil {
			kernel.AddScaled(g.mask, each, part.mask)
		}
	}
	return errors.Join(errs...)
}

// loss returns the mean loss of a draw, by forward passes alone.
func (e *engine) loss(weights []float32, d *draw) float64 {
	return sum(e.losses(weights, d)) / float64(len(d.samples))
}

// losses returns the total loss of each chunk.
func (e *engine) losses(weights []float32, d *draw) []float64 {
	losses := make([]float64, chunks(d.samples))
	parallel.For(len(e.workers), len(losses), func(worker, i int) {
		w := e.workers[worker]
		w.chain.Bind(weights, w.load(d, i))
		losses[i] = sum(w.chain.Forward())
	})
	return losses
}

func sum[F float32 | float64](values []F) float64 {
	total := 0.0
	for _, x := range values {
		total += float64(x)
	}
	return total
}
