package service

import (
	"runtime"

	"github.com/nextwhen/nextwhen/internal/config"
)

// AddThreads lets predictions run at once while a fit and the log's upkeep hold Go's other threads: the system
// prefers a thread that wakes, and Go does not. Under a limit on CPU, more threads would only be throttled.
func (s *Service) AddThreads() {
	if cores := runtime.GOMAXPROCS(0); s.Config.Role == config.RoleAll && cores == runtime.NumCPU() {
		runtime.GOMAXPROCS(cores + 2)
	}
}
