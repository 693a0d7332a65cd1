//go:build unix

package service_test

import (
	"errors"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/testbed"
	"github.com/nextwhen/nextwhen/stream"
)

func redisCLI(t *testing.T, redis *testbed.Server, command string) string {
	return testbed.Output(t, exec.Command("redis-cli", append([]string{"-p", testbed.Port(redis.Address)}, strings.Fields(command)...)...))
}

func wantOK(t *testing.T, redis *testbed.Server, command string) {
	t.Helper()
	if reply := redisCLI(t, redis, command); reply != "OK\n" {
		t.Fatalf("%s: %s", command, reply)
	}
}

func TestRealRedisClusterNeedsTheDocumentedRightsAndNoDangerousOne(t *testing.T) {
	manual, err := os.ReadFile("../../docs/operating.md")
	check(t, err)
	rights := regexp.MustCompile(`~nextwhen:\* .*`).FindString(string(manual))
	redis := testbed.Redis(t, "cluster-enabled yes", "cluster-port "+testbed.Port(testbed.FreeAddress(t)), "cluster-announce-ip 127.0.0.1", "user app on >s3cret "+rights)
	wantOK(t, redis, "CLUSTER ADDSLOTSRANGE 0 16383")
	testbed.Eventually(t, "the cluster", func() bool { return strings.Contains(redisCLI(t, redis, "CLUSTER INFO"), "cluster_state:ok") })
	c := settings(t)
	c.Role, c.Model.Options.Family, c.Redis = config.RoleAll, "markov", config.Redis{URL: "redis+cluster://" + redis.Address, Username: "app", Password: "s3cret"}
	s, _, err := start(t, c)
	check(t, err)
	send(t, s, 100, 10)
	testbed.Eventually(t, "a model", func() bool { return settle(t, s).Partitions[0].Model == 1 })
	operator, err := stream.NewOperator(t.Context(), s.Kafka, s.Store, c.Kafka.Layout)
	check(t, err)
	_, err = operator.Forget(t.Context(), "u1")
	check(t, errors.Join(err, s.Store.CheckRights(t.Context())))
	if refused := strings.TrimSpace(redisCLI(t, redis, "ACL LOG")); refused != "" || rights != s.Store.Rights() {
		t.Errorf("the manual gives %q, errors give %q, and Redis refused:\n%s", rights, s.Store.Rights(), refused)
	}

	wantOK(t, redis, "ACL DRYRUN app SCAN 0")
	wantOK(t, redis, "ACL DRYRUN app CLUSTER SHARDS")
	for _, command := range []string{
		"FLUSHALL", "FLUSHDB", "SWAPDB 0 1", "KEYS *", "CLIENT KILL ID 1", "CLIENT PAUSE 1", "CLIENT LIST", "SCRIPT FLUSH", "SCRIPT KILL", "FUNCTION FLUSH",
		"CONFIG GET *", "CLUSTER RESET", "SHUTDOWN", "MONITOR", "MIGRATE h 1 nextwhen:a 0 1", "GET another:key",
	} {
		if reply := redisCLI(t, redis, "ACL DRYRUN app "+command); !strings.Contains(reply, "has no permissions") {
			t.Errorf("%s: %s", command, reply)
		}
	}
}

func TestRealRedisWithLimitedRightsAndMemory(t *testing.T) {
	redis := testbed.Redis(t)
	admin := func(command string) { wantOK(t, redis, command) }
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
