//go:build unix

package service_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/testbed"
)

func TestRealRedisWithLimitedRightsAndMemory(t *testing.T) {
	redis := testbed.Redis(t)
	admin := func(command string) {
		if reply := testbed.Output(t, exec.Command("redis-cli", append([]string{"-p", testbed.Port(redis.Address)}, strings.Fields(command)...)...)); reply != "OK\n" {
			t.Fatalf("%s: %s", command, reply)
		}
	}
	admin("ACL SETUSER app on >s3cret ~nextwhen:* +@read +@connection")
	c := settings(t)
	c.Role, c.Model.Options.Family, c.Redis = config.RoleAll, "markov", config.Redis{URL: "redis://" + redis.Address, Username: "app", Password: "s3cret"}
	s, _, err := start(t, c)
	check(t, err)
	awaitProblem := func(text string) {
		testbed.Eventually(t, text, func() bool { return strings.Contains(strings.Join(s.Problems(t.Context()), "\n"), text) })
	}
	awaitProblem("ask for the Redis rights " + s.Store.Rights())
	admin("ACL SETUSER app " + s.Store.Rights())
	send(t, s, 100, 10)
	testbed.Eventually(t, "a model", func() bool { return settle(t, s).Partitions[0].Model == 1 })

	admin("CONFIG SET maxmemory 1")
	send(t, s, 100, 1)
	awaitProblem("Redis is full")
	admin("CONFIG SET maxmemory 0 maxmemory-policy allkeys-lru")
	status := settle(t, s)
	if status.Counts.Predicted != 1100 || !strings.Contains(strings.Join(status.Warnings, "\n"), "maxmemory-policy allkeys-lru") {
		t.Errorf("the status is %+v", status)
	}
	testbed.Eventually(t, "readiness", func() bool { return len(s.Problems(t.Context())) == 0 })
}
