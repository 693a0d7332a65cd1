package service

import (
	"syscall"
	"time"
)

// timerSlack is how late a timer may fire. The default is 50 µs.
const timerSlack = 300 * time.Microsecond

// RelaxTimers lets the kernel wake the process's timers together. The Go runtime polls every
// 20 µs while anything runs, which in a virtual machine is a quarter of a lightly loaded processor's CPU.
func RelaxTimers() {
	_, _, _ = syscall.AllThreadsSyscall(syscall.SYS_PRCTL, syscall.PR_SET_TIMERSLACK, uintptr(timerSlack), 0) // a build with cgo cannot
}
