//go:build unix

package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/cli"
	"github.com/nextwhen/nextwhen/internal/testbed"
	"github.com/nextwhen/nextwhen/model/sim"
)

func TestMain(m *testing.M) { testbed.Main(m, cli.Main) }

// deployment is a way to run the whole job.
type deployment struct {
	*testbed.Nextwhen
	redis string
	// produce sends a file of JSON lines, and consume returns the first predictions.
	produce func(file string)
	consume func(count int) string
}

// withEmbeddedServers returns a nextwhen whose embedded servers take free ports, and its Redis's address.
func withEmbeddedServers(t *testing.T) (n *testbed.Nextwhen, redis string) {
	redis = testbed.FreeAddress(t)
	return testbed.NewNextwhen(t,
		"NEXTWHEN_EMBEDDED_KAFKA_PORT="+testbed.Port(testbed.FreeAddress(t)), "NEXTWHEN_EMBEDDED_REDIS_PORT="+testbed.Port(redis),
	), redis
}

func TestWholeJobOnEmbeddedServers(t *testing.T) {
	n, redis := withEmbeddedServers(t)
	wholeJob(t, deployment{
		Nextwhen: n, redis: redis,
		produce: func(file string) { n.Run("replay", file) },
		consume: func(count int) string { return n.Run("tail", "--from-start", "--count", strconv.Itoa(count)) },
	})
}

func TestRealWholeJobWithKcat(t *testing.T) {
	broker, redis := testbed.Kafka(t).Address, testbed.Redis(t).Address
	kcat := func(args ...string) string {
		return testbed.Output(t, exec.Command("kcat", append([]string{"-q", "-b", broker}, args...)...))
	}
	wholeJob(t, deployment{
		Nextwhen: testbed.NewNextwhen(t, "NEXTWHEN_KAFKA_BROKERS="+broker, "NEXTWHEN_REDIS_URL=redis://"+redis), redis: redis,
		// With no keys, and all in one partition, nearly every event must be forwarded to its user's home.
		produce: func(file string) { kcat("-P", "-t", "events", "-p", "0", "-l", file) },
		consume: func(count int) string {
			return kcat("-C", "-t", "predictions", "-o", "beginning", "-c", strconv.Itoa(count))
		},
	})
}

func wholeJob(t *testing.T, d deployment) {
	const early, late = 5000, 1000
	events, listen := shopEvents(early+late), testbed.FreeAddress(t)
	serve := d.Start("serve", "--listen", listen)
	testbed.Eventually(t, "serve to be ready", func() bool { return !serve.Running() || answersOK("http://"+listen+"/readyz") })
	if !answersOK("http://" + listen + "/healthz") {
		t.Fatal("serve is not healthy")
	}

	d.produce(write(t, d.Dir, "early.jsonl", events[:early]))
	d.consume(early)
	version := d.retrainAndPin(t)
	d.checkTheta(t, version)

	d.produce(write(t, d.Dir, "late.jsonl", events[early:]))
	streamed := byEvent(t, d.consume(early+late))
	d.Run("models", "export", "-o", "live.model")
	offline := byEvent(t, d.Run("predict", "live.model", "early.jsonl", "late.jsonl"))
	if len(streamed) != len(events) || len(offline) != len(events) {
		t.Fatalf("%d events gave %d different records on the stream, and %d from predict", len(events), len(streamed), len(offline))
	}
	for key := range byEvent(t, strings.Join(events[early:], "")) {
		got, want := streamed[key], offline[key]
		want["id"], want["model"] = got["id"], float64(version)
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("the stream and predict differ:\n%v\n%v", got, want)
		}
	}
	if status := serve.Stop(); status != 0 {
		t.Errorf("after SIGTERM, serve exited %d", status)
	}
}

// retrainAndPin returns a version that every partition serves, and will go on serving.
func (d deployment) retrainAndPin(t *testing.T) int {
	var status struct {
		Lag        int
		Model      struct{ Version int }
		Partitions []struct{ Model int }
	}
	readStatus := func() {
		if err := json.Unmarshal([]byte(d.Run("status", "--json")), &status); err != nil {
			t.Fatal(err)
		}
	}
	// A prediction is out a moment before its event is in the training log.
	testbed.Eventually(t, "the lag to end", func() bool {
		readStatus()
		return status.Lag == 0
	})
	verdict := d.Run("retrain", "--wait")
	if readStatus(); status.Model.Version == 0 {
		t.Fatalf("no model is live after:\n%s", verdict)
	}
	d.Run("models", "pin")
	testbed.Eventually(t, "every partition to swap", func() bool {
		readStatus()
		return !slices.ContainsFunc(status.Partitions, func(p struct{ Model int }) bool { return p.Model != status.Model.Version })
	})
	return status.Model.Version
}

// checkTheta reads θ as any Redis client would, and looks for an edge that the shop has.
func (d deployment) checkTheta(t *testing.T, version int) {
	client := redis.NewClient(&redis.Options{Addr: d.redis})
	defer client.Close()
	if got, err := client.Get(t.Context(), "nextwhen:{model}:current").Int(); got != version {
		t.Errorf("the current version is %d, %v; want %d", got, err, version)
	}
	causes, err := client.HGetAll(t.Context(), "nextwhen:{model}:theta:payment").Result()
	if theta, _ := strconv.ParseFloat(causes["checkout"], 64); theta <= 0.5 || len(causes) != sim.Shop().Types().Len() {
		t.Errorf("the causes of payment are %v, %v; want all types, with checkout likely", causes, err)
	}
	if offspring, err := client.HGet(t.Context(), "nextwhen:{model}:triggers:payment", "checkout").Float64(); offspring < 0.7 || offspring > 1 {
		t.Errorf("a checkout sets off %v payments, %v; want about 0.85", offspring, err)
	}
	if table := d.Run("theta", "--format", "csv"); !regexp.MustCompile(`(?m)^checkout,payment,[0-9.]+,true,`).MatchString(table) {
		t.Errorf("theta lacks the edge from checkout to payment:\n%s", table)
	}
}

// shopEvents returns JSON lines in time order.
func shopEvents(count int) (lines []string) {
	start := event.FromTime(time.Date(2024, 5, 1, 9, 0, 0, 0, time.UTC))
	for e := range sim.Events(sim.Shop(), sim.Options{Users: 250, Start: start, Tick: time.Microsecond, Seed: 1}) {
		if lines = append(lines, string(ingest.AppendRecord(nil, ingest.Event{Event: e.Event}))+"\n"); len(lines) == count {
			break
		}
	}
	return lines
}

func write(t *testing.T, dir, name string, lines []string) string {
	path := filepath.Join(dir, name)
	if err := os.WriteFile(path, []byte(strings.Join(lines, "")), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// byEvent indexes JSON lines by their user and time.
func byEvent(t *testing.T, lines string) map[string]map[string]any {
	records := map[string]map[string]any{}
	for line := range strings.Lines(lines) {
		var record map[string]any
		if err := json.Unmarshal([]byte(line), &record); err != nil {
			t.Fatalf("%v in %s", err, line)
		}
		records[fmt.Sprint(record["user"], " ", record["time"])] = record
	}
	return records
}

func answersOK(url string) bool {
	response, err := http.Get(url)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}
