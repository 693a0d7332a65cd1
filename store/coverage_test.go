package store_test

import (
	"math/rand/v2"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/store"
)

func TestCoverageHoldsTheFeedButNeitherItsStraysNorItsGaps(t *testing.T) {
	const start, hour = event.Time(1.8e18), event.Time(time.Hour)
	for name, test := range map[string]struct {
		gap, tick event.Time
		strays    int // in a thousand
	}{"busy": {1e8, 1, 0}, "whole seconds": {1e8, 1e9, 0}, "late phones": {1e8, 1e6, 10}, "slow": {hour / 4, 1e9, 0}} {
		random, homes := rand.New(rand.NewPCG(1, 1)), make([]store.Coverage, 3)
		homes[0].Add(0)
		homes[1].Add(start - 20_000*hour)
		var sent []event.Time
		for i, at := 0, start; i < 6000; i++ {
			if at += event.Time(random.ExpFloat64() * float64(test.gap)); i < 2000 || i >= 2500 {
				sent = append(sent, at-at%test.tick)
				homes[random.IntN(3)].Add(at - at%test.tick)
			}
			if random.IntN(1000) < test.strays {
				homes[random.IntN(3)].Add(start - event.Time(random.Float64()*500*float64(hour)))
			}
		}
		united := store.Unite(homes...)
		for _, at := range sent {
			if !united.Covers(at) {
				t.Fatalf("%s: %d is not covered by %v", name, at, united)
			}
		}
		for _, at := range []event.Time{1, start - 19_000*hour, start - 300*hour, start - 5*hour, (sent[1999] + sent[2000]) / 2} {
			if united.Covers(at) {
				t.Errorf("%s: %d is covered by %v", name, at, united)
			}
		}
	}
}
