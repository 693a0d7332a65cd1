package kafka_test

import (
	"context"
	"testing"
	"time"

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
			client, err := kafka.Open(t.Context(), kafka.Options{Brokers: []string{addresses[1-coordinator], addresses[coordinator]}, Topics: []string{"t"}, SASL: c.sasl})
			check(t, err)
			t.Cleanup(client.Close)
			cluster.Control(func(kmsg.Request) (kmsg.Response, error, bool) {
				cluster.KeepControl()
				return nil, nil, cluster.CurrentNode() != coordinator
			})
			group, err := client.Join("g", "t", 10*time.Second)
			check(t, err)
			defer group.Leave()
			ctx, cancel := context.WithTimeout(t.Context(), patience)
			defer cancel()
			var share []int
			for try := 0; try < len(addresses) && share == nil; try++ {
				err = group.Serve(ctx, func(_ context.Context, g *kafka.Generation) { share = g.Partitions })
			}
			if len(share) != 1 {
				t.Errorf("it got the partitions %v, and %v", share, err)
			}
		})
	}
}
