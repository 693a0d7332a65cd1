//go:build unix

package main

import (
	"errors"
	"math/rand/v2"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/nextwhen/nextwhen/internal/graph"
	"github.com/nextwhen/nextwhen/internal/testbed"
	"github.com/nextwhen/nextwhen/model/families"
)

// liveVersion checks that the θ which Redis shows is that of the live weights, and returns their version.
func liveVersion(t *testing.T, client *redis.Client) int {
	const key = "nextwhen:{model}:"
	ctx, pipe := t.Context(), client.TxPipeline()
	current, shown := pipe.Get(ctx, key+"current"), pipe.HGetAll(ctx, key+"theta:payment")
	if _, err := pipe.Exec(ctx); errors.Is(err, redis.Nil) && len(shown.Val()) == 0 {
		return 0
	}
	snapshot, err := families.Decode([]byte(client.Get(ctx, key+"file:"+current.Val()).Val()))
	if err != nil {
		t.Fatalf("version %s: %v", current.Val(), err)
	}
	causes := 0
	for _, e := range graph.Of(snapshot.Model).Edges {
		if e.Effect == "payment" {
			causes++
			if theta, _ := strconv.ParseFloat(shown.Val()[e.Cause], 32); float32(theta) != float32(e.Theta) {
				t.Fatalf("version %s has θ %v for %s, and Redis shows %v", current.Val(), e.Theta, e.Cause, theta)
			}
		}
	}
	if causes == 0 || causes != len(shown.Val()) {
		t.Fatalf("version %s has %d causes, and Redis shows %v", current.Val(), causes, shown.Val())
	}
	version, _ := current.Int()
	return version
}

func TestKilledAndRivalLearnersLeaveThetaAndWeightsTogether(t *testing.T) {
	t.Parallel()
	n, address := withEmbeddedServers(t)
	n.Env = append(n.Env, "NEXTWHEN_HTTP_LISTEN=off", "NEXTWHEN_MODEL_FAMILY=lowrank", "NEXTWHEN_LEARN_EVERY=1ms")
	n.Start("serve", "--role", "predict").Await("joined the group")
	n.Env = append(n.Env, "NEXTWHEN_REDIS_URL=redis://"+address)
	client := redis.NewClient(&redis.Options{Addr: address})
	defer client.Close()
	learners := []*testbed.Process{n.Start("serve", "--role", "learn"), n.Start("serve", "--role", "learn")}
	events, random := shopEvents(1500), rand.New(rand.NewPCG(1, 1))
	n.Run("replay", write(t, n.Dir, "first.jsonl", events[:1200]))
	for round, version := 0, 0; round < 4; round++ {
		n.Run("replay", write(t, n.Dir, "more.jsonl", events[1200+50*round:][:50]))
		// The moment of the kill is meant to vary, and nothing waits on it.
		time.Sleep(time.Duration(random.IntN(400)) * time.Millisecond)
		learners[round%2].Kill()
		learners[round%2].Restart()
		// The lease ends early, so a learner that holds it still has a rival.
		client.Del(t.Context(), "nextwhen:{model}:lease")
		n.Run("retrain", "--wait")
		if next := liveVersion(t, client); next < version {
			t.Fatalf("version %d followed version %d", next, version)
		} else if version = next; round == 3 && version == 0 {
			t.Error("nothing was published:\n" + n.Run("models", "runs"))
		}
	}
}

func TestAProcessKilledInARunSaysSoAndPredictsAgain(t *testing.T) {
	t.Parallel()
	n, _ := withEmbeddedServers(t)
	n.Env = append(n.Env, "NEXTWHEN_HTTP_LISTEN=off")
	serve := n.Start("serve", "--passes", "1000")
	serve.Await("joined the group")
	events := shopEvents(3000)
	n.Run("replay", write(t, n.Dir, "first.jsonl", events[:2900]))
	testbed.Eventually(t, "a run", func() bool { return regexp.MustCompile(`training \(.*, [1-9]\d?%`).MatchString(n.Run("status")) })
	serve.Kill()
	serve.Restart()
	serve.Await("its process died")
	if status := n.Run("status"); !strings.Contains(status, "the last retrain failed: its process died") {
		t.Errorf("status says:\n%s", status)
	}
	n.Run("replay", write(t, n.Dir, "more.jsonl", events[2900:]))
	testbed.Eventually(t, "the predictions", func() bool { return strings.Contains(n.Run("status"), "3,000 events") })
}
