package kafka

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/cespare/xxhash/v2"
	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/heartbeat"
	"github.com/segmentio/kafka-go/protocol/leavegroup"
)

// ErrStale is a generation that the group has left behind.
var ErrStale = errors.New("the consumer group has moved on")

const (
	// rebalanceTimeout is how long a group waits for a member to finish its work and join again.
	rebalanceTimeout = 30 * time.Second
	// rejoinPause follows a failure to join.
	rejoinPause = 500 * time.Millisecond
	// leaveTimeout keeps a coordinator that hangs from holding up a stop.
	leaveTimeout = 5 * time.Second
)

// Group is a membership of a consumer group that shares out one topic. It belongs to one goroutine.
// It stands in for kafka-go's ConsumerGroup, which has no static members, and rebalances whenever a connection ends.
type Group struct {
	client  *Client
	member  member
	topic   string
	timeout time.Duration
	failed  bool
}

// member is who a client is to a group. The coordinator gives the id. instance is empty unless the member is static.
type member struct{ group, id, instance string }

// Join prepares to take part in a group. A member that is silent for timeout loses its partitions.
func (c *Client) Join(name, topic string, timeout time.Duration) (*Group, error) {
	if name == "" {
		return nil, errors.New("the consumer group has no name")
	}
	g := &Group{client: c, member: member{group: name}, topic: topic, timeout: timeout}
	if c.Instance != "" { // a static member gets its old partitions back, so with another topic it must be another member
		g.member.instance = fmt.Sprintf("%s-%016x", clientID, xxhash.Sum64String(c.Instance+"\x00"+topic))
	}
	return g, nil
}

// Leave ends the membership, so that the others need not wait for its timeout.
func (g *Group) Leave() {
	if g.member.id == "" && g.member.instance == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), leaveTimeout)
	defer cancel()
	request := &leavegroup.Request{GroupID: g.member.group, Members: []leavegroup.RequestMember{{MemberID: g.member.id, GroupInstanceID: g.member.instance}}}
	_, _ = g.client.cluster.requestCoordinator(ctx, g.member.group, request) // failing that, the membership times out
	g.member.id = ""
}

// Generation is one division of the topic among the group's members.
type Generation struct {
	// Partitions are this member's share.
	Partitions []int
	client     *Client
	member     member
	id         int32
}

// Serve waits for the next generation and calls work, with a context that ends
// with the generation or with ctx. The group waits for work to return.
func (g *Group) Serve(ctx context.Context, work func(context.Context, *Generation)) error {
	if g.failed {
		if err := sleep(ctx, rejoinPause); err != nil {
			return err
		}
	}
	generation, err := g.join(ctx)
	err = groupError(err, g.member.group)
	if g.failed = err != nil && !errors.Is(err, ErrStale); err != nil {
		return err
	}
	// Heartbeats outlast ctx, so that the member keeps its partitions while it finishes its work.
	beating, stopBeating := context.WithCancel(context.WithoutCancel(ctx))
	ctx, endWork := context.WithCancel(ctx)
	var heartbeats sync.WaitGroup
	heartbeats.Go(func() { g.sendHeartbeats(beating, generation, endWork) })
	work(ctx, generation)
	endWork()
	stopBeating()
	heartbeats.Wait()
	return nil
}

// sendHeartbeats goes on until ctx ends. It calls lost once the generation is over, or has not been confirmed for the group's timeout.
func (g *Group) sendHeartbeats(ctx context.Context, generation *Generation, lost func()) {
	expiry := time.AfterFunc(g.timeout, lost)
	defer expiry.Stop()
	for sleep(ctx, min(time.Second, g.timeout/4)) == nil {
		attempt, cancel := context.WithTimeout(ctx, g.timeout/2) // which leaves time to try another connection
		switch err := generation.Confirm(attempt); {
		case err == nil:
			expiry.Reset(g.timeout)
		case errors.Is(err, ErrStale), errors.Is(err, ErrDenied):
			lost()
		}
		cancel()
	}
}

// Confirm returns ErrStale unless the coordinator still takes this generation as current.
func (g *Generation) Confirm(ctx context.Context) error {
	request := &ownResponse{response: new(heartbeatResponse), version: heartbeatVersion, Message: &heartbeat.Request{
		GroupID: g.member.group, MemberID: g.member.id, GroupInstanceID: g.member.instance, GenerationID: g.id,
	}}
	response, err := as[*heartbeatResponse](g.client.cluster.requestCoordinator(ctx, g.member.group, request))
	if err == nil {
		err = codeError(response.ErrorCode)
	}
	return groupError(err, g.member.group)
}

// MayJoin returns false if this client is known to have no right to a group.
func (c *Client) MayJoin(ctx context.Context, group string) bool {
	// A coordinator checks the right before it looks for the member.
	nobody := Generation{client: c, member: member{group: group, id: clientID}}
	return !errors.Is(nobody.Confirm(ctx), ErrDenied)
}

func groupError(err error, group string) error {
	code, _ := errors.AsType[kafkago.Error](err)
	switch code {
	case kafkago.IllegalGeneration, kafkago.UnknownMemberId, kafkago.RebalanceInProgress, kafkago.FencedInstanceID, kafkago.MemberIDRequired:
		return ErrStale
	default:
		return explain(err, "Read", "group "+group)
	}
}
