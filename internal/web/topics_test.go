//go:build unix

package web_test

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"strings"
	"testing"

	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/internal/metrics"
	"github.com/nextwhen/nextwhen/internal/web"
	"github.com/nextwhen/nextwhen/stream"
)

type rejectList struct {
	Items  []struct{ Record stream.Reject }
	Total  int
	Unread string
}

func TestTheNewestRejectsComeFromTheirTopic(t *testing.T) {
	t.Parallel()
	s := serve(t, "role: predict")
	for i := range 29 {
		s.produce(fmt.Sprint("bad ", i))
	}
	s.produce(`{"user":"leaver","type":"a"}`)
	s.run("user", "forget", "leaver")
	s.produce(strings.Repeat("é", 100_000))
	got := decode[rejectList](t, s.get("/ui/rejects").body)
	if got.Total != 30 || len(got.Items) != 12 || got.Unread != "" {
		t.Fatalf("got %d of %d, and %q", len(got.Items), got.Total, got.Unread)
	}
	if long, oldest := got.Items[0].Record, got.Items[11].Record; long.Value != strings.Repeat("é", 500) || !long.Truncated || oldest.Value != "bad 18" {
		t.Errorf("the list runs from %+v to %+v", long, oldest)
	}
}

func TestAProcessListsItsOwnRejectsIfTheTopicCannotBeRead(t *testing.T) {
	t.Parallel()
	s, feed := serve(t, "role: predict"), &web.Feed{}
	feed.Batch(&stream.BatchReport{Rejects: []kafka.Message{{Value: []byte(`{"id":"events/0/7","reason":"no user"}`)}}})
	listener, ended := must(net.Listen("tcp", "127.0.0.1:0")), make(chan error)
	ctx, stop := context.WithCancel(t.Context())
	go func() {
		ended <- web.Serve(ctx, listener, web.Options{
			Process: s, Store: s.Store, Metrics: metrics.New(s), Feed: feed, Kafka: s.Kafka, Topics: stream.Layout{Rejects: "absent"}, Log: slog.New(slog.DiscardHandler),
		})
	}()
	got := decode[rejectList](t, (&site{t: t, base: "http://" + listener.Addr().String()}).get("/ui/rejects").body)
	if len(got.Items) != 1 || got.Items[0].Record.Reason != "no user" || !strings.Contains(got.Unread, "absent") {
		t.Errorf("got %+v", got)
	}
	stop()
	check(t, <-ended)
}
