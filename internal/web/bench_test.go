//go:build unix

package web_test

import (
	"fmt"
	"net/http"
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/internal/testbed"
	"github.com/nextwhen/nextwhen/model/sim"
)

// BenchmarkHTTP asks one request at a time over loopback, about users with full histories.
// With TEST_REAL_SERVERS set, Redis is redis-server. CPU time is that of client and server together.
func BenchmarkHTTP(b *testing.B) {
	const users = 100
	for _, size := range []struct {
		types  int
		family string
	}{{22, "attention"}, {1000, "lowrank"}} {
		b.Run(fmt.Sprint(size.family, size.types), func(b *testing.B) {
			settings := "role: predict\nmodel: {passes: 2, family: " + size.family + "}"
			if os.Getenv("TEST_REAL_SERVERS") != "" {
				settings += "\nredis: {url: 'redis://" + testbed.Redis(b).Address + "'}"
			}
			s := serve(b, settings)
			s.populate(sim.Planted(size.types, 1), users, 10*time.Minute, "1")
			for _, endpoint := range [][2]string{
				{"user", "/v1/users/ID"}, {"curves", "/v1/users/ID?curves=true"}, {"explain", "/v1/users/ID/explain"},
				{"forecast", "/v1/users/ID/forecast"}, {"forecast5m", "/v1/users/ID/forecast?within=5m"},
				{"theta", "/v1/theta"}, {"graph", "/ui/graph"}, {"status", "/v1/status"}, {"metrics", "/metrics"},
			} {
				b.Run(endpoint[0], func(b *testing.B) {
					var took []time.Duration
					before := cpuTime(b)
					for b.Loop() {
						began := time.Now()
						if got := s.get(strings.Replace(endpoint[1], "ID", fmt.Sprint("u", 1+len(took)%(users-1)), 1)); got.code != http.StatusOK {
							b.Fatalf("got %d %s", got.code, got.body)
						}
						took = append(took, time.Since(began))
					}
					b.ReportMetric((cpuTime(b)-before).Seconds()*1e3/float64(len(took)), "cpu-ms/op")
					slices.Sort(took)
					b.ReportMetric(took[len(took)/2].Seconds()*1e3, "p50-ms")
					b.ReportMetric(took[len(took)*99/100].Seconds()*1e3, "p99-ms")
				})
			}
		})
	}
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	check(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}
