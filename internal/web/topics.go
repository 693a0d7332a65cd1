package web

import (
	"bytes"
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/stream"
)

const (
	listedRejects, listedAlerts = 12, 200
	// rejectBytes bounds what is shown of a reject's reason, and of its record.
	rejectBytes = 1000
	// topicTimeout leaves a request the time to answer from the feed instead.
	topicTimeout = 3 * time.Second
)

// topics reads the newest rejects and alerts of the whole deployment. Its lane keeps a slow Kafka from holding up other requests.
type topics struct {
	lane            *lane
	rejects, alerts *tail
}

func newTopics(layout stream.Layout) topics {
	return topics{
		lane:    newLane(2),
		rejects: &tail{topic: layout.Rejects, limit: listedRejects, shorten: shortReject},
		alerts:  &tail{topic: layout.Alerts, limit: listedAlerts, shorten: bytes.Clone},
	}
}

// topicView holds a topic's newest records, newest first.
type topicView struct {
	list[written]
	// Unread says why the topic could not be read. The items are then this process's own.
	Unread string `json:"unread"`
}

func (s *server) rejects(ctx context.Context, _ *params) (reply, error) {
	return asJSON(s.newest(ctx, s.topics.rejects, &s.Feed.rejects), nil)
}

// alerts answers null if none are asked for. It leaves out those of users who are no longer stored, such as forgotten ones.
func (s *server) alerts(ctx context.Context, _ *params) (reply, error) {
	if s.Topics.Alerts == "" {
		return asJSON[*topicView](nil, nil)
	}
	view, stored := s.newest(ctx, s.topics.alerts, &s.Feed.alerts), map[string]bool{"": true} // an alert on the feed has no user
	all := view.Items
	view.Items = []written{}
	for _, item := range all {
		var alert struct{ User string }
		if json.Unmarshal(item.Record, &alert) != nil {
			continue
		}
		if _, asked := stored[alert.User]; !asked {
			found, err := stream.FindUser(ctx, s.Store, alert.User)
			if err != nil {
				return reply{}, err
			}
			stored[alert.User] = len(found.Entries) > 0
		}
		if stored[alert.User] {
			view.Items = append(view.Items, item)
		}
	}
	return asJSON(view, nil)
}

func (s *server) newest(ctx context.Context, t *tail, own *ring) (view topicView) {
	ctx, cancel := context.WithTimeout(ctx, topicTimeout)
	defer cancel()
	var err error
	if view.list, err = t.read(ctx, s.Kafka); err != nil {
		view = topicView{list[written]{Items: []written{}}, err.Error()}
		for _, item := range s.Feed.list(own) {
			view.Items, view.Total = append(view.Items, written{item.At, t.shorten(item.Record)}), view.Total+1
		}
	}
	return view
}

// tail reads the end of a topic. It fetches a partition again only once that has changed.
type tail struct {
	topic string
	limit int
	// shorten returns a copy of what is to be shown of a record.
	shorten func([]byte) []byte

	mu   sync.Mutex
	ends map[kafka.Log]*logEnd
}

type logEnd struct {
	span    kafka.Span
	records []written
}

func (t *tail) read(ctx context.Context, client *kafka.Client) (newest list[written], err error) {
	logs, err := client.Logs(ctx, t.topic)
	if err != nil {
		return newest, err
	}
	spans, err := client.Spans(ctx, logs...)
	if err != nil {
		return newest, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	ends, fetches := map[kafka.Log]*logEnd{}, errgroup.Group{}
	fetches.SetLimit(8)
	for log, span := range spans {
		if ends[log] = t.ends[log]; ends[log] == nil || ends[log].span != span {
			end := &logEnd{span: span}
			ends[log] = end
			fetches.Go(func() error { return t.fetch(ctx, client, log, end) })
		}
	}
	if err := fetches.Wait(); err != nil {
		return newest, err
	}
	t.ends, newest.Items = ends, []written{}
	for _, log := range logs {
		newest.Items, newest.Total = append(newest.Items, ends[log].records...), newest.Total+int(spans[log].End-spans[log].Start)
	}
	slices.SortStableFunc(newest.Items, func(a, b written) int { return b.At.Compare(a.At) })
	newest.Items = newest.Items[:min(len(newest.Items), t.limit)]
	return newest, nil
}

// fetch fills in a log's last records, newest first.
func (t *tail) fetch(ctx context.Context, client *kafka.Client, log kafka.Log, end *logEnd) error {
	page := kafka.Page{Next: max(end.span.Start, end.span.End-int64(t.limit))}
	defer page.Release()
	for from := int64(-1); from < page.Next && page.Next < end.span.End; {
		from = page.Next
		if err := client.Fetch(ctx, log, from, 64<<10, 0, &page); err != nil {
			return err
		}
		for _, r := range page.Records {
			if !r.Hidden && r.Offset < end.span.End && json.Valid(r.Value) {
				end.records = append(end.records, written{r.Time, t.shorten(r.Value)})
			}
		}
	}
	slices.Reverse(end.records)
	return nil
}

func shortReject(record []byte) []byte {
	var whole stream.Reject
	_ = json.Unmarshal(record, &whole) // another program's record is shown as an empty one
	cut := func(text string) string { return strings.ToValidUTF8(text[:min(len(text), rejectBytes)], "") }
	short, _ := json.Marshal(stream.Reject{ // strings and numbers always encode
		ID: whole.ID, Reason: cut(whole.Reason), Value: cut(whole.Value), ValueBase64: whole.ValueBase64[:min(len(whole.ValueBase64), rejectBytes)],
		Truncated: whole.Truncated || len(whole.Value)+len(whole.ValueBase64) > rejectBytes,
	})
	return short
}
