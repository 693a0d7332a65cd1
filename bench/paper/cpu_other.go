//go:build !unix

package main

import "time"

var started = time.Now()

// cpuSeconds returns the time so far, which on an idle machine is that of the one worker.
func cpuSeconds() float64 { return time.Since(started).Seconds() }
