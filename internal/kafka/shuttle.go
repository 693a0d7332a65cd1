package kafka

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/segmentio/kafka-go/protocol/metadata"
)

// shuttle lets concurrent calls on a topic's partitions share a request to each
// leader. A request costs both ends as much as dozens of events.
type shuttle[Ask, Answer any] struct {
	client *Client
	// carry sends one request for some partitions, and returns the answer for each.
	carry func(ctx context.Context, topic string, asks []Ask) (map[int]*Answer, error)

	mu      sync.Mutex
	waiting map[string][]*rider[Ask, Answer]
}

type rider[Ask, Answer any] struct {
	partition, bytes int
	ask              Ask
	ctx              context.Context
	// answer and err are set before arrived is closed.
	answer  *Answer
	err     error
	arrived chan struct{}
}

var errNoAnswer = errors.New("the broker's answer names no partition")

// ride asks within the given delay, together with all who ask before then. With no delay, it asks alone.
func (s *shuttle[Ask, Answer]) ride(ctx context.Context, log Log, ask Ask, bytes int, delay time.Duration) (*Answer, error) {
	r := &rider[Ask, Answer]{partition: log.Partition, bytes: bytes, ask: ask, ctx: ctx, arrived: make(chan struct{})}
	if delay <= 0 {
		s.drive(ctx, log.Topic, []*rider[Ask, Answer]{r})
		return r.answer, r.err
	}
	s.mu.Lock()
	if s.waiting == nil {
		s.waiting = map[string][]*rider[Ask, Answer]{}
	}
	if s.waiting[log.Topic] = append(s.waiting[log.Topic], r); len(s.waiting[log.Topic]) == 1 {
		time.AfterFunc(delay, func() { s.depart(context.WithoutCancel(ctx), log.Topic) })
	}
	s.mu.Unlock()
	select {
	case <-r.arrived:
		return r.answer, r.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// depart sends all who still wait. A request names a partition once, and holds at most MaxMessageBytes.
func (s *shuttle[Ask, Answer]) depart(ctx context.Context, topic string) {
	s.mu.Lock()
	riders := s.waiting[topic]
	delete(s.waiting, topic)
	s.mu.Unlock()
	if riders = slices.DeleteFunc(riders, func(r *rider[Ask, Answer]) bool { return r.ctx.Err() != nil }); len(riders) == 0 {
		return
	}
	type route struct{ leader, turn int }
	leaders, turns, routes := s.client.leaders(ctx, topic), map[int]int{}, map[route][]*rider[Ask, Answer]{}
	for _, r := range riders {
		on := route{leaders[r.partition], turns[r.partition]}
		routes[on], turns[r.partition] = append(routes[on], r), on.turn+1
	}
	for _, riders := range routes {
		for len(riders) > 0 {
			count := fitting(riders, MaxMessageBytes, func(r **rider[Ask, Answer]) int { return (*r).bytes })
			go s.drive(ctx, topic, riders[:count])
			riders = riders[count:]
		}
	}
}

func (s *shuttle[Ask, Answer]) drive(ctx context.Context, topic string, riders []*rider[Ask, Answer]) {
	// A request that nobody waits for must not go out later, once a connection is made.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var left atomic.Int32
	asks := make([]Ask, len(riders))
	for i, r := range riders {
		asks[i] = r.ask
		defer context.AfterFunc(r.ctx, func() {
			if int(left.Add(1)) == len(riders) {
				cancel()
			}
		})()
	}
	answers, err := s.carry(ctx, topic, asks)
	for _, r := range riders {
		if r.answer, r.err = answers[r.partition], err; r.answer == nil {
			r.err = cmp.Or(err, errNoAnswer)
		}
		close(r.arrived)
	}
}

// fitting returns how many of the first things stay within a limit together, and at least 1.
func fitting[T any](things []T, limit int, size func(*T) int) int {
	for i := range things {
		if limit -= size(&things[i]); limit < 0 {
			return max(1, i)
		}
	}
	return len(things)
}

// leaders numbers the leader of each partition, as known a moment ago. It is 0 where there is none.
func (c *Client) leaders(ctx context.Context, topic string) map[int]int {
	leaders := map[int]int{}
	response, err := roundTrip[*metadata.Response](ctx, c, &metadata.Request{TopicNames: []string{topic}})
	if err != nil { // the request that follows fails too, and says why
		return leaders
	}
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			leaders[int(p.PartitionIndex)] = 1 + int(p.LeaderID)
		}
	}
	return leaders
}
