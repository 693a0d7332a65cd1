//go:build unix

package testbed_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/nextwhen/nextwhen/internal/testbed"
)

func TestRealRedisKeepsItsAddressAndFilesThroughAKill(t *testing.T) {
	redis := testbed.Redis(t, "appendonly yes", "appendfsync always")
	ask := func(args ...string) string {
		return testbed.Output(t, exec.Command("redis-cli", append([]string{"-p", testbed.Port(redis.Address)}, args...)...))
	}
	ask("SET", "k", "v")
	redis.Kill()
	redis.Restart()
	if got := strings.TrimSpace(ask("GET", "k")); got != "v" {
		t.Errorf("GET k = %q, want v", got)
	}
	if status := redis.Stop(); status != 0 {
		t.Errorf("exit status %d, want 0", status)
	}
}
