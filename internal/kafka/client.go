// Package kafka is nextwhen's use of the Kafka protocol: committed reads,
// acknowledged writes, the consumer group and topics. Its calls try once, so
// that the caller decides how to wait out a failure.
package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/produce"
)

const clientID = "nextwhen"

// Options say how to reach a cluster.
type Options struct {
	Brokers []string
	// Topics are all that the client will read or write. It follows no others.
	Topics []string
	// TLS, if not nil, turns TLS on with these settings.
	TLS  *tls.Config
	SASL SASL
	// Compression is the codec of what is written: none (or empty), gzip, snappy, lz4 or zstd.
	Compression string
}

// Client is a pool of connections to one cluster. It is safe for concurrent use.
type Client struct {
	// Instance, if set before Join, names this process across restarts. It then takes
	// over its old place in a group at once, and does not wait for that to time out.
	Instance string

	address     string
	cluster     *cluster
	api         *kafkago.Client
	compression kafkago.Compression
	fetches     coalescer[partitionFetch, fetchedPartition]
	writes      coalescer[produce.RequestPartition, produce.ResponsePartition]
	// A reader may ask for a single record while it holds a page, so the two never wait for the same memory.
	pageMemory, recordMemory *budget
	// failing holds each Log whose last write failed.
	failing sync.Map
	// missing holds the time at which each topic was last found not to exist.
	missing sync.Map
	// batchLimits holds, for each topic that has refused a batch as too large, the size to try instead.
	batchLimits sync.Map
}

// Log is one partition of a topic.
type Log struct {
	Topic     string
	Partition int
}

// String returns topic/partition.
func (l Log) String() string { return l.Topic + "/" + strconv.Itoa(l.Partition) }

// Open connects, and fails unless a broker answers. No error holds a secret.
func Open(ctx context.Context, options Options) (*Client, error) {
	mechanism, err := options.SASL.mechanism()
	if err != nil {
		return nil, err
	}
	c := &Client{address: strings.Join(options.Brokers, ","), pageMemory: newBudget(pageMemory), recordMemory: newBudget(recordMemory)}
	if err := c.compression.UnmarshalText([]byte(cmp.Or(options.Compression, "none"))); err != nil {
		return nil, fmt.Errorf("kafka.compression: %w", err)
	}
	if c.cluster, err = openCluster(ctx, dialer{tls: options.TLS, sasl: mechanism}, options.Brokers, options.Topics); err != nil {
		return nil, fmt.Errorf("reach Kafka at %s: %w", c.address, err)
	}
	c.api = &kafkago.Client{Addr: kafkago.TCP(options.Brokers...), Transport: c.cluster, Timeout: requestTimeout}
	c.fetches.cluster, c.fetches.send = c.cluster, fetchAll
	c.writes.cluster, c.writes.send = c.cluster, produceAll
	if _, err := c.Describe(ctx, options.Topics...); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Address returns the brokers that the client was given.
func (c *Client) Address() string { return c.address }

// Throttled reports whether a quota has held back this client's reads or writes within the last minute.
func (c *Client) Throttled() (throttled bool) {
	since := time.Now().Add(-time.Minute)
	c.cluster.eachBroker(func(b *broker) { throttled = throttled || b.throttledSince(since) })
	return throttled
}

// Close ends every connection once its request is over.
func (c *Client) Close() { c.cluster.close() }

// as gives the reply to a request its type.
func as[Response protocol.Message](reply protocol.Message, err error) (Response, error) {
	response, _ := reply.(Response)
	return response, err
}

// codeError returns the error of a protocol error code, or nil for 0.
func codeError(code int16) error {
	if code == 0 {
		return nil
	}
	return kafkago.Error(code)
}

// ErrDenied marks a request that the cluster's access rules refuse.
var ErrDenied = errors.New("access is denied")

// explain names what failed, and for a missing right the one to ask for.
func explain(err error, right, resource string) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, kafkago.TopicAuthorizationFailed), errors.Is(err, kafkago.GroupAuthorizationFailed):
		return fmt.Errorf("%w: ask for %s on %s", ErrDenied, right, resource)
	case errors.Is(err, kafkago.UnknownTopicOrPartition):
		return fmt.Errorf("%s does not exist", resource)
	case errors.Is(err, kafkago.InvalidSessionTimeout):
		return errors.New("kafka.session_timeout must lie between the brokers' group.min.session.timeout.ms and group.max.session.timeout.ms")
	}
	return fmt.Errorf("%s %s: %w", strings.ToLower(right), resource, err)
}
