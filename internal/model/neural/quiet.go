package neural

import (
	"math"

	"github.com/nextwhen/nextwhen/model"
)

// quietRates guesses each row's rate on the clock when no cause is in sight. It
// lies below the row's average by as much as the last type is seen to move that
// rate, and by at most a factor of e.
//
// From there, causes first learn to excite. From the average, a network may learn
// "every other type inhibits", which predicts as well; and from too far below,
// it opens any edge at all to get back up.
func quietRates(data *model.Data, frame *Frame) model.Floats {
	// deviations is how far below the average to start, in standard deviations of the rate.
	const deviations = 6
	vocabulary := frame.Domain.Vocabulary
	rows, typeRows := vocabulary.Rows(), vocabulary.Map(data.Types).Rows()
	counts, exposures, exposure := make([]float64, rows*rows), make([]float64, rows), 0.0
	for i := range data.Samples {
		s := &data.Samples[i]
		z, _ := frame.Clock.At(s.Start(), s.Gap)
		last := int(typeRows[s.History.Last().Type])
		exposures[last], exposure = exposures[last]+z, exposure+z
		if !s.Censored {
			counts[int(typeRows[s.Next])*rows+last]++
		}
	}
	rates, events := data.Shares(vocabulary), float64(data.Events())
	for row, share := range rates {
		// Pearson's χ², less twice what chance gives, is the events times the rate's relative variance.
		excess, own := 0.0, events*float64(share)
		for last, count := range counts[row*rows:][:rows] {
			if expected := own * exposures[last] / exposure; expected > 0 {
				excess += (count-expected)*(count-expected)/expected - 2
			}
		}
		rates[row] *= float32(math.Exp(-min(1, deviations*math.Sqrt(max(0, excess)/own))))
	}
	return rates
}
