// Package store keeps nextwhen's state in Redis: each partition's histories and
// training log, and the model registry. It works alike on a single server,
// behind Sentinel and on a Cluster.
package store

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
)

// The client logs what it also returns as errors.
func init() { logging.Disable() }

// Options say how to reach Redis.
type Options struct {
	// URL is redis://host:port/db for one server, redis+cluster://host:port?addr=host:port
	// for a Cluster, or redis+sentinel://host:port/db?master_name=name&addr=host:port.
	// With rediss in place of redis, each uses TLS.
	URL string
	// Username and Password, if set, replace those of the data servers in the URL.
	Username, Password string
	// TLS, if not nil, turns TLS on with these settings.
	TLS *tls.Config
	// Namespace starts every key.
	Namespace string
}

// Store is a connection to one namespace. It is safe for concurrent use.
type Store struct {
	client    redis.UniversalClient
	namespace string
	address   string
	// yield, if not nil, is called between the small steps of work on the training log.
	yield func()
}

// Yielding returns the same store, which calls yield often while it reads or rewrites the training log.
func (s *Store) Yielding(yield func()) *Store {
	yielding := *s
	yielding.yield = yield
	return &yielding
}

func (s *Store) giveWay() {
	if s.yield != nil {
		s.yield()
	}
}

// Open connects, and fails unless Redis answers. No error holds a password.
func Open(ctx context.Context, options Options) (*Store, error) {
	if options.Namespace == "" || strings.ContainsAny(options.Namespace, "{}") {
		return nil, fmt.Errorf("the namespace %q must not be empty or hold braces", options.Namespace)
	}
	location, err := url.Parse(options.URL)
	// An unescaped / ? or # in a password ends the host early, and the rest would be quoted in errors.
	if err != nil || location.Host == "" || (location.User == nil && strings.Contains(options.URL, "@")) {
		return nil, errors.New("redis.url is not a URL such as redis://host:6379 (give a password with special characters as redis.password)")
	}
	s := &Store{namespace: options.Namespace, address: location.Scheme + "://" + location.Host}
	if s.client, err = newClient(*location, options); err != nil {
		return nil, fmt.Errorf("redis.url: %w", err)
	}
	if err := s.Ping(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

// newClient speaks RESP2, which every server and proxy knows, and lets deadlines reach the socket.
func newClient(location url.URL, o Options) (redis.UniversalClient, error) {
	var mode string
	location.Scheme, mode, _ = strings.Cut(location.Scheme, "+")
	switch mode {
	case "":
		c, err := redis.ParseURL(location.String())
		if err != nil {
			return nil, err
		}
		c.Protocol, c.ContextTimeoutEnabled = 2, true
		o.secure(&c.Username, &c.Password, &c.TLSConfig)
		return redis.NewClient(c), nil
	case "cluster":
		c, err := redis.ParseClusterURL(location.String())
		if err != nil {
			return nil, err
		}
		c.Protocol, c.ContextTimeoutEnabled = 2, true
		o.secure(&c.Username, &c.Password, &c.TLSConfig)
		return redis.NewClusterClient(c), nil
	case "sentinel":
		c, err := redis.ParseFailoverURL(location.String())
		if err != nil {
			return nil, err
		}
		if c.MasterName == "" {
			return nil, errors.New("a Sentinel URL needs ?master_name=")
		}
		c.Protocol, c.ContextTimeoutEnabled = 2, true
		o.secure(&c.Username, &c.Password, &c.TLSConfig)
		return redis.NewFailoverClient(c), nil
	}
	return nil, fmt.Errorf("unknown mode %q: use redis://, redis+sentinel:// or redis+cluster://", mode)
}

// secure lays the options' credentials over those that the URL gave.
func (o Options) secure(username, password *string, config **tls.Config) {
	*username, *password, *config = cmp.Or(o.Username, *username), cmp.Or(o.Password, *password), cmp.Or(o.TLS, *config)
}

// Address returns the scheme, host and port, which are safe to show.
func (s *Store) Address() string { return s.address }

// Ping returns an error unless Redis answers.
func (s *Store) Ping(ctx context.Context) error {
	if err := s.client.Ping(ctx).Err(); err != nil {
		return fmt.Errorf("reach Redis at %s: %w", s.address, err)
	}
	return nil
}

// Close ends every connection.
func (s *Store) Close() error { return s.client.Close() }
