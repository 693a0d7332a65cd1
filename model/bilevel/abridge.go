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

// chooseReading abridges histories unless whole ones predict held-out data
// better under a mask, by the tolerance and by two standard errors.
func (d *descent) chooseReading(mask []float32) reading {
	gains := d.engine.losses(d.average, &draw{samples: d.heldOut, theta: mask, fixed: true, reading: abridged})
	for i, loss := range d.engine.losses(d.average, &draw{samples: d.heldOut, theta: mask, fixed: true, reading: whole}) {
		gains[i] = (gains[i] - loss) / chunkSize
	}
	mean, deviation := stat.MeanStdDev(gains, nil)
	if mean > max(tolerance, 2*stat.StdErr(deviation, float64(len(gains)))) {
		return whole
	}
	return abridged
}
