// Package demo runs the whole service on a simulated shop, and tells what it
// predicts and learns.
package demo

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/embedded"
	"github.com/nextwhen/nextwhen/internal/service"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/sim"
	"github.com/nextwhen/nextwhen/stream"
)

const (
	dirPrefix = "nextwhen-demo-"
	shoppers  = 2000
	// headStart is the past traffic that is sent at once, so that there is something to learn from.
	headStart = 30 * time.Second
	// sendEvery gathers events into fewer writes.
	sendEvery = 20 * time.Millisecond
)

// Options time the demo.
type Options struct {
	// Duration, if not 0, ends it.
	Duration time.Duration
	// ChangeAt is when the shop's graph changes.
	ChangeAt time.Duration
}

// Run runs the demo until ctx ends or its duration is over.
func Run(ctx context.Context, given *config.Config, o Options, out io.Writer, log *slog.Logger) error {
	clearAbandoned()
	dir, err := os.MkdirTemp("", dirPrefix)
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	story := &story{out: out, changeAt: o.ChangeAt}
	s, err := service.Start(ctx, settings(given, dir), log, service.WithTruth(story.truth))
	if err != nil {
		return err
	}
	if o.Duration > 0 {
		defer time.AfterFunc(o.Duration, stop).Stop()
	}

	story.began = time.Now()
	story.introduce(&s.Config, s.Dashboard())
	parts := &errgroup.Group{}
	for _, part := range []func() error{
		s.Wait,
		func() error { return sendTraffic(ctx, s, story.began, o.ChangeAt) },
		func() error { return story.followPredictions(ctx, s) },
		func() error { return story.followLearning(ctx, s.Store) },
	} {
		parts.Go(func() error {
			defer stop()
			return part()
		})
	}
	if err := parts.Wait(); err != nil {
		return err
	}
	story.conclude()
	return nil
}

// clearAbandoned removes the folders of demos that died. One that cannot be removed harms nothing.
func clearAbandoned() {
	entries, _ := os.ReadDir(os.TempDir())
	for _, entry := range entries {
		if dir := filepath.Join(os.TempDir(), entry.Name()); entry.IsDir() && strings.HasPrefix(entry.Name(), dirPrefix) && embedded.Abandoned(dir) {
			_ = os.RemoveAll(dir)
		}
	}
}

// settings keeps only ports, the token and the model from those that were given, so that
// simulated events can never reach a real cluster.
func settings(given *config.Config, dir string) *config.Config {
	c := config.Default()
	c.DataDir, c.Embedded, c.Listen, c.Model = dir, given.Embedded, given.Listen, given.Model
	c.Query.Watch = []model.Watch{{Type: "payment", Seconds: 10}}
	c.Model.Options.Watches = c.Query.Watched()
	c.Token, c.TokenFile = given.Token, given.TokenFile
	c.Learn.Every, c.Learn.Window, c.Learn.WindowEvents = 15*time.Second, 30*time.Second, 15_000
	return c
}

func sendTraffic(ctx context.Context, s *service.Service, began time.Time, changeAt time.Duration) error {
	sender := stream.NewSender(s.Kafka, s.Config.Kafka.Layout.Events[0])
	for e := range sim.Events(sim.Stocked(sim.Shop()), sim.Options{
		Users: shoppers, Start: event.FromTime(began.Add(-headStart)), Tick: time.Millisecond,
		Change: sim.Stocked(sim.ChangedShop()), ChangeAt: headStart + changeAt, Seed: s.Config.Model.Seed,
	}) {
		due := e.Time.UTC().Truncate(sendEvery).Add(sendEvery)
		if err := errors.Join(sender.WaitUntil(ctx, due), sender.Send(ctx, ingest.Event{Event: e.Event}), ctx.Err()); err != nil {
			return unlessStopped(ctx, err)
		}
	}
	return nil
}

// unlessStopped drops the errors that come of servers closing under a part.
func unlessStopped(ctx context.Context, err error) error {
	if ctx.Err() != nil {
		return nil
	}
	return err
}
