package service

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"

	"github.com/nextwhen/nextwhen/internal/config"
)

const (
	// These leave stacks and code room within 300 MB for a processor, and a run's peaks within 1 GB for a learner.
	processorGoal, learnerGoal = 190 << 20, 512 << 20
	// The heap may grow by between these percentages of what is live. Go's default is the second.
	leastGrowth, usualGrowth, mostGrowth = 40, 100, 400
	// besideHeap is room for the runtime's own memory, which counts towards its limit.
	besideHeap = 16 << 20
)

// HoldHeap spaces garbage collections so that the heap stays near its goal, until ctx ends: each one
// delays predictions. A fixed limit would stall a process that truly needs more. An operator's GOGC wins.
func (s *Service) HoldHeap(ctx context.Context) {
	goal := uint64(learnerGoal)
	if s.Config.Role == config.RolePredict {
		goal = processorGoal
	}
	live, ticker := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}, time.NewTicker(time.Second/4)
	defer ticker.Stop()
	// A growth that suited a small heap lets a sudden backlog overshoot before the next tick. A limit does not.
	limited, limit := s.Config.Role == config.RolePredict && os.Getenv("GOMEMLIMIT") == "", uint64(0)
	for growth := usualGrowth; os.Getenv("GOGC") == "" && ctx.Err() == nil; <-ticker.C {
		metrics.Read(live)
		wanted := min(mostGrowth, max(leastGrowth, int(100*goal/max(1, live[0].Value.Uint64()))-100))
		if wanted /= 10; 10*wanted != growth { // in steps, since a change stops the world
			growth = 10 * wanted
			debug.SetGCPercent(growth)
		}
		const step = 8 << 20
		if wanted := max(goal, live[0].Value.Uint64()*(100+leastGrowth)/100)/step*step + besideHeap; limited && wanted != limit {
			limit = wanted
			debug.SetMemoryLimit(int64(limit))
		}
	}
}
