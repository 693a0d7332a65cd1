package online

import (
	"fmt"
	"slices"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
)

const (
	// A user is steady if it has steadyGaps, and nine in ten of them are within steadySpread times their median.
	steadyGaps, steadySpread = 20, 1.6
	// missedBeats is the number of a steady user's long gaps that make a silence.
	missedBeats = 2
	// fleetShare is the least part of a log's time for which a fleet is heard. Less could be sessions of one length.
	fleetShare = 1.0 / 3
	// leastFleet is the least number of devices that can outvote one.
	leastFleet = 3
)

// beat describes a steady user: the seconds for which it was heard, and the least that count as a silence.
type beat struct{ heard, silence float64 }

// beatsOf returns the steady users, by the position of their sequences.
func beatsOf(log *event.Log) map[uint32]beat {
	beats := map[uint32]beat{}
	var gaps []float64
	for user := range log.Sequences {
		entries := log.Sequences[user].Entries[log.Sequences[user].Context:]
		if len(entries) <= steadyGaps {
			continue
		}
		gaps = gaps[:0]
		for i, e := range entries[1:] {
			gaps = append(gaps, e.Time.Since(entries[i].Time))
		}
		slices.Sort(gaps)
		if long := gaps[len(gaps)*9/10]; long > 0 && long <= steadySpread*gaps[len(gaps)/2] {
			beats[uint32(user)] = beat{entries[len(entries)-1].Time.Since(entries[0].Time), missedBeats * long}
		}
	}
	return beats
}

// dropClockSilences is for a young log of a fleet whose clocks disagree. A device that has been heard for as long as
// most others, only at earlier times, has not stopped, so its last silence is dropped. One that did stop was heard for less.
func (s *screening) dropClockSilences(data *model.Data) {
	beats := beatsOf(s.log)
	heard := make([]float64, 0, len(beats))
	for _, b := range beats {
		heard = append(heard, b.heard)
	}
	if len(heard) == 0 {
		return
	}
	slices.Sort(heard)
	usual, middle, newest := heard[len(heard)/2], s.times.middle(), s.times[0]
	for user, b := range beats {
		if b.heard < usual-b.silence || b.heard > usual+b.silence {
			delete(beats, user)
		} else {
			newest = max(newest, s.log.Sequences[user].Last().Time)
		}
	}
	if len(beats) < max(leastFleet, 1+len(heard)/2) || usual < fleetShare*middle[len(middle)-1].Since(middle[0]) {
		return
	}
	count, from := 0, s.end
	data.Samples = slices.DeleteFunc(data.Samples, func(sample model.Sample) bool {
		if !sample.Censored {
			return false
		}
		b, steady := beats[sample.User]
		if !steady || min(sample.Recorded, newest.Since(sample.Start())) <= b.silence || sample.Start() < s.log.Sequences[sample.User].Last().Time {
			return false
		}
		count, from = count+1, min(from, sample.Start())
		return true
	})
	if count > 0 {
		reason := fmt.Sprintf("the last silence of each device that was heard for as long as the rest, on a slower clock (%d in all)", count)
		s.add(Omission{Cause: WrongClock, From: from.UTC(), Until: s.end.UTC(), Reason: reason})
	}
}
