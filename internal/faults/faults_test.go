//go:build unix

package faults

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/internal/testbed"
	"github.com/nextwhen/nextwhen/stream"
)

var (
	long = flag.Bool("long", false, "run a million records through over a hundred faults")
	seed = flag.Uint64("seed", 1, "chooses the records, the order of faults and their victims")
)

// fault is one failure and its end. Its victim, if it needs one, is the first processor.
type fault struct {
	name   string
	strike func(*deployment)
}

func kill(point string) fault {
	return fault{"kill -9 once " + point, func(d *deployment) {
		victim := d.processors[0]
		victim.spring(d.T, point, syscall.SIGKILL, func() {
			if point == "claimed" {
				rebalance.strike(d)
			}
		})
		victim.Wait()
		victim.restart(d.T)
	}}
}

// pause freezes a processor with a batch in hand, until others have taken its homes and gone on.
func pause(point string) fault {
	return fault{"SIGSTOP once " + point, func(d *deployment) {
		victim := d.processors[0]
		victim.spring(d.T, point, syscall.SIGSTOP, func() {})
		d.await("others to take over", func(s stream.Status) bool { return !victim.owns(s) })
		d.awaitProgress()
		d.hush() // later events could hide a stale write
		d.settle()
		joins := strings.Count(victim.Output(), "joined the group")
		victim.Resume()
		testbed.Eventually(d, "the return", func() bool { return strings.Count(victim.Output(), "joined the group") > joins })
	}}
}

var rebalance = fault{"a processor leaves and joins", func(d *deployment) {
	if status := d.processors[1].Stop(); status != 0 {
		d.Errorf("a processor ended with status %d", status)
	}
	d.processors[1].restart(d.T)
}}

var flushAll = fault{"FLUSHALL", func(d *deployment) {
	masters := d.redis.masters(d.T)
	redisCLI(d.T, masters[d.random.IntN(len(masters))], "FLUSHALL")
}}

// outage kills a server, waits until a processor says that it is not ready, and starts the server again.
func (d *deployment) outage(server *testbed.Process) {
	testbed.Eventually(d, "readiness", d.processors[0].ready)
	server.Kill()
	testbed.Eventually(d, "unreadiness", func() bool { return !d.processors[0].ready() })
	server.Restart()
}

func networkFaults(name string, server *proxied) []fault {
	return []fault{
		{"connections to " + name + " are cut", func(d *deployment) {
			server.proxy.Stop()
			time.Sleep(time.Second)
			check(d.T, server.proxy.Start())
		}},
		{"replies of " + name + " are delayed", func(d *deployment) {
			server.poison(d.T, `"type":"latency","attributes":{"latency":400,"jitter":400}`, 2*time.Second)
		}},
		{"replies of " + name + " are lost", func(d *deployment) { server.poison(d.T, `"type":"timeout"`, 3*time.Second) }},
	}
}

// commonFaults are those of every topology.
func commonFaults(broker *proxied) []fault {
	faults := append(networkFaults("Kafka", broker), pause("stepped"), pause("produced"), rebalance,
		fault{"the broker is killed and restarts", func(d *deployment) { d.outage(broker.Process) }},
		flushAll,
	)
	for _, point := range points {
		faults = append(faults, kill(point))
	}
	return faults
}

func TestRealFaults(t *testing.T) {
	broker, binary := startBroker(t), build(t)
	for i, redis := range []struct {
		name  string
		start func(*testing.T) topology
	}{{"single", startSingle}, {"sentinel", startSentinel}, {"cluster", startCluster}} {
		t.Run(redis.name, func(t *testing.T) {
			// A short run deals the common faults among the topologies.
			common, servers, records := commonFaults(broker), redis.start(t), 30_000
			faults := servers.faults()
			for j := i; j < len(common); j += 3 {
				faults = append(faults, common[j])
			}
			if *long {
				faults, records = slices.Concat(common, common, slices.Repeat(servers.faults(), 4/len(servers.faults()))), 334_000
			}
			d := deploy(t, binary, []string{broker.proxy.Listen}, servers, records/20)
			d.random.Shuffle(len(faults), func(a, b int) { faults[a], faults[b] = faults[b], faults[a] })
			v := d.endure(faults, records)
			t.Logf("seed %d, %d faults, %d lost claims, %d logs rebuilt; %v", *seed, len(faults), d.logged("claiming the partition again"), d.logged("Redis is behind"), v)
			if v.damage != (damage{}) || v.records < records || v.models < 2 {
				t.Fail()
			}
		})
	}
}

func TestRealFaultsOnThreeBrokers(t *testing.T) {
	brokers, records := testbed.KafkaCluster(t, 3, "group.min.session.timeout.ms=1000", "broker.session.timeout.ms=3000", "broker.heartbeat.interval.ms=500"), 20_000
	faults := []fault{kill("forwarded"), pause("produced"), flushAll}
	var addresses []string
	for i, broker := range brokers {
		if addresses = append(addresses, broker.Address); i > 0 && !*long {
			continue
		}
		faults = append(faults, fault{fmt.Sprint("broker ", i, " is killed and restarts"), func(d *deployment) {
			broker.Kill()
			d.awaitProgress()
			broker.Restart()
		}}, fault{fmt.Sprint("broker ", (i+1)%3, " freezes"), func(*deployment) {
			brokers[(i+1)%3].Pause()
			time.Sleep(5 * time.Second)
			brokers[(i+1)%3].Resume()
		}})
	}
	if *long {
		faults, records = slices.Repeat(faults, 2), 100_000
	}
	d := deploy(t, build(t), addresses, startSingle(t), records/20)
	d.random.Shuffle(len(faults), func(a, b int) { faults[a], faults[b] = faults[b], faults[a] })
	v := d.endure(faults, records)
	if t.Logf("seed %d, %d faults; %v", *seed, len(faults), v); v.damage != (damage{}) || v.records < records {
		t.Fail()
	}
}

func TestRealCheckerFailsWithoutFencing(t *testing.T) {
	const records = 10_000
	broker := startBroker(t)
	d := deploy(t, build(t, noFencing...), []string{broker.proxy.Listen}, startSingle(t), records/20)
	v := d.endure([]fault{pause("produced"), pause("stepped")}, records)
	if t.Log(v); v.wrongHistories == 0 {
		t.Error("the checker found every history right")
	}
}
