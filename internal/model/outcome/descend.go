package outcome

import (
	"math"
	"math/rand/v2"

	"github.com/nextwhen/nextwhen/internal/model/boost"
	"github.com/nextwhen/nextwhen/internal/model/fused"
	"github.com/nextwhen/nextwhen/internal/model/kernel"
)

const (
	batchSize = 128
	peakRate  = 0.007
	dropout   = 0.2
	// These weigh the losses of counts and of amounts against that of the first occurrence.
	repeatsWeight, worthWeight = 0.1, 0.05
	// These are per unit of learning rate: the pull of a number's knots towards a line, and of neighbouring bins together.
	straightening, tying = 1.5, 3
	// A step trains the named targets, and of the others at least someTargets, or a quarter.
	someTargets = 6
)

// lesson says how to train a network.
type lesson struct {
	// moments are the positions of those to learn from, and targets the number of leading ones to learn.
	moments []int
	targets int
	steps   int
	// decay is the weight decay per unit of learning rate.
	decay  float64
	random *rand.Rand
	// report is told the share that is done, and ends the lesson if it returns an error.
	report func(done float64) error
}

// descent trains the network with Adam.
type descent struct {
	*pass
	examples *examples
	batch    [batchSize]int
	dropout  *fused.Dropout

	gradient, mean, square []float32
	// updates counts the steps of each target's block.
	updates           []int
	dOutputs, dHidden []float32
	outT              kernel.Matrix
}

func newDescent(e *examples, weights []float32) *descent {
	return &descent{
		pass: e.newPass(weights, batchSize), examples: e, dropout: fused.NewDropout(dropout, batchSize*width), updates: make([]int, len(e.Targets)),
		gradient: kernel.Alloc(len(weights)), mean: kernel.Alloc(len(weights)), square: kernel.Alloc(len(weights)),
		dOutputs: kernel.Alloc(batchSize * outputs), dHidden: kernel.Alloc(batchSize * width), outT: kernel.NewMatrix(outputs, width),
	}
}

// train returns the weights of a new network.
func (e *examples) train(l lesson) ([]float32, error) {
	d := newDescent(e, e.layout.Random(l.random))
	for target := range l.targets {
		d.startAtAverages(target, l.moments)
	}
	always := min(l.targets, max(1, e.named()))
	others := l.targets - always
	each, turn := min(others, max(someTargets, others/4)), 0
	for step := range l.steps {
		for i := range d.batch {
			d.batch[i] = l.moments[l.random.IntN(len(l.moments))]
		}
		done := float64(step+1) / float64(l.steps+1)
		const rise = 0.1
		rate, noise := peakRate*min(done/rise, (1+math.Cos(math.Pi*max(0, done-rise)/(1-rise)))/2), l.random.Uint64()|1
		d.load(noise)
		for target := range always {
			d.backward(target, 1)
			d.updateTarget(target, rate, l.decay)
		}
		for range each {
			target, weight := always+turn%others, float32(1)
			if turn++; e.named() > 0 {
				weight = min(0.3, 1/float32(each))
			}
			d.backward(target, weight)
			d.updateTarget(target, rate, l.decay)
		}
		d.backwardTable(noise)
		d.updateTable(step+1, rate, l.decay)
		if step%16 == 0 {
			if err := l.report(done); err != nil {
				return nil, err
			}
		}
	}
	return d.weights, nil
}

// startAtAverages sets a target's biases to what holds of all moments.
func (d *descent) startAtAverages(target int, moments []int) {
	var occurred, trials, repeats, exposure [bins]float64
	var t truth
	for i := 0; i < len(moments); i += 1 + len(moments)/measured {
		d.examples.tell(&t, moments[i], target)
		for bin := range bins {
			if repeats[bin], exposure[bin] = repeats[bin]+float64(t.repeats[bin]), exposure[bin]+float64(t.exposure[bin]); bin <= int(t.Bin) {
				trials[bin] += float64(t.Weight(bin))
			}
		}
		if t.Occurs {
			occurred[t.Bin]++
		}
	}
	bias := d.out[target].Of(d.weights).Row(width, outputs)
	for bin := range bins {
		bias[bin] = float32(math.Log((occurred[bin] + 0.2) / (trials[bin] - occurred[bin] + 0.5)))
		bias[firstRepeats+bin] = float32(math.Log((repeats[bin] + 0.02) / (exposure[bin] + 0.1)))
	}
}

func (d *descent) load(noise uint64) {
	d.reset()
	for _, i := range d.batch {
		d.add(d.examples.row(i), d.examples.moments[i].silence)
	}
	hidden := d.forward()
	d.dropout.Apply(hidden, hidden, noise)
	clear(d.dHidden)
}

// backward sets the gradient of a target's block, and adds its weighted part to that of the hidden vectors. The loss
// is logistic for each bin up to the first occurrence, Poisson for the repeats, and squared for the amount.
func (d *descent) backward(target int, weight float32) {
	d.outputsOf(d.dOutputs, target)
	var t truth
	for i, moment := range d.batch {
		out := outputRows(d.dOutputs).Row(i, outputs)
		worth := out[worthAt]
		kernel.Exp(out, out, boost.MaxLogOdds)
		d.examples.tell(&t, moment, target)
		for bin := range int(t.Bin) + 1 {
			out[bin] = t.Weight(bin) * out[bin] / (1 + out[bin])
		}
		if clear(out[t.Bin+1 : firstRepeats]); t.Occurs {
			out[t.Bin]--
		}
		for bin, repeats := range &t.repeats {
			// Repeats come in bunches, so a large count tells less than a Poisson one would.
			expected := t.exposure[bin] * out[firstRepeats+bin]
			out[firstRepeats+bin] = repeatsWeight * (expected - repeats) / (1 + expected)
		}
		if out[worthAt] = 0; t.worth == t.worth {
			own := d.examples.profiles[moment].own(d.examples.marked[target])
			share := priorAmounts / (own.count + priorAmounts)
			out[worthAt] = worthWeight * share * share * (worth - t.worth)
		}
	}
	dOut, dOutputs := d.out[target].Of(d.gradient), outputRows(d.dOutputs)
	kernel.ProductT(dOut, kernel.Zero, hiddenRows(d.hidden), dOutputs, width, outputs, batchSize)
	kernel.SumRows(dOut.Row(width, outputs), nil, dOutputs, batchSize)
	kernel.Mul(outputRows(d.quiet), outputRows(d.quiet), dOutputs, batchSize, outputs)
	kernel.SumRows(dOut.Row(width+1, outputs), nil, outputRows(d.quiet), batchSize)
	kernel.Transpose(d.outT, d.out[target].Of(d.weights), width, outputs)
	kernel.Scale(d.outT.Data, weight)
	kernel.Product(hiddenRows(d.dHidden), hiddenRows(d.dHidden), dOutputs, d.outT, batchSize, width, outputs)
}

func (d *descent) backwardTable(noise uint64) {
	dHidden, dTable, from := hiddenRows(d.dHidden), d.table.Of(d.gradient), 0
	d.dropout.Apply(d.dHidden, d.dHidden, noise)
	kernel.Mul(dHidden, dHidden, hiddenRows(d.slope), batchSize, width)
	clear(dTable.Data)
	for i, end := range d.ends {
		kernel.Scatter(dTable, dHidden.At(i, 0), d.terms[from:end], end-from, width)
		from = end
	}
}

func (d *descent) adam(b fused.Block, step int, rate float64) kernel.Matrix {
	const momentum, memory = 0.9, 0.99
	rate *= math.Sqrt(1-math.Pow(memory, float64(step))) / (1 - math.Pow(momentum, float64(step)))
	kernel.Adam(b.Of(d.weights).Data, b.Of(d.mean).Data, b.Of(d.square).Data, b.Of(d.gradient).Data,
		kernel.AdamStep{Mean: 1 - momentum, Square: 1 - memory, Rate: float32(rate), Floor: 1e-6})
	return b.Of(d.weights)
}

func (d *descent) updateTarget(target int, rate, decay float64) {
	d.updates[target]++
	out := d.adam(d.out[target], d.updates[target], rate).Data[:width*outputs]
	kernel.Scale(out, float32(1-rate*decay))
	const every = 4
	if d.updates[target]%every != 0 {
		return
	}
	for first := 0; first < len(out); first += boost.Width {
		for bin := first; bin < first+len(d.Targets[target].Edges)-1; bin++ {
			pull := float32(every*tying*rate) * (out[bin+1] - out[bin])
			out[bin], out[bin+1] = out[bin]+pull, out[bin+1]-pull
		}
	}
}

func (d *descent) updateTable(step int, rate, decay float64) {
	table := d.adam(d.table, step, rate)
	kernel.Scale(table.Data, float32(1-rate*decay))
	bend, pull := d.dHidden[:width], float32(straightening*rate)
	for _, f := range d.features {
		for knot := 1; knot < f.knots-1; knot++ {
			at := int(f.firstRow) + 1 + knot
			before, here, after := table.Row(at-1, width), table.Row(at, width), table.Row(at+1, width)
			copy(bend, before)
			kernel.AddScaled(bend, -2, here)
			kernel.AddScaled(bend, 1, after)
			kernel.AddScaled(before, -pull, bend)
			kernel.AddScaled(here, 2*pull, bend)
			kernel.AddScaled(after, -pull, bend)
		}
	}
}

// logOdds returns what a network gives a target at every moment.
func (e *examples) logOdds(weights []float32, target int) []float32 {
	p, all, out := e.newPass(weights, batchSize), kernel.Alloc(len(e.moments)*boost.Width), kernel.Alloc(batchSize*outputs)
	for from := 0; from < len(e.moments); from += batchSize {
		p.reset()
		for i := from; i < min(from+batchSize, len(e.moments)); i++ {
			p.add(e.row(i), e.moments[i].silence)
		}
		p.forward()
		p.outputsOf(out, target)
		for i := range p.ends {
			copy(all[(from+i)*boost.Width:][:boost.Width], out[i*outputs:])
		}
	}
	return all
}
