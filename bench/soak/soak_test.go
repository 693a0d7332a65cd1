//go:build linux

package soak

import (
	"context"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/cli"
	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/internal/testbed"
	"github.com/nextwhen/nextwhen/model/sim"
	"github.com/nextwhen/nextwhen/stream"
)

var (
	length = flag.Duration("length", 0, "How long to run. In a short run, the kept versions may still be growing.")
	rate   = flag.Int("rate", 300, "Events a second, roughly.")
)

func TestMain(m *testing.M) { testbed.Main(m, cli.Main) }

// The limits are small, so that every store reaches its own within a few minutes.
var settings = []string{
	"NEXTWHEN_HISTORY_IDLE=2m", "NEXTWHEN_HISTORY_CACHE_MB=1",
	"NEXTWHEN_LEARN_EVERY=5s", "NEXTWHEN_LEARN_WINDOW=10s", "NEXTWHEN_LEARN_WINDOW_EVENTS=5000", "NEXTWHEN_LEARN_MAX_EVENTS=10000",
	"NEXTWHEN_MODEL_FAMILY=attention", "NEXTWHEN_MODEL_PASSES=2",
	"NEXTWHEN_OUTPUT_WATCH=payment:10s:0.5", "NEXTWHEN_ALERTS_OVERDUE=0.8", "NEXTWHEN_ALERTS_COOLDOWN=30s",
}

// gauge is a figure that must stay flat, from serve's metrics or Redis's INFO.
type gauge struct {
	name, pattern string
	samples       []float64
}

func TestSoak(t *testing.T) {
	if *length == 0 {
		t.Skip("give -length to run the soak")
	}
	broker, redis, listen := testbed.Kafka(t), testbed.Redis(t), testbed.FreeAddress(t)
	n := testbed.NewNextwhen(t, append(settings, "NEXTWHEN_KAFKA_BROKERS="+broker.Address, "NEXTWHEN_REDIS_URL=redis://"+redis.Address, "NEXTWHEN_HTTP_LISTEN="+listen)...)
	serve := n.Start("serve")
	serve.Await("joined the group")
	report := func() string {
		return get(t, "http://"+listen+"/metrics") + testbed.Output(t, exec.Command("redis-cli", "-p", testbed.Port(redis.Address), "INFO"))
	}

	var sending errgroup.Group
	var sent float64
	sending.Go(func() (err error) {
		sent, err = send(t.Context(), broker.Address)
		return err
	})
	gauges := []*gauge{
		{name: "resident bytes", pattern: `process_resident_memory_bytes `},
		{name: "heap goal", pattern: `go_memstats_next_gc_bytes `},
		{name: "goroutines", pattern: `go_goroutines `},
		{name: "open files", pattern: `process_open_fds `},
		{name: "Redis bytes", pattern: `used_memory:`},
		{name: "Redis keys", pattern: `db0:keys=`},
	}
	const samples = 180
	for i, ticks := 0, time.Tick(*length/samples); i < samples; i++ {
		<-ticks
		text, line := report(), ""
		for _, g := range gauges {
			g.samples = append(g.samples, number(t, text, g.pattern))
			line += fmt.Sprintf("%s %.0f, ", g.name, g.samples[i])
		}
		if i%6 == 5 {
			t.Logf("%sversion %.0f", line, number(t, text, "nextwhen_model_serving_version "))
		}
	}
	if err := sending.Wait(); err != nil {
		t.Fatal(err)
	}
	testbed.Eventually(t, "a prediction for each event", func() bool { return number(t, report(), "nextwhen_predictions_total ") == sent })

	for _, g := range gauges {
		middle, last := median(g.samples[samples/3:2*samples/3]), median(g.samples[2*samples/3:])
		t.Logf("%s: %.0f in the middle third, %.0f in the last (%+.1f%%)", g.name, middle, last, 100*(last/middle-1))
		if last > 1.1*middle {
			t.Errorf("%s grew by more than a tenth", g.name)
		}
	}
	text := report()
	for _, counter := range []string{"nextwhen_model_serving_version ", `nextwhen_alerts_total{kind="watch"} `, `nextwhen_alerts_total{kind="overdue"} `} {
		count := number(t, text, counter)
		if t.Logf("%s%.0f", counter, count); count < 2 {
			t.Error("that is too few for a soak")
		}
	}
	t.Logf("%.0f events", sent)
	if status := serve.Stop(); status != 0 {
		t.Errorf("serve ended with status %d", status)
	}
}

// send writes a live shop's events, of users who arrive steadily and leave after ten or so.
func send(ctx context.Context, broker string) (sent float64, err error) {
	client, err := kafka.Open(ctx, kafka.Options{Brokers: []string{broker}, Topics: []string{"events"}})
	if err != nil {
		return 0, err
	}
	defer client.Close()
	sender := stream.NewSender(client, "events")
	for e := range sim.Events(sim.Shop(), sim.Options{
		Users: *rate * int(length.Seconds()) / 10, Leavers: 1, Arrivals: *length, Duration: *length, Start: event.FromTime(time.Now()), Tick: time.Millisecond,
	}) {
		const linger = 100 * time.Millisecond
		if err := sender.WaitUntil(ctx, e.Time.UTC().Truncate(linger)); err != nil {
			return sent, err
		}
		if err := sender.Send(ctx, ingest.Event{Event: e.Event}); err != nil {
			return sent, err
		}
		sent++
	}
	return sent, sender.Flush(ctx)
}

func get(t *testing.T, url string) string {
	response, err := http.Get(url)
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		t.Fatal(err)
	}
	return string(body)
}

// number returns what follows the start of a line.
func number(t *testing.T, text, start string) float64 {
	found := regexp.MustCompile(`(?m)^` + regexp.QuoteMeta(start) + `([0-9.e+]+)`).FindStringSubmatch(text)
	if found == nil {
		t.Fatalf("no line starts with %q in:\n%s", start, text)
	}
	value, err := strconv.ParseFloat(found[1], 64)
	if err != nil {
		t.Fatal(err)
	}
	return value
}

func median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
