package service

import (
	"context"
	"errors"
	"fmt"
	"net"

	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/embedded"
	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/store"
)

// OpenStore connects to the Redis that is set, or else to the embedded one of a running serve.
func OpenStore(ctx context.Context, c *config.Config) (*store.Store, error) {
	options := store.Options{URL: "redis://" + embedded.Address(c.Embedded.RedisPort), Namespace: c.Namespace}
	if c.Redis.URL == "" {
		st, err := store.Open(ctx, options)
		return st, notServing(err, "redis.url")
	}
	var errs [2]error
	options.URL, options.Username = c.Redis.URL, c.Redis.Username
	options.Password, errs[0] = config.Secret(c.Redis.Password, c.Redis.PasswordFile)
	options.TLS, errs[1] = c.Redis.TLS.Config()
	if err := errors.Join(errs[:]...); err != nil {
		return nil, fmt.Errorf("the settings under redis: %w", err)
	}
	return store.Open(ctx, options)
}

// OpenKafka connects to the brokers that are set, or else to the embedded one of a running serve.
func OpenKafka(ctx context.Context, c *config.Config) (*kafka.Client, error) {
	options := kafka.Options{Brokers: []string{embedded.Address(c.Embedded.KafkaPort)}, Topics: c.Kafka.Layout.Topics(), Compression: c.Kafka.Compression}
	if len(c.Kafka.Brokers) == 0 {
		client, err := kafka.Open(ctx, options)
		return client, notServing(err, "kafka.brokers")
	}
	var errs [2]error
	options.Brokers, options.SASL = c.Kafka.Brokers, c.Kafka.SASL
	options.SASL.Password, errs[0] = config.Secret(c.Kafka.SASL.Password, c.Kafka.PasswordFile)
	options.TLS, errs[1] = c.Kafka.TLS.Config()
	if err := errors.Join(errs[:]...); err != nil {
		return nil, fmt.Errorf("the settings under kafka: %w", err)
	}
	return kafka.Open(ctx, options)
}

func notServing(err error, key string) error {
	if _, unreachable := errors.AsType[*net.OpError](err); unreachable {
		return fmt.Errorf("%w; start 'nextwhen serve' first, or set %s", err, key)
	}
	return err
}
