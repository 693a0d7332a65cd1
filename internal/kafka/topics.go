package kafka

import (
	"context"
	"errors"
	"fmt"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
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

// freshMetadata takes a metadata request and its response past the library's cache,
// which is seconds old and holds no rights: the parts of a split request go to a broker.
type freshMetadata struct {
	*metadata.Request
	response *metadata.Response
}

func (m *freshMetadata) Split(protocol.Cluster) ([]protocol.Message, protocol.Merger, error) {
	return []protocol.Message{m.Request}, m, nil
}

func (m *freshMetadata) Merge(_ []protocol.Message, results []any) (protocol.Message, error) {
	result, err := protocol.Result(results[0])
	m.response, _ = result.(*metadata.Response)
	return m, err
}

// Describe asks the cluster about topics, and never makes it create one.
func (c *Client) Describe(ctx context.Context, names ...string) (map[string]Topic, error) {
	fresh, err := roundTrip[*freshMetadata](ctx, c, &freshMetadata{Request: &metadata.Request{TopicNames: names, IncludeTopicAuthorizedOperations: true}})
	if err != nil {
		return nil, fmt.Errorf("reach Kafka at %s: %w", c.Address(), err)
	}
	topics := map[string]Topic{}
	for _, t := range fresh.response.Topics {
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
func (c *Client) Logs(ctx context.Context, topics ...string) ([]Log, error) {
	response, err := roundTrip[*metadata.Response](ctx, c, &metadata.Request{TopicNames: topics})
	if err != nil {
		return nil, fmt.Errorf("reach Kafka at %s: %w", c.Address(), err)
	}
	var logs []Log
	for _, t := range response.Topics {
		if err := codeError(t.ErrorCode); err != nil || len(t.Partitions) == 0 {
			return nil, explain(errors.Join(err, protocol.ErrNoPartition), "Describe", "topic "+t.Name)
		}
		for p := range t.Partitions {
			logs = append(logs, Log{Topic: t.Name, Partition: p})
		}
	}
	return logs, nil
}

// Create makes a topic with the cluster's default replication, unless it exists.
func (c *Client) Create(ctx context.Context, name string, partitions int, settings map[string]string) error {
	topic := kafkago.TopicConfig{Topic: name, NumPartitions: partitions, ReplicationFactor: -1}
	for setting, value := range settings {
		topic.ConfigEntries = append(topic.ConfigEntries, kafkago.ConfigEntry{ConfigName: setting, ConfigValue: value})
	}
	response, err := c.api.CreateTopics(ctx, &kafkago.CreateTopicsRequest{Topics: []kafkago.TopicConfig{topic}})
	if err == nil && !errors.Is(response.Errors[name], kafkago.TopicAlreadyExists) {
		err = response.Errors[name]
	}
	return explain(err, "Create", "topic "+name)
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
