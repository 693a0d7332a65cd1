//go:build unix

package main

import (
	"syscall"
	"time"
)

// cpuSeconds returns the processor time used so far.
func cpuSeconds() float64 {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // it fails only on wrong arguments
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}
