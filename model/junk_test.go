package model_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
)

func TestIdsInTheTypeFieldGetNoRows(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	each := func(n int) func(int) int { return func(int) int { return n } }
	for name, c := range map[string]struct {
		real, junk           int
		realCount, junkCount func(rank int) int
	}{
		"50,000 ids":             {8, 50_000, each(1000), each(1)},
		"300 ids":                {8, 300, each(1000), each(1)},
		"ids that repeat":        {8, 5000, each(2000), func(int) int { return 1 + random.IntN(20) }},
		"ids beside few events":  {8, 50_000, each(10), each(1)},
		"ids beside many types":  {1000, 50_000, each(30), each(1)},
		"a few rare types":       {60, 0, func(rank int) int { return max(1, 1000-100*rank) }, nil},
		"a catalogue":            {3000, 0, func(rank int) int { return 20_000 / (1 + rank) }, nil},
		"equals, thinly covered": {3000, 0, each(4), nil},
	} {
		data := &model.Data{Types: event.NewTypes()}
		add := func(prefix string, types int, count func(int) int) {
			for rank := range types {
				history := event.History{Entries: []event.Entry{data.Types.Entry(event.Event{Type: fmt.Sprint(prefix, rank)})}}
				for range count(rank) {
					data.Samples = append(data.Samples, model.Sample{History: history, Censored: true})
				}
			}
		}
		add("real", c.real, c.realCount)
		add("id", c.junk, c.junkCount)
		if v := model.FitVocabulary(data, model.MaxTypes); v.Other() != c.real || v.Pooled() != c.junk || v.Junk() != c.junk {
			t.Errorf("%s: %d types have rows, and %d are pooled, %d of them as junk", name, v.Other(), v.Pooled(), v.Junk())
		}
	}
}
