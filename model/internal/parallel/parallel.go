// Package parallel spreads numbered tasks over goroutines.
package parallel

import (
	"sync"
	"sync/atomic"
)

// For calls do once for each task in [0, tasks), on at most workers goroutines,
// and waits. Calls with the same worker number never overlap.
func For(workers, tasks int, do func(worker, task int)) {
	var next atomic.Int64
	run := func(worker int) {
		for task := int(next.Add(1)) - 1; task < tasks; task = int(next.Add(1)) - 1 {
			do(worker, task)
		}
	}
	var helpers sync.WaitGroup
	for worker := 1; worker < min(workers, tasks); worker++ {
		helpers.Go(func() { run(worker) })
	}
	run(0)
	helpers.Wait()
}
