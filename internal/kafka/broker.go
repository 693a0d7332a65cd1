package kafka

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/createtopics"
	"github.com/segmentio/kafka-go/protocol/produce"
)

const (
	requestTimeout = 15 * time.Second
	idleTimeout    = 30 * time.Second
)

// broker is a pool of connections to one address. It keeps to the broker's quotas.
type broker struct {
	address string
	dialer  dialer

	mu     sync.Mutex
	idle   []*conn
	closed bool
	// throttledUntil is by the kind of request, since reading and writing each have a quota.
	throttledUntil map[protocol.ApiKey]time.Time
}

// request sends a request and returns the reply. Time spent waiting for a quota does not count against its timeout.
func (b *broker) request(ctx context.Context, request protocol.Message) (protocol.Message, error) {
	kind, timeout := request.ApiKey(), requestTimeout
	if kind == protocol.JoinGroup || kind == protocol.SyncGroup {
		timeout += rebalanceTimeout
	}
	if err := b.awaitQuota(ctx, kind); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	c, err := b.take(ctx)
	if err != nil {
		return nil, err
	}
	reply, err := c.exchange(ctx, request)
	if err != nil && !errors.Is(err, context.Canceled) {
		b.closeIdle(func(*conn) bool { return true }) // each would fail a request in the same way
	}
	b.put(c, kind, throttleOf(reply))
	return reply, err
}

// throttleOf returns how long a broker asks a client to pause. Meanwhile it reads nothing from that
// connection. For other kinds of request the pause is a second at most, which a timeout allows for.
func throttleOf(reply protocol.Message) time.Duration {
	switch r := reply.(type) {
	case *fetchResponse:
		return milliseconds(r.ThrottleTimeMs)
	case *produce.Response:
		return milliseconds(r.ThrottleTimeMs)
	case *createtopics.Response:
		return milliseconds(r.ThrottleTimeMs)
	}
	return 0
}

func (b *broker) awaitQuota(ctx context.Context, kind protocol.ApiKey) error {
	for {
		b.mu.Lock()
		pause := time.Until(b.throttledUntil[kind])
		b.mu.Unlock()
		if pause <= 0 {
			return nil
		}
		if err := sleep(ctx, pause); err != nil {
			return err
		}
	}
}

func (b *broker) throttledSince(since time.Time) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.throttledUntil[protocol.Fetch].After(since) || b.throttledUntil[protocol.Produce].After(since)
}

// take returns the free connection that was used last, or a new one.
func (b *broker) take(ctx context.Context) (*conn, error) {
	now := time.Now()
	b.mu.Lock()
	for i, c := range slices.Backward(b.idle) {
		if !c.freeFrom.After(now) && !c.stale(now) {
			b.idle = slices.Delete(b.idle, i, i+1)
			b.mu.Unlock()
			return c, nil
		}
	}
	b.mu.Unlock()
	return b.dialer.dial(ctx, b.address)
}

func (b *broker) put(c *conn, kind protocol.ApiKey, throttle time.Duration) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if c.freeFrom = time.Now().Add(throttle); throttle > 0 && c.freeFrom.After(b.throttledUntil[kind]) {
		b.throttledUntil[kind] = c.freeFrom
	}
	if b.closed || c.closed {
		c.close()
	} else {
		b.idle = append(b.idle, c)
	}
}

func (c *conn) stale(now time.Time) bool {
	return now.Sub(c.freeFrom) > idleTimeout || !c.expires.IsZero() && now.After(c.expires)
}

func (b *broker) closeIdle(which func(*conn) bool) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.idle = slices.DeleteFunc(b.idle, func(c *conn) bool {
		if which(c) {
			c.close()
		}
		return c.closed
	})
}

// close ends the idle connections now, and the others when their requests are over.
func (b *broker) close() {
	b.mu.Lock()
	b.closed = true
	b.mu.Unlock()
	b.closeIdle(func(*conn) bool { return true })
}

// sleep returns an error if ctx ends first.
func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(d):
		return nil
	}
}
