package service

import (
	"sync"
	"time"
)

const (
	// A batch is held up if it takes over twice the usual time, and this much more.
	heldUpBy = 5 * time.Millisecond
	// strainLasts is how long the learner gives way after such a batch, and the longest of its pauses.
	strainLasts = 100 * time.Millisecond
	// restPerWork leaves the learner a quarter of its speed, so that it always ends.
	restPerWork = 3
)

// strain makes a learner give way to the predictions of its own process while they are held up.
// A lower priority for its thread would not do: the garbage collector waits for every thread.
type strain struct {
	mu sync.Mutex
	// usual follows the quickest batches, and rises slowly, so that a distant broker is no strain.
	usual           time.Duration
	heldUp, resumed time.Time
}

func (s *strain) observe(took time.Duration, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.usual == 0 || took < s.usual {
		s.usual = took
	}
	if s.usual += (took - s.usual) / 1024; took > 2*s.usual+heldUpBy {
		s.heldUp = now
	}
}

// pause returns how long the learner should rest after a step.
func (s *strain) pause(now time.Time) (rest time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if now.Sub(s.heldUp) < strainLasts {
		rest = min(strainLasts, restPerWork*min(strainLasts, now.Sub(s.resumed)))
	}
	s.resumed = now.Add(rest)
	return rest
}
