//go:build unix

package service_test

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"sync"
	"testing"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/cli"
	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/overview"
	"github.com/nextwhen/nextwhen/internal/service"
	"github.com/nextwhen/nextwhen/internal/testbed"
	"github.com/nextwhen/nextwhen/stream"
)

func TestMain(m *testing.M) { testbed.Main(m, cli.Main) }

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// settings run a processor alone, on embedded servers at free ports.
func settings(t testing.TB) *config.Config {
	c := config.Default()
	c.Role, c.DataDir, c.Listen, c.Embedded.KafkaPort, c.Embedded.RedisPort = config.RolePredict, t.TempDir(), "127.0.0.1:0", 0, 0
	return c
}

// start runs a service in this process until stop is called or the test ends.
func start(t testing.TB, c *config.Config, logs ...io.Writer) (s *service.Service, stop func(), err error) {
	ctx, cancel := context.WithCancel(context.Background())
	t.Cleanup(cancel)
	if s, err = service.Start(ctx, c, slog.New(slog.NewTextHandler(io.MultiWriter(append(logs, t.Output())...), nil))); err != nil {
		return nil, nil, err
	}
	stop = sync.OnceFunc(func() {
		cancel()
		check(t, s.Wait())
	})
	t.Cleanup(stop)
	return s, stop, nil
}

// settle waits until the service has applied every record.
func settle(t testing.TB, s *service.Service) (status overview.Status) {
	t.Helper()
	testbed.Eventually(t, "the lag to end", func() bool {
		var err error
		status, err = overview.ReadStatus(t.Context(), s.Kafka, s.Store, s.Config.Kafka.Layout)
		return err == nil && len(status.Partitions) > 0 && status.Lag != nil && *status.Lag == 0
	})
	return status
}

// send writes some events of each of some users.
func send(t testing.TB, s *service.Service, users, each int) {
	t.Helper()
	sender := stream.NewSender(s.Kafka, s.Config.Kafka.Layout.Events[0])
	for i := range users * each {
		check(t, sender.Send(t.Context(), ingest.Event{Event: event.Event{User: fmt.Sprint("u", i%users), Type: fmt.Sprint("t", i%7), Time: 1.6e18 + event.Time(i)*1e9}}))
	}
	check(t, sender.Flush(t.Context()))
}

// wantWorking checks that a service with the given settings predicts.
func wantWorking(t *testing.T, c *config.Config) {
	t.Helper()
	s, stop, err := start(t, c)
	check(t, err)
	defer stop()
	before := settle(t, s).Counts.Predicted
	send(t, s, 10, 2)
	if predicted := settle(t, s).Counts.Predicted - before; predicted != 20 {
		t.Errorf("%d of 20 events were predicted", predicted)
	}
}
