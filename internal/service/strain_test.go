package service

import (
	"testing"
	"time"
)

func TestTheLearnerGivesWayOnlyWhilePredictionsAreHeldUp(t *testing.T) {
	const ms = time.Millisecond
	for name, c := range map[string]struct {
		usual, last, since, want time.Duration
	}{
		"quick batches":          {2 * ms, 6 * ms, 0, 0},
		"a distant broker":       {80 * ms, 120 * ms, 0, 0},
		"a batch that waited":    {2 * ms, 30 * ms, 0, 3 * 4 * ms},
		"one that waited before": {2 * ms, 30 * ms, time.Second, 0},
	} {
		var s strain
		now := time.Unix(1e9, 0)
		s.observe(ms/2, now) // one lucky batch must not set the standard for ever
		for range 5000 {
			now = now.Add(time.Second)
			s.observe(c.usual, now)
		}
		s.pause(now.Add(c.since))
		s.observe(c.last, now)
		if got := s.pause(now.Add(c.since + 4*ms)); got != c.want {
			t.Errorf("after %s, a step of 4 ms is followed by a rest of %v, want %v", name, got, c.want)
		}
	}
}
