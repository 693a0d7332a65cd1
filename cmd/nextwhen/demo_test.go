//go:build unix

package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	"github.com/nextwhen/nextwhen/internal/testbed"
)

func TestDemoPredictsLearnsAndLeavesNothing(t *testing.T) {
	n, _ := withEmbeddedServers(t)
	n.Env = append(n.Env, "TMPDIR="+n.Dir, "NEXTWHEN_HTTP_LISTEN=off")
	if testing.Short() {
		n.Env = append(n.Env, "NEXTWHEN_MODEL_FAMILY=markov")
	}
	// These name servers that do not exist, and the demo must not look for them.
	elsewhere := *n
	elsewhere.Env = append(elsewhere.Env, "NEXTWHEN_KAFKA_BROKERS="+testbed.FreeAddress(t), "NEXTWHEN_REDIS_URL=redis://"+testbed.FreeAddress(t))

	demo := elsewhere.Start("demo")
	demo.Await("what happened\n")
	if got := n.Run("tail", "--count", "1"); len(byEvent(t, got)) != 1 {
		t.Errorf("tail gave %q", got)
	}
	demo.Await("MODEL 1 IS LIVE")
	if status := demo.Stop(); status != 0 {
		t.Errorf("after SIGTERM, demo exited %d", status)
	}
	if found := regexp.MustCompile(`checkout → payment .* ✓ found`); !testing.Short() && !found.MatchString(demo.Output()) {
		t.Error("the first graph lacks the shop's strongest edge")
	}
	if left, err := os.ReadDir(n.Dir); err != nil || len(left) > 0 {
		t.Errorf("the demo left %v, %v", left, err)
	}
}

func TestADemoClearsTheFolderOfOneThatDiedAndNoOther(t *testing.T) {
	t.Parallel()
	temporary := t.TempDir()
	start := func() *testbed.Process {
		n, _ := withEmbeddedServers(t)
		n.Env = append(n.Env, "TMPDIR="+temporary, "NEXTWHEN_HTTP_LISTEN=off", "NEXTWHEN_MODEL_FAMILY=markov")
		demo := n.Start("demo")
		demo.Await("what happened\n")
		return demo
	}
	start()
	living, _ := filepath.Glob(temporary + "/*")
	start().Kill()
	start().Stop()
	if left, _ := filepath.Glob(temporary + "/*"); len(living) != 1 || !slices.Equal(left, living) {
		t.Errorf("the folders are %v, want %v", left, living)
	}
}
