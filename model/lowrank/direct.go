package lowrank

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"

	"github.com/nextwhen/nextwhen/internal/model/timescale"
)

// direct sums each outcome's intensity from its sources, in float64. Under an
// adjacency they are few, and no two outcomes have them in common.
type direct struct {
	*tape
	rank   int
	shards [][]chain
	// q is Q, by type, decay and group, and back the derivative by it.
	q, back []float64
	passes  []*pass
}

// pass sums over one shard.
type pass struct {
	// gain lacks what comes through Q, which is in back.
	gain *weights
	back []float64
	// z holds each group's intensity.
	z       []float64
	sources []source
}

func newDirect(t *tape, rank, workers int) *direct {
	d := &direct{tape: t, rank: rank, shards: t.shards(), q: make([]float64, t.types()*t.Decays*rank)}
	for range workers {
		// z has room to spare, so that it shares no cache line with another worker's.
		d.passes = append(d.passes, &pass{gain: newWeights(t.shape, rank), z: make([]float64, rank, max(16, rank))})
	}
	return d
}

func (d *direct) begin(w *weights, derive bool) {
	width := d.Decays * d.rank
	blas64.Gemm(blas.NoTrans, blas.NoTrans, 1, matrix(w.p, d.rank), matrix(w.alpha, width), 0, matrix(d.q, width))
	if derive {
		d.back = zeroed(d.back, len(d.q))
	}
}

// zeroed returns length zeros, in the given room if it is large enough.
func zeroed(room []float64, length int) []float64 {
	return append(room[:0], make([]float64, length)...)
}

func (d *direct) sum(worker, shard int, w *weights, derive bool) (logs float64) {
	p := d.passes[worker]
	if derive {
		clear(p.gain.all)
		p.back = zeroed(p.back, len(d.q))
	}
	for _, c := range d.shards[shard] {
		for at, m := range c.marks {
			if m.outcome >= 0 {
				logs += d.explain(p, w, c, at, derive)
			}
		}
	}
	return logs
}

// explain returns ln λ for the outcome at a position of a chain or, if derive is set, adds its derivative to p.
func (d *direct) explain(p *pass, w *weights, c chain, at int, derive bool) float64 {
	m := &c.marks[at]
	o, terms := &d.outcomes[m.outcome], d.baseTerms(new(timescale.PerTerm), c, at)
	p.sources = d.sourcesOf(p.sources, c, at)
	clear(p.z)
	for _, s := range p.sources {
		for k, left := range s.left[:d.Decays] {
			addScaled(p.z, left, rowOf(d.q, int(s.row)*d.Decays+k, d.rank))
		}
	}
	for term, value := range terms {
		addScaled(p.z, value, rowOf(w.beta, term, d.rank))
	}
	groups, repeats := rowOf(w.p, o.row, d.rank), d.repeatTerms(new([2 * timescale.MaxDecays]float64), m)
	intensity := dot(groups, p.z) + dot(repeats, w.repeat)
	if !derive {
		return float64(o.weight) * math.Log(intensity)
	}
	slope := float64(o.weight) / intensity
	addScaled(rowOf(p.gain.p, o.row, d.rank), slope, p.z)
	addScaled(p.gain.repeat[:len(repeats)], slope, repeats)
	for term, value := range terms {
		addScaled(rowOf(p.gain.beta, term, d.rank), slope*value, groups)
	}
	for _, s := range p.sources {
		for k, left := range s.left[:d.Decays] {
			addScaled(rowOf(p.back, int(s.row)*d.Decays+k, d.rank), slope*left, groups)
		}
	}
	return 0
}

func (d *direct) collect(worker int, gain *weights) {
	floats.Add(gain.all, d.passes[worker].gain.all)
	floats.Add(d.back, d.passes[worker].back)
}

func (d *direct) finish(e *evaluation, w *weights) {
	for u := range d.types() {
		addProducts(e.explained, rowOf(w.p, u, d.rank), rowOf(e.gain.p, u, d.rank))
	}
	d.pullBack(e.gain, w)
}

// pullBack adds to dst what d.back means for P and α.
func (d *direct) pullBack(dst, w *weights) {
	width := d.Decays * d.rank
	blas64.Gemm(blas.Trans, blas.NoTrans, 1, matrix(w.p, d.rank), matrix(d.back, width), 1, matrix(dst.alpha, width))
	blas64.Gemm(blas.NoTrans, blas.Trans, 1, matrix(d.back, width), matrix(w.alpha, width), 1, matrix(dst.p, d.rank))
}
