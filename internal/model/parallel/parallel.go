// Package parallel spreads numbered tasks over goroutines.
package parallel

import (
	"fmt"
	"runtime/debug"
	"sync"
	"sync/atomic"
)

// For calls do once for each task in [0, tasks), on at most workers goroutines,
// and waits. Calls with the same worker number never overlap. If one panics,
// For does, once the others have stopped: a caller can recover only on its own goroutine.
func For(workers, tasks int, do func(worker, task int)) {
	var shared struct {
		next    atomic.Int64
		failure atomic.Pointer[string]
	}
	run := func(worker int) {
		defer func() {
			if cause := recover(); cause != nil {
				shared.next.Store(int64(tasks))
				shared.failure.CompareAndSwap(nil, new(fmt.Sprintf("%v\n%s", cause, debug.Stack())))
			}
		}()
		for task := int(shared.next.Add(1)) - 1; task < tasks; task = int(shared.next.Add(1)) - 1 {
			do(worker, task)
		}
	}
	var helpers sync.WaitGroup
	for worker := 1; worker < min(workers, tasks); worker++ {
		helpers.Go(func() { run(worker) })
	}
	run(0)
	helpers.Wait()
	if failure := shared.failure.Load(); failure != nil {
		panic(*failure)
	}
}
