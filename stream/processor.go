// Package stream delivers events from Kafka to their users' profiles in Redis, and their
// predictions back to Kafka, without losing or doubling one.
package stream

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/alert"
	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
	"github.com/nextwhen/nextwhen/store"
)

// modelPoll is how often a processor asks for the live version.
const modelPoll = 250 * time.Millisecond

// Options shape a processor. All of a deployment's must agree on Input and Limits.
type Options struct {
	// Name tells this process from others in the status.
	Name   string
	Input  ingest.Options
	Limits event.Limits
	Query  model.Query
	Alerts alert.Options
	// Retention says how long Redis keeps a profile. Limits.Idle, unless it is 0, overrules it.
	Retention store.Retention
	// Adopt takes over a namespace, a group and an internal topic that belong to another deployment.
	Adopt bool
	// FromNewest makes a first start skip the records that are already there.
	FromNewest bool
	// SessionTimeout is the silence after which the group gives a member's homes to others.
	SessionTimeout time.Duration
	// CacheBytes bounds the histories that are kept in memory.
	CacheBytes int
	// OnBatch, if not nil, is called from several goroutines, with a report that is valid during the call.
	OnBatch func(*BatchReport)
	// OnSwap, if not nil, is called when a live version has been loaded, or has failed to load.
	OnSwap func(version int, err error)
}

// Processor predicts for the homes that its consumer group gives it.
type Processor struct {
	kafka    *kafka.Client
	store    *store.Store
	layout   Layout
	options  Options
	logger   *slog.Logger
	homes    kafka.Partitioner
	health   health
	calendar calendar
	// room counts the items of heavy records.
	room *semaphore.Weighted

	deployment *store.Deployment
	retention  atomic.Pointer[Retention]

	// model is nil until a version is live. live is what Redis last held, and refusal why that does not serve in full.
	model   atomic.Pointer[served]
	live    *store.Live
	refusal atomic.Pointer[string]
	// clock is nil until there is a time to find overdue users by.
	clock atomic.Pointer[watermark]
}

type served struct {
	version int
	*families.Snapshot
}

// NewProcessor returns a processor that has the live model loaded. The layout's topics must exist.
func NewProcessor(ctx context.Context, client *kafka.Client, st *store.Store, layout Layout, options Options, logger *slog.Logger) (*Processor, error) {
	if idle := options.Limits.Idle; idle > 0 {
		options.Retention = store.Retention{Users: idle, Visitors: idle}
	}
	p := &Processor{kafka: client, store: st, layout: layout, options: options, logger: logger, room: semaphore.NewWeighted(heavyItems)}
	p.health = health{log: logger, problems: map[string]error{"group": errStarting}}
	p.calendar.store = st
	p.refusal.Store(new(""))
	p.retention.Store(&Retention{})
	var err error
	if p.deployment, err = layout.register(ctx, client, st, &options); err != nil {
		return nil, err
	}
	if p.homes, err = layout.homes(ctx, client, st); err != nil {
		return nil, err
	}
	return p, p.syncModel(ctx)
}

// homes returns the partitioner of users, once it is sure to be the one that state was stored under.
func (l *Layout) homes(ctx context.Context, client *kafka.Client, st *store.Store) (kafka.Partitioner, error) {
	topics, err := client.Describe(ctx, l.Internal)
	if err != nil {
		return nil, err
	}
	homes := topics[l.Internal].Partitions
	if homes == 0 {
		return nil, fmt.Errorf("the topic %s does not exist, or may not be seen: 'nextwhen serve' makes it", l.Internal)
	}
	state, err := st.Partition(ctx, 0)
	if err != nil {
		return nil, err
	}
	// A coordinator that is still starting must not stop a start: each claim checks again.
	committed, _ := l.checkpoint(ctx, client, 0)
	return kafka.NewPartitioner(homes), l.checkHomes(homes, state.Homes, committed.homes)
}

// Problems returns what keeps the processor from working now. It is ready when there is none.
func (p *Processor) Problems() []string { return p.health.list() }

// Run waits out every failure. When ctx ends, it finishes the batches in flight and leaves the group.
func (p *Processor) Run(ctx context.Context) error {
	group, err := p.kafka.Join(p.layout.Group, p.layout.Internal, p.options.SessionTimeout)
	if err != nil {
		return err
	}
	defer group.Leave()
	var following sync.WaitGroup
	defer following.Wait()
	following.Go(func() {
		for sleep(ctx, modelPoll) {
			_ = p.health.retry(ctx, "model", func() error { return p.syncModel(ctx) }) // it fails only when ctx ends
		}
	})
	following.Go(func() { p.followRetention(ctx) })
	if alert.Timed(p.options.Query) {
		following.Go(func() { p.keepTime(ctx) })
	}
	for ctx.Err() == nil {
		if err := group.Serve(ctx, p.serve); errors.Is(err, kafka.ErrStale) {
			p.health.report("group", errStarting)
		} else if err != nil && ctx.Err() == nil {
			p.health.report("group", err)
		}
	}
	return nil
}

// serve works on a generation's homes until it ends.
func (p *Processor) serve(ctx context.Context, generation *kafka.Generation) {
	p.logger.Info("joined the group", "partitions", generation.Partitions)
	var problem error
	var sessions sync.WaitGroup
	for _, partition := range generation.Partitions {
		if partition >= len(p.homes) {
			problem = p.layout.checkHomes(partition+1, len(p.homes))
			continue
		}
		p.health.report(taskName("claim", partition), errStarting)
		sessions.Go(func() { p.own(ctx, generation, partition) })
	}
	p.health.report("group", problem)
	sessions.Wait()
	<-ctx.Done()
	p.health.report("group", errStarting)
}

// own claims a home again whenever the claim is lost, with nothing kept from before.
func (p *Processor) own(ctx context.Context, generation *kafka.Generation, partition int) {
	for {
		s := &session{processor: p, generation: generation, partition: partition, chunks: make(chan *chunk, 2)}
		err := s.run(ctx)
		if ctx.Err() != nil {
			return
		}
		pause := 50 * time.Millisecond
		if errors.Is(err, store.ErrFenced) {
			p.logger.Warn("claiming the partition again", "partition", partition, "reason", err)
		} else {
			p.health.report(s.task("claim"), err)
			pause = 2 * time.Second
		}
		sleep(ctx, pause)
	}
}

// syncModel loads the live version if it has changed. A bad file leaves the old one serving.
func (p *Processor) syncModel(ctx context.Context) error {
	held := p.live
	live, err := p.store.SyncModel(ctx, held)
	if err != nil {
		return err
	}
	if p.live = live; live == held || held != nil && live.Version == held.Version && bytes.Equal(live.File, held.File) {
		return nil
	}
	snapshot, err := families.Decode(live.File)
	if p.options.OnSwap != nil {
		defer p.options.OnSwap(live.Version, err)
	}
	if err != nil {
		p.refusal.Store(new(fmt.Sprintf("version %d is live but does not serve: %v", live.Version, err)))
		p.logger.Error("the live model does not serve", "version", live.Version, "error", err)
		return nil
	}
	refusal := ""
	if err := snapshot.CheckWatches(p.options.Query.Watched()); err != nil {
		refusal = fmt.Sprintf("version %d leaves a watch unanswered: %v", live.Version, err)
		p.logger.Warn("the live model leaves a watch unanswered", "version", live.Version, "error", err)
	}
	p.refusal.Store(&refusal)
	p.model.Store(&served{version: live.Version, Snapshot: snapshot})
	p.logger.Info("serving a model", "version", live.Version, "family", snapshot.Model.Family())
	return nil
}
