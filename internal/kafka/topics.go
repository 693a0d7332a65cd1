package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol/metadata"
)

// Topic is what the cluster says of a topic.
type Topic struct {
	Name string
	// Partitions is 0 for a topic that does not exist, or that is Hidden by the access rules.
	Partitions int
	Hidden     bool
	// NoRead and NoWrite are rights that this client is known to lack.
	NoRead, NoWrite bool
}

// Describe asks the cluster about topics, and never makes it create one.
func (c *Client) Describe(ctx context.Context, names ...string) (map[string]Topic, error) {
	response, err := as[*metadata.Response](c.cluster.requestAny(ctx, &metadata.Request{TopicNames: names, IncludeTopicAuthorizedOperations: true}))
	if err != nil {
		return nil, fmt.Errorf("reach Kafka at %s: %w", c.Address(), err)
	}
	topics := map[string]Topic{}
	for _, t := range response.Topics {
		if kafkago.Error(t.ErrorCode) == kafkago.InvalidTopic {
			return nil, fmt.Errorf("%q is not a name that a topic may have", t.Name)
		}
		lacks := func(right kafkago.ACLOperationType) bool {
			return t.TopicAuthorizedOperations > 0 && t.TopicAuthorizedOperations&(1<<right) == 0
		}
		topics[t.Name] = Topic{
			Name: t.Name, Partitions: len(t.Partitions), Hidden: kafkago.Error(t.ErrorCode) == kafkago.TopicAuthorizationFailed,
			NoRead: lacks(kafkago.ACLOperationTypeRead), NoWrite: lacks(kafkago.ACLOperationTypeWrite),
		}
	}
	return topics, nil
}

// Logs returns the partitions of topics, as known a moment ago. A missing topic is an error.
func (c *Client) Logs(_ context.Context, topics ...string) ([]Log, error) {
	var logs []Log
	for _, topic := range topics {
		leaders, err := c.cluster.leaders(topic)
		if err != nil {
			c.noteMissing(topic, err)
			return nil, explain(err, "Describe", "topic "+topic)
		}
		for p := range leaders {
			logs = append(logs, Log{Topic: topic, Partition: p})
		}
	}
	return logs, nil
}

// LastMissing returns when a call last found that a topic does not exist, or the zero time. What was read before may be of another topic.
func (c *Client) LastMissing(topic string) time.Time {
	stored, _ := c.missing.Load(topic)
	at, _ := stored.(time.Time)
	return at
}

func (c *Client) noteMissing(topic string, err error) {
	if errors.Is(err, kafkago.UnknownTopicOrPartition) {
		c.missing.Store(topic, time.Now())
	}
}

// Create makes a topic with the cluster's default replication, unless it exists.
func (c *Client) Create(ctx context.Context, name string, partitions int, settings map[string]string) error {
	topic := kafkago.TopicConfig{Topic: name, NumPartitions: partitions, ReplicationFactor: -1}
	for setting, value := range settings {
		topic.ConfigEntries = append(topic.ConfigEntries, kafkago.ConfigEntry{ConfigName: setting, ConfigValue: value})
	}
	create := func() error {
		response, err := c.api.CreateTopics(ctx, &kafkago.CreateTopicsRequest{Topics: []kafkago.TopicConfig{topic}})
		if err != nil || errors.Is(response.Errors[name], kafkago.TopicAlreadyExists) {
			return err
		}
		return response.Errors[name]
	}
	// A controller that hangs is replaced within a few timeouts.
	err := create()
	for again := 3; again > 0 && ctx.Err() == nil && (errors.Is(err, context.DeadlineExceeded) || errors.Is(err, kafkago.RequestTimedOut)); again-- {
		err = create()
	}
	if err == nil && (c.cluster.topics == nil || slices.Contains(c.cluster.topics, name)) {
		c.awaitTopic(ctx, name)
	}
	return explain(err, "Create", "topic "+name)
}

// awaitTopic gives the brokers a while to learn of a new topic. If they do not, its first use says so.
func (c *Client) awaitTopic(ctx context.Context, name string) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	for c.cluster.refresh(ctx) == nil {
		if _, err := c.cluster.leaders(name); err == nil || sleep(ctx, 100*time.Millisecond) != nil {
			return
		}
	}
}

// Settings returns a topic's settings, or none if the cluster does not show them.
func (c *Client) Settings(ctx context.Context, name string) map[string]string {
	settings := map[string]string{}
	response, err := c.api.DescribeConfigs(ctx, &kafkago.DescribeConfigsRequest{
		Resources: []kafkago.DescribeConfigRequestResource{{ResourceType: kafkago.ResourceTypeTopic, ResourceName: name}},
	})
	if err == nil && len(response.Resources) == 1 {
		for _, entry := range response.Resources[0].ConfigEntries {
			settings[entry.ConfigName] = entry.ConfigValue
		}
	}
	return settings
}
