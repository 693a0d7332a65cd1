package attention

import (
	"cmp"
	"errors"
	"slices"

	"github.com/nextwhen/nextwhen/model"
)

// The hidden layer is most of what an effect costs, so only the commonest have one. It is
// wide if a few effects make up nearly all events, and otherwise narrow, for more of them.
const (
	fewEffects, wideLayer    = 16, 64
	manyEffects, narrowLayer = 32, 32
	nearlyAll                = 0.98
)

// Among fewer users than this, a summary tells who and when, which the network would learn by heart.
const usersForSummaries = 100

// shape is what the network takes from its data, beyond the frame.
type shape struct {
	// Main lists the rows of the effects that have a hidden layer, rising.
	Main       []int32     `json:"main"`
	Hidden     int         `json:"hidden"`
	Attributes []attribute `json:"attributes,omitempty"`
	// NoSummary leaves unread what a history has dropped.
	NoSummary bool `json:"no_summary,omitempty"`
}

func fitShape(data *model.Data, v *model.Vocabulary) *shape {
	shares, rows := data.Shares(v), make([]int32, v.Shown())
	for row := range rows {
		rows[row] = int32(row)
	}
	slices.SortStableFunc(rows, func(a, b int32) int { return cmp.Compare(shares[b], shares[a]) })
	s, rest := &shape{Main: rows[:min(len(rows), fewEffects)], Hidden: wideLayer, Attributes: fitAttributes(data)}, float32(0)
	for _, row := range rows[len(s.Main):] {
		rest += shares[row]
	}
	if rest > 1-nearlyAll {
		s.Main, s.Hidden = rows[:min(len(rows), manyEffects)], narrowLayer
	}
	slices.Sort(s.Main)
	s.NoSummary = usersWithSummaries(data) < usersForSummaries
	return s
}

// usersWithSummaries returns their effective number, (Σn)²/Σn², where n counts a user's samples with a summary.
func usersWithSummaries(data *model.Data) float64 {
	samples := map[uint32]int{}
	for i := range data.Samples {
		if s := &data.Samples[i]; s.History.Dropped > 0 {
			samples[s.User]++
		}
	}
	sum, squares := 0, 0
	for _, n := range samples {
		sum, squares = sum+n, squares+n*n
	}
	return float64(sum*sum) / float64(max(1, squares))
}

func (s *shape) validate(rows int) error {
	if s.Hidden != wideLayer && s.Hidden != narrowLayer || len(s.Main) == 0 || len(s.Main) > rows || slices.Min(s.Main) < 0 || int(slices.Max(s.Main)) >= rows {
		return errors.New("the network's effects do not fit the vocabulary")
	}
	return validateAttributes(s.Attributes)
}
