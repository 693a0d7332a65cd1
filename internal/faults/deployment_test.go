//go:build unix

package faults

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/internal/testbed"
	"github.com/nextwhen/nextwhen/model/families"
	"github.com/nextwhen/nextwhen/model/sim"
	"github.com/nextwhen/nextwhen/online"
	"github.com/nextwhen/nextwhen/store"
	"github.com/nextwhen/nextwhen/stream"
)

const homes = 6

// deployment is three processors with their topics and their Redis.
type deployment struct {
	*testing.T
	random     *rand.Rand
	redis      topology
	layout     stream.Layout
	client     *kafka.Client
	store      *store.Store
	traffic    *traffic
	processors []*processor
	model      *families.Snapshot
	// hush ends the traffic of the present fault.
	hush func()
}

type processor struct {
	*testbed.Process
	trap, http string
}

func deploy(t *testing.T, binary string, brokers []string, redis topology, users int) *deployment {
	name := strings.ReplaceAll(t.Name(), "/", "-")
	d := &deployment{T: t, random: rand.New(rand.NewPCG(*seed, 0)), redis: redis, layout: stream.Layout{
		Events: []string{name + ".events", name + ".more"}, Predictions: name + ".predictions", Rejects: name + ".rejects", Internal: name + ".internal", Group: name,
	}}
	d.client = must(kafka.Open(t.Context(), kafka.Options{Brokers: brokers, Topics: d.layout.Topics()}))
	t.Cleanup(d.client.Close)
	check(t, d.layout.Prepare(t.Context(), d.client, homes))
	d.retry(func() (err error) {
		d.store, err = store.Open(t.Context(), store.Options{URL: redis.url(), Namespace: "nextwhen"})
		return err
	})
	t.Cleanup(func() { d.store.Close() })
	d.traffic = &traffic{client: d.client, topics: d.layout.Events, random: rand.New(rand.NewPCG(*seed, 1)), users: users}
	d.model = must(families.Fit(t.Context(), sim.Job(sim.Shop(), sim.Options{Start: 1.8e18, Users: 20, Events: 50}), families.Options{Family: "markov"}))

	for range 3 {
		p := &processor{trap: filepath.Join(t.TempDir(), "trap"), http: testbed.FreeAddress(t)}
		p.Process = testbed.Start(t, "", func() *exec.Cmd {
			cmd := exec.Command(binary, "serve", "--role", "predict", "--listen", p.http, "--brokers", strings.Join(brokers, ","), "--redis-url", redis.url(),
				"--attribute", "plan", "--amount-field", "price")
			cmd.Dir, cmd.Env = filepath.Dir(p.trap), []string{
				"FAULT_TRAP=" + p.trap, "NEXTWHEN_KAFKA_SESSION_TIMEOUT=3s", "NEXTWHEN_HISTORY_CACHE_MB=1", "NEXTWHEN_KAFKA_GROUP=" + name,
				"NEXTWHEN_KAFKA_TOPICS_EVENTS=" + strings.Join(d.layout.Events, ","), "NEXTWHEN_KAFKA_TOPICS_INTERNAL=" + d.layout.Internal,
				"NEXTWHEN_KAFKA_TOPICS_PREDICTIONS=" + d.layout.Predictions, "NEXTWHEN_KAFKA_TOPICS_REJECTS=" + d.layout.Rejects,
			}
			return cmd
		})
		p.Await("msg=serving")
		d.processors = append(d.processors, p)
	}
	return d
}

// retry repeats a call of the suite's own until it gets past the faults.
func (d *deployment) retry(try func() error) {
	d.Helper()
	var err error
	defer func() {
		if err != nil {
			d.Log(err)
		}
	}()
	testbed.Eventually(d, "a call to succeed", func() bool {
		if err = try(); err != nil {
			time.Sleep(100 * time.Millisecond)
		}
		return err == nil
	})
}

func (d *deployment) await(what string, met func(stream.Status) bool) {
	d.Helper()
	d.retry(func() error {
		ctx, cancel := context.WithTimeout(d.Context(), 10*time.Second)
		defer cancel()
		status, err := stream.ReadStatus(ctx, d.client, d.store, d.layout)
		if err == nil && (len(status.Partitions) == 0 || status.Lag == nil || !met(status)) {
			err = fmt.Errorf("waiting for %s: %+v", what, status)
		}
		return err
	})
}

func (d *deployment) settle() {
	d.Helper()
	d.await("the lag to end", func(s stream.Status) bool { return *s.Lag == 0 })
}

// awaitProgress returns once more events have been applied.
func (d *deployment) awaitProgress() {
	d.Helper()
	least := int64(math.MaxInt64)
	d.await("progress", func(s stream.Status) bool {
		least = min(least, s.Counts.Predicted)
		return s.Counts.Predicted > least+50
	})
}

func (p *processor) owns(s stream.Status) bool {
	return slices.ContainsFunc(s.Partitions, func(home stream.PartitionStatus) bool {
		return strings.HasSuffix(home.Processor, fmt.Sprint(":", p.PID()))
	})
}

func (p *processor) ready() bool {
	response, err := http.Get("http://" + p.http + "/readyz")
	if err != nil {
		return false
	}
	response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// restart brings a processor back, as a supervisor would: it exits if a server is down at its start.
func (p *processor) restart(t *testing.T) {
	for served := strings.Count(p.Output(), "msg=serving role"); strings.Count(p.Output(), "msg=serving role") == served; {
		p.Restart()
		testbed.Eventually(t, "a start", func() bool { return !p.Running() || strings.Count(p.Output(), "msg=serving role") > served })
	}
}

// spring makes a processor send itself a signal at a point of the protocol, and waits until it has.
func (p *processor) spring(t *testing.T, point string, signal syscall.Signal, provoke func()) {
	check(t, os.WriteFile(p.trap, fmt.Append(nil, point, " ", int(signal), "\n"), 0o600))
	provoke()
	testbed.Eventually(t, "the trap at "+point, func() bool {
		_, err := os.Stat(p.trap)
		return err != nil
	})
}

// endure runs each fault under traffic and with a new model, and returns the verdict.
func (d *deployment) endure(faults []fault, records int) verdict {
	for i, f := range faults {
		d.Logf("%s %d of %d: %s", time.Now().Format(time.TimeOnly), i+1, len(faults), f.name)
		d.hush = d.traffic.flow(d.Context(), records/len(faults)+1)
		d.retry(func() error {
			_, err := online.Import(d.Context(), d.store, d.model, online.ImportLive)
			return err
		})
		victim := d.random.IntN(len(d.processors))
		d.processors[0], d.processors[victim] = d.processors[victim], d.processors[0]
		f.strike(d)
		d.hush()
		if d.random.IntN(2) == 0 { // otherwise the next one strikes during the recovery
			d.settle()
		}
	}
	for _, p := range d.processors {
		testbed.Eventually(d, "readiness", p.ready)
	}
	d.settle()
	for _, p := range d.processors {
		if status := p.Stop(); status != 0 {
			d.Errorf("a processor ended with status %d", status)
		}
	}
	return d.judge()
}

// logged counts a text in the processors' logs.
func (d *deployment) logged(text string) (count int) {
	for _, p := range d.processors {
		count += strings.Count(p.Output(), text)
	}
	return count
}
