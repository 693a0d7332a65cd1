package kafka

import (
	"context"
	"fmt"
	"slices"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/consumer"
	"github.com/segmentio/kafka-go/protocol/joingroup"
	"github.com/segmentio/kafka-go/protocol/syncgroup"
)

const protocolType = "consumer"

var balancer kafkago.RangeGroupBalancer

// join takes part in a rebalance, or as a static member that has restarted takes back its place.
func (g *Group) join(ctx context.Context) (*Generation, error) {
	joined, err := g.requestJoin(ctx)
	if err == nil && kafkago.Error(joined.ErrorCode) == kafkago.MemberIDRequired {
		g.member.id = joined.MemberID
		joined, err = g.requestJoin(ctx)
	}
	if err != nil {
		return nil, err
	} else if joined.ErrorCode != 0 {
		return nil, g.refused(joined.ErrorCode)
	}
	g.member.id = joined.MemberID
	request := &syncgroup.Request{
		GroupID: g.member.group, MemberID: g.member.id, GroupInstanceID: g.member.instance, GenerationID: joined.GenerationID,
		ProtocolType: protocolType, ProtocolName: balancer.ProtocolName(),
	}
	if joined.LeaderID == g.member.id {
		if request.Assignments, err = g.assign(ctx, joined.Members); err != nil {
			return nil, err
		}
	}
	synced, err := as[*syncgroup.Response](g.client.cluster.requestCoordinator(ctx, g.member.group, request))
	if err != nil {
		return nil, err
	} else if synced.ErrorCode != 0 {
		return nil, g.refused(synced.ErrorCode)
	}
	generation := &Generation{client: g.client, member: g.member, id: joined.GenerationID}
	var share consumer.Assignment
	if len(synced.Assignments) > 0 {
		err = protocol.Unmarshal(synced.Assignments, 0, &share)
	}
	for _, assigned := range share.AssignedPartitions {
		for _, partition := range assigned.Partitions {
			if assigned.Topic == g.topic {
				generation.Partitions = append(generation.Partitions, int(partition))
			}
		}
	}
	return generation, err
}

func (g *Group) requestJoin(ctx context.Context) (*joingroup.Response, error) {
	subscription, err := protocol.Marshal(0, consumer.Subscription{Topics: []string{g.topic}})
	if err != nil {
		return nil, err
	}
	return as[*joingroup.Response](g.client.cluster.requestCoordinator(ctx, g.member.group, &joingroup.Request{
		GroupID: g.member.group, MemberID: g.member.id, GroupInstanceID: g.member.instance,
		SessionTimeoutMS: int32(g.timeout.Milliseconds()), RebalanceTimeoutMS: int32(rebalanceTimeout.Milliseconds()),
		ProtocolType: protocolType, Protocols: []joingroup.RequestProtocol{{Name: balancer.ProtocolName(), Metadata: subscription}},
	}))
}

// refused returns the error of a code, and drops what the next try must go without.
func (g *Group) refused(code int16) error {
	switch kafkago.Error(code) {
	case kafkago.UnknownMemberId:
		g.member.id = ""
	case kafkago.FencedInstanceID, kafkago.UnsupportedVersion, kafkago.InvalidRequest:
		// Another live process has the same name, or the cluster has no static members.
		g.member.id, g.member.instance = "", ""
	}
	return codeError(code)
}

// assign shares out the partitions of the topics that members subscribe to. It is the leader's task.
func (g *Group) assign(ctx context.Context, joined []joingroup.ResponseMember) (assignments []syncgroup.RequestAssignment, err error) {
	var members []kafkago.GroupMember
	names := []string{g.topic}
	for _, m := range joined {
		var subscription consumer.Subscription
		if err := protocol.Unmarshal(m.Metadata, 0, &subscription); err != nil {
			return nil, fmt.Errorf("the member %s: %w", m.MemberID, err)
		}
		members, names = append(members, kafkago.GroupMember{ID: m.MemberID, Topics: subscription.Topics}), append(names, subscription.Topics...)
	}
	slices.Sort(names)
	topics, err := g.client.Describe(ctx, slices.Compact(names)...)
	if err != nil {
		return nil, err
	} else if topics[g.topic].Partitions == 0 {
		return nil, fmt.Errorf("topic %s does not exist, or may not be seen", g.topic)
	}
	var partitions []kafkago.Partition
	for name, topic := range topics {
		for id := range topic.Partitions {
			partitions = append(partitions, kafkago.Partition{Topic: name, ID: id})
		}
	}
	for id, byTopic := range balancer.AssignGroups(members, partitions) {
		var share consumer.Assignment
		for topic, ids := range byTopic {
			assigned := consumer.TopicPartition{Topic: topic}
			for _, id := range ids {
				assigned.Partitions = append(assigned.Partitions, int32(id))
			}
			share.AssignedPartitions = append(share.AssignedPartitions, assigned)
		}
		encoded, err := protocol.Marshal(0, share)
		if err != nil {
			return nil, err
		}
		assignments = append(assignments, syncgroup.RequestAssignment{MemberID: id, Assignment: encoded})
	}
	return assignments, nil
}
