package kafka

import (
	"context"
	"fmt"

	"github.com/segmentio/kafka-go/protocol/describegroups"
	"github.com/segmentio/kafka-go/protocol/metadata"
)

// ClusterID returns the name that the cluster gave itself when it was made.
func (c *Client) ClusterID(ctx context.Context) (string, error) {
	response, err := as[*metadata.Response](c.cluster.requestAny(ctx, &metadata.Request{TopicNames: []string{}}))
	if err != nil {
		return "", fmt.Errorf("reach Kafka at %s: %w", c.Address(), err)
	}
	return response.ClusterID, nil
}

// Members returns the number of a consumer group's members.
func (c *Client) Members(ctx context.Context, group string) (members int, err error) {
	response, err := as[*describegroups.Response](c.cluster.requestCoordinator(ctx, group, &describegroups.Request{Groups: []string{group}}))
	if err == nil && len(response.Groups) == 1 {
		members, err = len(response.Groups[0].Members), codeError(response.Groups[0].ErrorCode)
	}
	return members, explain(err, "Describe", "the consumer group "+group)
}
