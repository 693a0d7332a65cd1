package service

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"time"

	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/forecast"
	"github.com/nextwhen/nextwhen/internal/graph"
	"github.com/nextwhen/nextwhen/internal/overview"
	"github.com/nextwhen/nextwhen/internal/web"
	"github.com/nextwhen/nextwhen/stream"
)

// Option changes how a service starts, or what it shows.
type Option func(*Service)

// WithTruth makes the dashboard show a simulation's true graph beside the learned one.
func WithTruth(truth func() *graph.Graph) Option { return func(s *Service) { s.web.Truth = truth } }

func (s *Service) listen() (err error) {
	c := &s.Config
	if s.web.Token, err = config.Secret(c.Token, c.TokenFile); err != nil {
		return fmt.Errorf("http.token_file: %w", err)
	}
	if c.TokenFile != "" && s.web.Token == "" {
		return errors.New("http.token_file is empty")
	}
	if s.listener, err = net.Listen("tcp", c.Listen); err != nil {
		return fmt.Errorf("http.listen: %w", err)
	}
	c.Listen = s.listener.Addr().String()
	s.closers = append(s.closers, func() error {
		s.listener.Close() // once it has served, it is closed already
		return nil
	})
	return nil
}

// Dashboard returns the dashboard's URL on this machine, or "" if HTTP is off.
func (s *Service) Dashboard() string {
	address, err := netip.ParseAddrPort(s.Config.Listen)
	switch {
	case err != nil:
		return ""
	case address.Addr().IsUnspecified():
		return fmt.Sprintf("http://localhost:%d/", address.Port())
	}
	return fmt.Sprintf("http://%s/", address)
}

func (s *Service) serveHTTP(ctx context.Context) error {
	s.web.Store, s.web.Totals = s.Store, forecast.NewLive(s.Store.Yielding(s.giveWay))
	s.web.Kafka, s.web.Topics = s.Kafka, s.Config.Kafka.Layout
	c := &s.Config
	if s.web.Limits, s.web.PostRate = c.History, c.PostRate; s.Kafka != nil {
		s.web.Intake = stream.NewIntake(s.Kafka, s.Store, c.Kafka.Layout.Events[0], c.Input.Options)
	}
	if c.Role != config.RolePredict { // a fleet of processors would each read the training log
		s.web.Metrics.ShowVolume(s.web.Totals)
	}
	return web.Serve(ctx, s.listener, s.web)
}

func (s *Service) observeBatch(b *stream.BatchReport) {
	s.web.Metrics.Batch(b)
	s.web.Feed.Batch(b)
	if b.Took > 0 {
		s.strain.observe(b.Took, time.Now())
	}
}

// Problems returns what keeps this process from working now. It is ready when there is none.
func (s *Service) Problems(ctx context.Context) []string {
	if s.processor != nil {
		if problems := s.processor.Problems(); len(problems) > 0 {
			return problems
		}
	}
	ctx, cancel := context.WithTimeout(ctx, 2*time.Second)
	defer cancel()
	if err := s.Store.Ping(ctx); err != nil {
		return []string{err.Error()}
	}
	return nil
}

// Status describes the deployment, with this process's own problems among the warnings.
func (s *Service) Status(ctx context.Context) (overview.Status, error) {
	status, err := overview.ReadStatus(ctx, s.Kafka, s.Store, s.Config.Kafka.Layout)
	if s.processor != nil {
		status.Warnings = append(status.Warnings, s.processor.Problems()...)
		if s.Kafka.Throttled() {
			status.Warnings = append(status.Warnings, "a quota of Kafka's slows this processor: if the lag grows, ask for a higher consumer_byte_rate or producer_byte_rate")
		}
	}
	return status, err
}
