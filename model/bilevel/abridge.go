package bilevel

import "gonum.org/v1/gonum/stat"

// reading says which of a draw's chunks have their histories abridged.
type reading uint8

const (
	whole reading = iota
	abridged
	// either trains one set of weights for both, so that they can be compared.
	either
)

const (
	// mostAtRisk is the held-out loss, in nats, that abridging must surely stay within.
	mostAtRisk = 0.01
	// With fewer held-out samples than leastCompared, a standard error is itself a guess.
	leastCompared = 16 * chunkSize
)

// chooseReading abridges histories if that shows no loss under a mask, on enough data to show one.
func (d *descent) chooseReading(mask []float32) reading {
	if len(d.heldOut) < leastCompared {
		return whole
	}
	gains := d.engine.losses(d.average, &draw{samples: d.heldOut, theta: mask, fixed: true, reading: abridged})
	for i, loss := range d.engine.losses(d.average, &draw{samples: d.heldOut, theta: mask, fixed: true, reading: whole}) {
		gains[i] = (gains[i] - loss) / chunkSize
	}
	mean, deviation := stat.MeanStdDev(gains, nil)
	if doubt := 2 * stat.StdErr(deviation, float64(len(gains))); mean <= max(tolerance, doubt) && mean+doubt <= mostAtRisk {
		return abridged
	}
	return whole
}
