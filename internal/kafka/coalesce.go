package kafka

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

// coalescer lets concurrent calls on a topic's partitions share a request to each
// leader. A request costs both ends as much as dozens of events.
type coalescer[Part, Answer any] struct {
	cluster *cluster
	// send makes one request for some partitions, and returns the answer for each.
	send func(ctx context.Context, leader *broker, topic string, parts []Part) (map[int]*Answer, error)

	mu      sync.Mutex
	waiting map[string][]*call[Part, Answer]
}

// call is one partition's part of a request.
type call[Part, Answer any] struct {
	partition, bytes int
	part             Part
	leader           *broker
	ctx              context.Context
	// answer and err are set before done is closed.
	answer *Answer
	err    error
	done   chan struct{}
}

var errNoAnswer = errors.New("the broker's answer names no partition")

// do sends a part within the given delay, together with all that come before then. With no delay, it goes alone.
func (s *coalescer[Part, Answer]) do(ctx context.Context, log Log, part Part, bytes int, delay time.Duration) (*Answer, error) {
	leader, err := s.cluster.leader(log)
	if err != nil {
		return nil, err
	}
	c := &call[Part, Answer]{partition: log.Partition, bytes: bytes, part: part, leader: leader, ctx: ctx, done: make(chan struct{})}
	if delay <= 0 {
		s.complete(ctx, log.Topic, []*call[Part, Answer]{c})
		return c.answer, c.err
	}
	s.mu.Lock()
	if s.waiting == nil {
		s.waiting = map[string][]*call[Part, Answer]{}
	}
	if s.waiting[log.Topic] = append(s.waiting[log.Topic], c); len(s.waiting[log.Topic]) == 1 {
		time.AfterFunc(delay, func() { s.flush(log.Topic) })
	}
	s.mu.Unlock()
	select {
	case <-c.done:
		return c.answer, c.err
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

// flush sends the calls that still wait. A request names a partition once, and holds at most MaxMessageBytes.
func (s *coalescer[Part, Answer]) flush(topic string) {
	s.mu.Lock()
	waiting := s.waiting[topic]
	delete(s.waiting, topic)
	s.mu.Unlock()
	type route struct {
		leader *broker
		// repeat counts the earlier calls on the same partition.
		repeat int
	}
	repeats, routes := map[int]int{}, map[route][]*call[Part, Answer]{}
	for _, c := range waiting {
		if c.ctx.Err() == nil {
			r := route{c.leader, repeats[c.partition]}
			routes[r], repeats[c.partition] = append(routes[r], c), r.repeat+1
		}
	}
	for _, calls := range routes {
		for len(calls) > 0 {
			count := fitting(calls, MaxMessageBytes, func(c **call[Part, Answer]) int { return (*c).bytes })
			go s.completeShared(topic, calls[:count])
			calls = calls[count:]
		}
	}
}

// completeShared gives a request up once all its callers have: it must not go out later, when a connection is made.
func (s *coalescer[Part, Answer]) completeShared(topic string, calls []*call[Part, Answer]) {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	var gone atomic.Int32
	for _, c := range calls {
		defer context.AfterFunc(c.ctx, func() {
			if int(gone.Add(1)) == len(calls) {
				cancel()
			}
		})()
	}
	s.complete(ctx, topic, calls)
}

func (s *coalescer[Part, Answer]) complete(ctx context.Context, topic string, calls []*call[Part, Answer]) {
	parts := make([]Part, len(calls))
	for i, c := range calls {
		parts[i] = c.part
	}
	answers, err := s.send(ctx, calls[0].leader, topic, parts)
	for _, c := range calls {
		if c.answer, c.err = answers[c.partition], err; c.answer == nil {
			c.err = cmp.Or(err, errNoAnswer)
		}
		close(c.done)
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
