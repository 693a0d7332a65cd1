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
	"github.com/segmentio/kafka-go/protocol/fetch"
	"github.com/segmentio/kafka-go/protocol/produce"
)

const (
	clientID       = "nextwhen"
	requestTimeout = 15 * time.Second
	// metadataTTL is how long a moved leader or a new partition can go unnoticed.
	metadataTTL = 3 * time.Second
)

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
	brokers     []string
	api         *kafkago.Client
	transport   *kafkago.Transport
	dialer      *kafkago.Dialer // groups connect on their own
	compression kafkago.Compression
	fetches     shuttle[fetchAsk, fetch.ResponsePartition]
	writes      shuttle[produce.RequestPartition, produce.ResponsePartition]
	// failing holds each Log whose last write failed.
	failing sync.Map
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
	c := &Client{
		brokers: options.Brokers,
		transport: &kafkago.Transport{
			ClientID: clientID, TLS: options.TLS, SASL: mechanism, MetadataTTL: metadataTTL, MetadataTopics: options.Topics,
		},
		dialer: &kafkago.Dialer{ClientID: clientID, TLS: options.TLS, SASLMechanism: mechanism, Timeout: 5 * time.Second, DialFunc: dialWithin},
	}
	c.fetches.client, c.fetches.carry, c.writes.client, c.writes.carry = c, c.fetchAll, c, c.produceAll
	if err := c.compression.UnmarshalText([]byte(cmp.Or(options.Compression, "none"))); err != nil {
		return nil, fmt.Errorf("kafka.compression: %w", err)
	}
	c.api = &kafkago.Client{Addr: kafkago.TCP(options.Brokers...), Transport: c.transport, Timeout: requestTimeout}
	if _, err := c.Describe(ctx, options.Topics...); err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Address returns the brokers that the client was given.
func (c *Client) Address() string { return strings.Join(c.brokers, ",") }

// Close ends every connection once its request is over.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// roundTrip sends a request in its protocol form, which keeps what the library's own calls drop.
func roundTrip[Response protocol.Message](ctx context.Context, c *Client, request protocol.Message) (Response, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	reply, err := c.transport.RoundTrip(ctx, c.api.Addr, request)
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
	case errors.Is(err, kafkago.UnknownTopicOrPartition), errors.Is(err, protocol.ErrNoTopic), errors.Is(err, protocol.ErrNoPartition):
		return fmt.Errorf("%s does not exist", resource)
	}
	return fmt.Errorf("%s %s: %w", strings.ToLower(right), resource, err)
}
