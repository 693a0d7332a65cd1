// Package embedded runs a Kafka broker and a Redis server within the process,
// on the loopback address, with their data in one directory. Clients reach them
// over TCP, just as they would real ones.
package embedded

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/gofrs/flock"

	"github.com/nextwhen/nextwhen/store"
	"github.com/nextwhen/nextwhen/stream"
)

// Options say which servers to run. A port of 0 takes a free one.
type Options struct {
	Dir                  string
	Kafka, Redis         bool
	KafkaPort, RedisPort int
	// MaxDiskBytes bounds the broker's records.
	MaxDiskBytes int64
	// Topics are those that the processor uses.
	Topics []string
	// Namespace is the one whose models are saved as soon as they change.
	Namespace string
}

// Servers are running until Close.
type Servers struct {
	// KafkaPort and RedisPort are those of the servers that run.
	KafkaPort, RedisPort int

	lock   *flock.Flock
	broker *broker
	redis  *redisServer
	log    *slog.Logger
}

// Address returns where an embedded server with the given port listens.
func Address(port int) string { return net.JoinHostPort("127.0.0.1", strconv.Itoa(port)) }

// Start loads the directory and listens. It refuses a directory that another process uses.
func Start(options Options, log *slog.Logger) (_ *Servers, err error) {
	if err := os.MkdirAll(options.Dir, 0o700); err != nil {
		return nil, fmt.Errorf("data_dir: %w", err)
	}
	s := &Servers{lock: flock.New(filepath.Join(options.Dir, lockFile)), log: log}
	if locked, err := s.lock.TryLock(); err != nil {
		return nil, fmt.Errorf("data_dir: %w", err)
	} else if !locked {
		return nil, fmt.Errorf("another nextwhen is using %s: stop it, or give this one its own data_dir and ports; to share the work, set kafka.brokers and redis.url", options.Dir)
	}
	defer func() {
		if err != nil {
			err = errors.Join(err, s.Close())
		}
	}()
	if options.Kafka {
		if s.broker, s.KafkaPort, err = startBroker(options); err != nil {
			return nil, fmt.Errorf("start the embedded broker (embedded.kafka_port is %d): %w", options.KafkaPort, err)
		}
	}
	if options.Redis {
		if s.redis, s.RedisPort, err = startRedis(options, log); err != nil {
			return nil, fmt.Errorf("start the embedded Redis (embedded.redis_port is %d): %w", options.RedisPort, err)
		}
	}
	return s, nil
}

const lockFile = "lock"

// Abandoned reports whether servers have used a directory, and none does now.
func Abandoned(dir string) bool {
	// A process that is just starting writes nothing but the lock's file until it holds it.
	if entries, err := os.ReadDir(dir); err != nil || len(entries) < 2 {
		return false
	}
	lock := flock.New(filepath.Join(dir, lockFile), flock.SetFlag(os.O_RDONLY))
	defer lock.Close()
	free, err := lock.TryLock()
	return free && err == nil
}

// Maintain expires keys, takes snapshots and frees disk until ctx ends.
func (s *Servers) Maintain(ctx context.Context, st *store.Store, layout stream.Layout) {
	var expiry, snapshots pace
	// safe holds the places in the logs that no restart will read from before.
	var safe []store.PartitionState
	for ticks := time.Tick(250 * time.Millisecond); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		if s.redis != nil {
			expiry.run(time.Second, 100, s.redis.expire)
		}
		every, rest := 30*time.Second, 20
		if s.broker != nil && s.broker.trim(layout, safe) {
			every, rest = 0, 4
		}
		snapshots.run(every, rest, func() {
			states, err := st.Partitions(ctx)
			if s.redis != nil {
				err = errors.Join(err, s.redis.saveHistories())
			}
			if err == nil {
				safe = states
			} else if ctx.Err() == nil {
				s.log.Error("could not take a snapshot", "error", err)
			}
		})
	}
}

// pace spaces out a chore whose cost grows with the data.
type pace struct {
	ended time.Time
	took  time.Duration
}

// run does the chore if both a period and rest times its last duration have passed.
func (p *pace) run(period time.Duration, rest int, chore func()) {
	if start := time.Now(); start.Sub(p.ended) >= max(period, time.Duration(rest)*p.took) {
		chore()
		p.ended, p.took = time.Now(), time.Since(start)
	}
}

// Close saves everything and stops the servers.
func (s *Servers) Close() (err error) {
	if s.redis != nil {
		err = s.redis.close()
	}
	if s.broker != nil {
		s.broker.Close()
	}
	return errors.Join(err, s.lock.Close())
}
