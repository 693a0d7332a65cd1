//go:build unix

package faults

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	toxiproxy "github.com/Shopify/toxiproxy/v2"
	"github.com/rs/zerolog"

	"github.com/nextwhen/nextwhen/internal/testbed"
)

// proxied is a server that its clients reach through toxiproxy.
type proxied struct {
	*testbed.Server
	proxy *toxiproxy.Proxy
}

func behindProxy(t *testing.T, server *testbed.Server, listen, upstream string) *proxied {
	p := &proxied{Server: server, proxy: toxiproxy.NewProxy(toxiproxy.NewServer(toxiproxy.NewMetricsContainer(nil), zerolog.Nop()), "", listen, upstream)}
	check(t, p.proxy.Start())
	t.Cleanup(p.proxy.Stop)
	return p
}

func startBroker(t *testing.T) *proxied {
	listen := testbed.FreeAddress(t)
	server := testbed.Kafka(t, "advertised.listeners=PLAINTEXT://"+listen, "group.min.session.timeout.ms=1000", "broker.session.timeout.ms=4000", "broker.heartbeat.interval.ms=500")
	return behindProxy(t, server, listen, server.Address)
}

// poison applies a toxic to the server's replies for a while.
func (p *proxied) poison(t *testing.T, toxic string, lasting time.Duration) {
	must(p.proxy.Toxics.AddToxicJson(strings.NewReader(`{"name":"fault","stream":"downstream",` + toxic + `}`)))
	time.Sleep(lasting)
	check(t, p.proxy.Toxics.RemoveToxic(t.Context(), "fault"))
}

// topology is a way to run Redis.
type topology interface {
	url() string
	masters(*testing.T) []*testbed.Server
	// faults are those that only it has.
	faults() []fault
}

func redisCLI(t *testing.T, server *testbed.Server, args ...string) string {
	return strings.TrimSpace(testbed.Output(t, exec.Command("redis-cli", append([]string{"-p", testbed.Port(server.Address)}, args...)...)))
}

type single struct{ *proxied }

func startSingle(t *testing.T) topology {
	server := testbed.Redis(t)
	return single{behindProxy(t, server, testbed.FreeAddress(t), server.Address)}
}

func (s single) url() string                          { return "redis://" + s.proxy.Listen + "?read_timeout=2s" }
func (s single) masters(*testing.T) []*testbed.Server { return []*testbed.Server{s.Server} }

func (s single) faults() []fault {
	return append(networkFaults("Redis", s.proxied), fault{"Redis restarts from an older snapshot", func(d *deployment) {
		redisCLI(d.T, s.Server, "SAVE")
		d.awaitProgress()
		d.outage(s.Process)
	}})
}

type sentinel struct {
	watcher *testbed.Server
	pair    [2]*testbed.Server
}

func startSentinel(t *testing.T) topology {
	s := &sentinel{}
	s.pair[0] = testbed.Redis(t, "repl-diskless-sync-delay 0")
	s.pair[1] = testbed.Redis(t, "repl-diskless-sync-delay 0", "replicaof 127.0.0.1 "+testbed.Port(s.pair[0].Address))
	s.watcher = testbed.Sentinel(t, "sentinel monitor main 127.0.0.1 "+testbed.Port(s.pair[0].Address)+" 1",
		"sentinel down-after-milliseconds main 2000", "sentinel failover-timeout main 4000")
	return s
}

func (s *sentinel) url() string { return "redis+sentinel://" + s.watcher.Address + "?master_name=main" }

// masters also puts the master first in the pair.
func (s *sentinel) masters(t *testing.T) []*testbed.Server {
	if !strings.HasSuffix(redisCLI(t, s.watcher, "SENTINEL", "get-master-addr-by-name", "main"), testbed.Port(s.pair[0].Address)) {
		s.pair[0], s.pair[1] = s.pair[1], s.pair[0]
	}
	return s.pair[:1]
}

func (s *sentinel) faults() []fault {
	return []fault{{"Sentinel fails over and loses writes", func(d *deployment) {
		testbed.Eventually(d, "a replica in sync", func() bool {
			s.masters(d.T)
			return strings.Contains(redisCLI(d.T, s.watcher, "SENTINEL", "replicas", "main"), "master-link-status\nok")
		})
		master, replica := s.pair[0], s.pair[1]
		replica.Pause()
		redisCLI(d.T, master, "CLIENT", "KILL", "TYPE", "replica")
		d.awaitProgress()
		master.Kill()
		replica.Resume()
		testbed.Eventually(d, "the failover", func() bool { return s.masters(d.T)[0] == replica })
		master.Restart()
		redisCLI(d.T, master, "REPLICAOF", "127.0.0.1", testbed.Port(replica.Address))
	}}}
}

type cluster []*testbed.Server

func startCluster(t *testing.T) topology {
	var c cluster
	for i := range 3 {
		bus := testbed.Port(testbed.FreeAddress(t))
		c = append(c, testbed.Redis(t, "cluster-enabled yes", "cluster-port "+bus, "cluster-allow-replica-migration no"))
		redisCLI(t, c[i], "CLUSTER", "SET-CONFIG-EPOCH", fmt.Sprint(i+1))
		redisCLI(t, c[i], "CLUSTER", "ADDSLOTSRANGE", fmt.Sprint(16384*i/3), fmt.Sprint(16384*(i+1)/3-1))
		for _, earlier := range c[:i] {
			redisCLI(t, earlier, "CLUSTER", "MEET", "127.0.0.1", testbed.Port(c[i].Address), bus)
		}
	}
	for _, node := range c {
		testbed.Eventually(t, "the cluster", func() bool { return strings.Contains(redisCLI(t, node, "CLUSTER", "INFO"), "cluster_state:ok") })
	}
	return c
}

func (c cluster) url() string                          { return "redis+cluster://" + c[0].Address + "?addr=" + c[1].Address }
func (c cluster) masters(*testing.T) []*testbed.Server { return c }

func (c cluster) faults() []fault {
	return []fault{{"the Cluster moves a home and the models", func(d *deployment) {
		c.move(d.T, fmt.Sprint(d.random.IntN(homes)))
		c.move(d.T, "model")
	}}}
}

// move migrates the slot of a hash tag to the next node, some keys at a time.
func (c cluster) move(t *testing.T, tag string) {
	slot := redisCLI(t, c[0], "CLUSTER", "KEYSLOT", tag)
	owner := slices.IndexFunc(c, func(node *testbed.Server) bool { return redisCLI(t, node, "EXISTS", "{"+tag+"}") == "0" })
	from, to := c[owner], c[(owner+1)%len(c)]
	toID := redisCLI(t, to, "CLUSTER", "MYID")
	redisCLI(t, to, "CLUSTER", "SETSLOT", slot, "IMPORTING", redisCLI(t, from, "CLUSTER", "MYID"))
	redisCLI(t, from, "CLUSTER", "SETSLOT", slot, "MIGRATING", toID)
	testbed.Eventually(t, "the slot to empty", func() bool {
		keys := strings.Fields(redisCLI(t, from, "CLUSTER", "GETKEYSINSLOT", slot, "250"))
		if len(keys) > 0 {
			redisCLI(t, from, append([]string{"MIGRATE", "127.0.0.1", testbed.Port(to.Address), "", "0", "30000", "KEYS"}, keys...)...)
		}
		return len(keys) == 0
	})
	for _, node := range []*testbed.Server{to, from, c[(owner+2)%len(c)]} {
		if reply := redisCLI(t, node, "CLUSTER", "SETSLOT", slot, "NODE", toID); reply != "OK" {
			t.Fatalf("moving slot %s: %s", slot, reply)
		}
	}
}
