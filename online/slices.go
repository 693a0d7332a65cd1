package online

import (
	"math"
	"slices"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
)

const (
	lowerShare, gateShare = 0.72, 0.10
	// manyUsers is the effective number of users from which whole users are held out.
	manyUsers = 200
	// blockGrowth is the factor by which the best block must change to start a new era.
	blockGrowth = 4
	// sliceSalt makes slices independent of the hash that thins the training log.
	sliceSalt = "slice"
)

// Slicing deals intervals into the lower, upper and gate slices. It only ever
// grows at its end, so an interval that one model learned from can never gate
// that model's descendants. The zero value has dealt nothing yet.
type Slicing struct {
	Eras []Era `json:"eras"`
	// Until is the start of the newest interval dealt so far.
	Until event.Time `json:"until,string"`
}

// Era is how intervals are dealt from some time on.
type Era struct {
	From event.Time `json:"from,string"`
	// Block is the span of one user's time that is dealt as a whole; 0 deals whole users.
	Block time.Duration `json:"block,string"`
}

// sliced is data dealt into slices.
type sliced struct {
	lower, upper, gate *model.Data
}

func (s sliced) whole() []*model.Data { return []*model.Data{s.lower, s.upper, s.gate} }

// extend returns a slicing that suits data, and agrees with s on all that s has dealt.
func (s Slicing) extend(data *model.Data) Slicing {
	block := suitableBlock(data)
	if len(s.Eras) == 0 {
		s = Slicing{Eras: []Era{{From: math.MinInt64, Block: block}}, Until: math.MinInt64}
	} else if last := s.Eras[len(s.Eras)-1].Block; block != last && min(block, last) <= max(block, last)/blockGrowth {
		s.Eras = append(slices.Clone(s.Eras), Era{From: s.Until + 1, Block: block})
	}
	for i := range data.Samples {
		s.Until = max(s.Until, data.Samples[i].Start())
	}
	return s
}

// suitableBlock returns 0 for data with many users, and otherwise the longest
// block that cuts it into enough cells for each slice to get its share.
func suitableBlock(data *model.Data) time.Duration {
	if _, users := countCells(data, 0); users >= manyUsers {
		return 0
	}
	block := time.Duration(1 << 60)
	for ; block > time.Microsecond; block /= 2 {
		if _, cells := countCells(data, block); cells >= min(2*manyUsers, float64(len(data.Samples)/2)) {
			break
		}
	}
	return block
}

// countCells also returns their effective number, (Σn)²/Σn², which is small if a few hold most samples.
func countCells(data *model.Data, block time.Duration) (cells int, effective float64) {
	var user uint32
	var index uint64
	var size, squares float64
	for i := range data.Samples {
		s := &data.Samples[i]
		if at := blockIndex(s.Start(), block); cells == 0 || s.User != user || at != index {
			cells, user, index, size = cells+1, s.User, at, 0
		}
		size, squares = size+1, squares+2*size+1
	}
	total := float64(len(data.Samples))
	return cells, total * total / max(1, squares)
}

func blockIndex(t event.Time, block time.Duration) uint64 {
	if block == 0 {
		return 0
	}
	return uint64(t) / uint64(block)
}

// cell returns a uniform hash of the user, or user and block, that an interval is dealt with.
func (s Slicing) cell(user string, t event.Time) uint64 {
	era := len(s.Eras) - 1
	for era > 0 && s.Eras[era].From > t {
		era--
	}
	return event.HashUser(sliceSalt, user, blockIndex(t, s.Eras[era].Block))
}

// deal splits the data of a log, and uses it up: the lower slice takes over its memory.
func (s Slicing) deal(log *event.Log, data *model.Data) sliced {
	room := func(share float64) *model.Data {
		return data.With(make([]model.Sample, 0, int((share+0.02)*float64(len(data.Samples)))))
	}
	parts := sliced{lower: data.With(data.Samples[:0]), upper: room(1 - lowerShare - gateShare), gate: room(gateShare)}
	for i := range data.Samples {
		sample := &data.Samples[i]
		cell, part := s.cell(log.Sequences[sample.User].User, sample.Start()), parts.upper
		switch place := float64(cell) / (1 << 64); {
		case place < lowerShare:
			part = parts.lower
		case place >= 1-gateShare:
			part = parts.gate
		}
		part.Samples = append(part.Samples, *sample)
	}
	return parts
}
