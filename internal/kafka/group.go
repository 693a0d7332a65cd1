package kafka

import (
	"cmp"
	"context"
	"errors"
	"net"
	"os"
	"slices"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/heartbeat"
)

// ErrStale is a generation that the group has left behind.
var ErrStale = errors.New("the consumer group has moved on")

// Group is a membership of a consumer group that shares out one topic. It belongs to one goroutine.
type Group struct {
	client *Client
	config kafkago.ConsumerGroupConfig
	group  *kafkago.ConsumerGroup
}

// Join starts to take part in a group. A member that is silent for timeout loses its partitions.
func (c *Client) Join(name, topic string, timeout time.Duration) (g *Group, err error) {
	g = &Group{client: c, config: kafkago.ConsumerGroupConfig{
		ID: name, Brokers: c.brokers, Dialer: c.dialer, Topics: []string{topic},
		SessionTimeout: timeout, HeartbeatInterval: min(time.Second, timeout/4), JoinGroupBackoff: time.Second,
	}}
	g.group, err = kafkago.NewConsumerGroup(g.config)
	return g, err
}

// rejoinElsewhere starts over with the next broker first. The library asks for the
// coordinator only at the first broker that takes a connection, even if that one hangs.
func (g *Group) rejoinElsewhere() error {
	g.Leave()
	g.config.Brokers = slices.Concat(g.config.Brokers[1:], g.config.Brokers[:1])
	group, err := kafkago.NewConsumerGroup(g.config)
	if err == nil {
		g.group = group
	}
	return err
}

// dialWithin hangs up if ctx runs out before the library has done with it, since its signing in has no deadline.
func dialWithin(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err == nil {
		context.AfterFunc(ctx, func() {
			if errors.Is(ctx.Err(), context.DeadlineExceeded) {
				_ = conn.Close() // the read that it ends reports the failure
			}
		})
	}
	return conn, err
}

// Leave ends the membership, so that the others need not wait for its timeout.
// It gives up on a coordinator that does not answer, which would hold up a stop for half a minute.
func (g *Group) Leave() {
	left, group := make(chan struct{}), g.group
	go func() {
		defer close(left)
		_ = group.Close() // it never fails
	}()
	select {
	case <-left:
	case <-time.After(5 * time.Second):
	}
}

// Generation is one division of the topic among the group's members.
type Generation struct {
	// Partitions are this member's share.
	Partitions []int
	client     *Client
	generation *kafkago.Generation
}

// Serve waits for the next generation and calls work, with a context that ends
// with the generation or with ctx. The group waits for work to return.
func (g *Group) Serve(ctx context.Context, work func(context.Context, *Generation)) error {
	next, err := g.group.Next(ctx)
	if errors.Is(err, os.ErrDeadlineExceeded) && len(g.config.Brokers) > 1 {
		err = errors.Join(err, g.rejoinElsewhere())
	}
	if err != nil {
		return groupError(err, g.config.ID)
	}
	generation := &Generation{client: g.client, generation: next}
	for _, assigned := range next.Assignments[g.config.Topics[0]] {
		generation.Partitions = append(generation.Partitions, assigned.ID)
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	done := make(chan struct{})
	defer close(done)
	next.Start(func(current context.Context) {
		select {
		case <-current.Done():
			cancel()
			<-done
		case <-done:
		}
	})
	work(ctx, generation)
	return nil
}

// Confirm returns ErrStale unless the coordinator still takes this generation as current.
func (g *Generation) Confirm(ctx context.Context) error {
	return g.client.heartbeat(ctx, g.generation.GroupID, g.generation.MemberID, g.generation.ID)
}

// MayJoin returns false if this client is known to have no right to a group.
func (c *Client) MayJoin(ctx context.Context, group string) bool {
	// A coordinator checks the right before it looks for the member.
	return !errors.Is(c.heartbeat(ctx, group, clientID, 0), ErrDenied)
}

// routedHeartbeat goes to the group's coordinator: the library sends its own to any broker.
type routedHeartbeat heartbeat.Request

func (*routedHeartbeat) ApiKey() protocol.ApiKey { return protocol.Heartbeat } //nolint:revive // the library's spelling
func (r *routedHeartbeat) Group() string         { return r.GroupID }

func (c *Client) heartbeat(ctx context.Context, group, member string, generation int32) error {
	response, err := roundTrip[*heartbeat.Response](ctx, c, &routedHeartbeat{GroupID: group, MemberID: member, GenerationID: generation})
	if err == nil {
		err = codeError(response.ErrorCode)
	}
	return groupError(err, group)
}

func groupError(err error, group string) error {
	if errors.Is(err, kafkago.IllegalGeneration) || errors.Is(err, kafkago.UnknownMemberId) || errors.Is(err, kafkago.RebalanceInProgress) {
		return ErrStale
	}
	return explain(err, "Read", "group "+group)
}

// Commit is a group's offset in one log, with a note of at most 4 KB.
type Commit struct {
	Offset int64
	Note   string
}

// Commit stores offsets for the group, if this generation is current.
func (g *Generation) Commit(ctx context.Context, commits map[Log]Commit) error {
	request := &kafkago.OffsetCommitRequest{
		GroupID: g.generation.GroupID, MemberID: g.generation.MemberID, GenerationID: int(g.generation.ID),
		Topics: map[string][]kafkago.OffsetCommit{},
	}
	for log, commit := range commits {
		request.Topics[log.Topic] = append(request.Topics[log.Topic], kafkago.OffsetCommit{Partition: log.Partition, Offset: commit.Offset, Metadata: commit.Note})
	}
	response, err := g.client.api.OffsetCommit(ctx, request)
	if err == nil {
		for _, partitions := range response.Topics {
			for _, p := range partitions {
				err = cmp.Or(err, p.Error)
			}
		}
	}
	return groupError(err, request.GroupID)
}

// Note returns the note of a group's commit in a log, which is empty if there is none.
func (c *Client) Note(ctx context.Context, group string, log Log) (note string, err error) {
	response, err := c.api.OffsetFetch(ctx, &kafkago.OffsetFetchRequest{GroupID: group, Topics: map[string][]int{log.Topic: {log.Partition}}})
	if err == nil {
		err = response.Error
		for _, p := range response.Topics[log.Topic] {
			note, err = p.Metadata, cmp.Or(err, p.Error)
		}
	}
	if errors.Is(err, kafkago.GroupIdNotFound) {
		return "", nil
	}
	return note, groupError(err, group)
}
