// Package service wires the parts of a serve process together, from its settings.
package service

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"runtime"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/embedded"
	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/internal/metrics"
	"github.com/nextwhen/nextwhen/internal/notify"
	"github.com/nextwhen/nextwhen/internal/web"
	"github.com/nextwhen/nextwhen/online"
	"github.com/nextwhen/nextwhen/store"
	"github.com/nextwhen/nextwhen/stream"
)

// Service is a running serve process.
type Service struct {
	// Config holds the settings, with the ports that were taken in place of any 0.
	Config config.Config
	Store  *store.Store
	// Kafka is nil in a process that only learns.
	Kafka *kafka.Client

	log       *slog.Logger
	adopt     bool
	embedded  *embedded.Servers
	listener  net.Listener
	web       web.Options
	processor *stream.Processor
	notifier  *notify.Notifier
	strain    strain
	parts     *errgroup.Group
	closers   []func() error
}

// Start returns once the servers answer and the topics exist. The service runs
// until ctx ends, and the caller must then Wait for it.
func Start(ctx context.Context, c *config.Config, log *slog.Logger, options ...Option) (*Service, error) {
	s := &Service{Config: *c, log: log}
	s.web = web.Options{Process: s, Metrics: metrics.New(s), Feed: &web.Feed{}, Query: c.Query, Input: c.Input.Options, Log: log}
	for _, option := range options {
		option(s)
	}
	if err := s.open(ctx); err != nil {
		return nil, errors.Join(err, s.close())
	}
	s.parts, ctx = errgroup.WithContext(ctx)
	if s.embedded != nil {
		s.parts.Go(func() error {
			s.embedded.Maintain(ctx, s.Store, c.Kafka.Layout)
			return nil
		})
	}
	if s.processor != nil {
		s.parts.Go(func() error { return s.processor.Run(ctx) })
	}
	if s.notifier != nil {
		s.parts.Go(func() error {
			s.notifier.Run(ctx)
			return nil
		})
	}
	if c.Role != config.RolePredict {
		learner := s.learner()
		s.parts.Go(func() error { return learner.Run(ctx) })
	}
	if s.listener != nil {
		s.parts.Go(func() error { return s.serveHTTP(ctx) })
	}
	return s, nil
}

// Wait returns when the service has finished its batches in flight and saved its data.
func (s *Service) Wait() error {
	err := s.parts.Wait()
	if errors.Is(err, context.Canceled) {
		err = nil
	}
	return errors.Join(err, s.close())
}

func (s *Service) close() (err error) {
	for _, closer := range slices.Backward(s.closers) {
		err = errors.Join(err, closer())
	}
	return err
}

func (s *Service) open(ctx context.Context) (err error) {
	c := &s.Config
	if err := s.embed(); err != nil {
		return err
	}
	if c.Listen != "off" {
		if err := s.listen(); err != nil {
			return err
		}
	}
	if s.Store, err = OpenStore(ctx, c); err != nil {
		return err
	}
	s.closers = append(s.closers, s.Store.Close)
	for _, warning := range s.Store.Warnings(ctx) {
		s.log.Warn(warning)
	}
	log := s.log.With("role", c.Role, "redis", s.Store.Address())
	if c.Role != config.RoleLearn {
		if err := s.openProcessor(ctx); err != nil {
			return err
		}
		log = log.With("kafka", s.Kafka.Address(), "topics", c.Kafka.Layout.Events)
	}
	log.Info("serving", "http", c.Listen, "dashboard", cmp.Or(s.Dashboard(), "off"))
	return nil
}

// embed starts the servers that the settings do not name.
func (s *Service) embed() (err error) {
	c := &s.Config
	options := embedded.Options{
		Dir: c.DataDir, Namespace: c.Namespace, Topics: c.Kafka.Layout.Topics(), MaxDiskBytes: int64(c.Embedded.MaxDiskMB) << 20,
		Kafka: len(c.Kafka.Brokers) == 0 && c.Role != config.RoleLearn, KafkaPort: c.Embedded.KafkaPort,
		Redis: c.Redis.URL == "", RedisPort: c.Embedded.RedisPort,
	}
	if !options.Kafka && !options.Redis {
		return nil
	}
	if s.embedded, err = embedded.Start(options, s.log); err != nil {
		return err
	}
	c.Embedded.KafkaPort, c.Embedded.RedisPort = s.embedded.KafkaPort, s.embedded.RedisPort
	s.closers = append(s.closers, s.embedded.Close)
	s.log.Info("running embedded servers", "kafka", options.Kafka, "redis", options.Redis, "data_dir", c.DataDir)
	if !options.Kafka && c.Role != config.RoleLearn {
		s.log.Warn("redis.url is not set, so this must be the only process in its consumer group")
	}
	return nil
}

func (s *Service) openProcessor(ctx context.Context) (err error) {
	c := &s.Config
	if s.Kafka, err = OpenKafka(ctx, c); err != nil {
		return err
	}
	s.closers = append(s.closers, func() error {
		s.Kafka.Close()
		return nil
	})
	if err := c.Kafka.Layout.Prepare(ctx, s.Kafka, c.Kafka.Partitions); err != nil {
		return err
	}
	if s.listener != nil {
		host, _ := os.Hostname()
		s.Kafka.Instance = host + " " + c.Listen // no other live process on this host has the address
	}
	if err := s.openNotifier(ctx); err != nil {
		return err
	}
	options := s.streamOptions()
	options.OnBatch, options.OnSwap = s.observeBatch, s.web.Metrics.Swap
	s.processor, err = stream.NewProcessor(ctx, s.Kafka, s.Store, c.Kafka.Layout, options, s.log)
	return err
}

func (s *Service) streamOptions() stream.Options {
	c := &s.Config
	host, _ := os.Hostname() // the process id alone is still a name
	return stream.Options{
		Name: fmt.Sprintf("%s:%d", host, os.Getpid()), Input: c.Input.Options, Limits: c.History, Retention: c.Retention, Query: c.Query, Alerts: c.Alerts,
		FromNewest: c.Kafka.Start == "newest", SessionTimeout: c.Kafka.SessionTimeout, CacheBytes: c.CacheMB << 20,
		Adopt: s.adopt,
	}
}

// Adopting makes the service take over, if told to, the parts of another deployment.
func Adopting(adopt bool) Option { return func(s *Service) { s.adopt = adopt } }

func (s *Service) learner() *online.Learner {
	c, workers := &s.Config, runtime.GOMAXPROCS(0)
	if s.processor != nil {
		workers = max(1, workers-1) // one core is left to predictions
	}
	return online.NewLearner(s.Store, online.Config{
		Settings: c.Learn.Settings, Limits: c.History, Tick: c.Input.Tick.Seconds(),
		Options: c.Model.Options, Seed: c.Model.Seed, Workers: workers, Logger: s.log, OnRun: s.web.Metrics.Run,
		Yield: s.giveWay,
	})
}

// giveWay is called often by long work, and pauses it while predictions are slow.
func (s *Service) giveWay() { time.Sleep(s.strain.pause(time.Now())) }
