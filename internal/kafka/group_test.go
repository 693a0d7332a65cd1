package kafka_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/nextwhen/nextwhen/internal/kafka"
)

func TestAGroupIsJoinedPastABrokerThatHangs(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		cluster []kfake.Opt
		sasl    kafka.SASL
	}{
		"open":       {},
		"signing in": {[]kfake.Opt{kfake.EnableSASL(), kfake.Superuser("PLAIN", "u", "p")}, kafka.SASL{Mechanism: "plain", Username: "u", Password: "p"}},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster, err := kfake.NewCluster(append(c.cluster, kfake.NumBrokers(2), kfake.SeedTopics(1, "t"))...)
			check(t, err)
			t.Cleanup(cluster.Close)
			coordinator, addresses := cluster.CoordinatorFor("g"), cluster.ListenAddrs()
			cluster.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
				cluster.KeepControl()
				return nil, nil, cluster.CurrentNode() != coordinator
			})
			client, err := kafka.Open(t.Context(), kafka.Options{Brokers: []string{addresses[1-coordinator], addresses[coordinator]}, Topics: []string{"t"}, SASL: c.sasl})
			check(t, err)
			t.Cleanup(client.Close)
			group, err := client.Join("g", "t", 10*time.Second)
			check(t, err)
			defer group.Leave()
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			var share []int
			err = group.Serve(ctx, func(_ context.Context, g *kafka.Generation) { share = g.Partitions })
			if len(share) != 1 {
				t.Errorf("it got the partitions %v, and %v", share, err)
			}
		})
	}
}

// member is a process in the group g. It never leaves.
type member struct {
	current     atomic.Pointer[kafka.Generation]
	generations atomic.Int64
	kill        func()
}

func startMember(t *testing.T, address, instance string, timeout time.Duration) *member {
	const topic = "shared"
	client, err := kafka.Open(t.Context(), kafka.Options{Brokers: []string{address}, Topics: []string{topic}})
	check(t, err)
	check(t, client.Create(t.Context(), topic, 4, nil))
	client.Instance = instance
	group, err := client.Join("g", topic, timeout)
	check(t, err)
	ctx, cancel := context.WithCancel(t.Context())
	var running sync.WaitGroup
	m := &member{kill: func() {
		cancel()
		running.Wait()
		client.Close()
	}}
	t.Cleanup(m.kill)
	running.Go(func() {
		for ctx.Err() == nil {
			_ = group.Serve(ctx, func(ctx context.Context, g *kafka.Generation) {
				m.generations.Add(1)
				m.current.Store(g)
				<-ctx.Done()
				m.current.Store(nil)
			})
		}
	})
	return m
}

// awaitShares waits until the members hold four partitions in equal shares, and returns those.
func awaitShares(t *testing.T, members ...*member) string {
	t.Helper()
	for deadline := time.Now().Add(patience); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		var all []int
		for _, m := range members {
			if g := m.current.Load(); g != nil && len(g.Partitions) == 4/len(members) && g.Confirm(t.Context()) == nil {
				all = append(all, g.Partitions...)
			}
		}
		if slices.Equal(slices.Sorted(slices.Values(all)), []int{0, 1, 2, 3}) {
			return fmt.Sprint(all)
		}
	}
	t.Fatal("the partitions were not shared out")
	return ""
}

func TestStaticMembers(t *testing.T) {
	t.Parallel()
	broker, _ := open(t, nil, "")
	testStaticMembers(t, broker.ListenAddrs()[0])
}

func testStaticMembers(t *testing.T, address string) {
	const timeout = 2 * patience
	a, b := startMember(t, address, "a", timeout), startMember(t, address, "b", timeout)
	shares, generations := awaitShares(t, a, b), b.generations.Load()
	old := a.current.Load()
	a.kill()
	a = startMember(t, address, "a", timeout)
	if after := awaitShares(t, a, b); after != shares || b.generations.Load() != generations {
		t.Errorf("a restart changed the shares from %s to %s, in %d rebalances", shares, after, b.generations.Load()-generations)
	}
	if err := old.Confirm(t.Context()); !errors.Is(err, kafka.ErrStale) {
		t.Errorf("the killed member's generation was confirmed with %v", err)
	}
	// Live processes of the same name must not keep taking each other's place.
	awaitShares(t, a, b, startMember(t, address, "a", timeout), startMember(t, address, "b", timeout))
}

func TestAGroupOutlastsALostHeartbeat(t *testing.T) {
	t.Parallel()
	broker, _ := open(t, nil, "")
	m := startMember(t, broker.ListenAddrs()[0], "", patience)
	awaitShares(t, m)
	beats := make(chan struct{})
	var count atomic.Int64
	broker.ControlKey(int16(kmsg.Heartbeat), func(kmsg.Request) (kmsg.Response, error, bool) {
		switch count.Add(1) {
		case 1:
			broker.KeepControl()
			return nil, errors.New("the connection is cut"), true
		case 2:
			close(beats)
		}
		return nil, nil, false
	})
	if <-beats; m.generations.Load() != 1 {
		t.Errorf("it has had %d generations", m.generations.Load())
	}
}

// The released nextwhen takes part through kafka-go's ConsumerGroup, and meets this one in a rolling upgrade.
func TestAGroupIsSharedWithTheLibrarysMembers(t *testing.T) {
	t.Parallel()
	for _, libraryLeads := range []bool{true, false} {
		broker, client := open(t, nil, "")
		check(t, client.Create(t.Context(), "shared", 4, nil))
		var ours *member
		if !libraryLeads {
			ours = startMember(t, client.Address(), "a", patience)
			awaitShares(t, ours)
		}
		theirs, err := kafkago.NewConsumerGroup(kafkago.ConsumerGroupConfig{ID: "g", Brokers: broker.ListenAddrs(), Topics: []string{"shared"}, HeartbeatInterval: 50 * time.Millisecond})
		check(t, err)
		defer theirs.Close()
		generation, err := theirs.Next(t.Context())
		if check(t, err); libraryLeads {
			ours = startMember(t, client.Address(), "a", patience)
			generation, err = theirs.Next(t.Context())
			check(t, err)
		}
		var share []int
		for _, assigned := range generation.Assignments["shared"] {
			share = append(share, assigned.ID)
		}
		for deadline := time.Now().Add(patience); ours.current.Load() == nil && time.Now().Before(deadline); {
			time.Sleep(10 * time.Millisecond)
		}
		if all := slices.Concat(share, ours.current.Load().Partitions); len(share) != 2 || !slices.Equal(slices.Sorted(slices.Values(all)), []int{0, 1, 2, 3}) {
			t.Errorf("the library has %v of %v", share, all)
		}
	}
}
