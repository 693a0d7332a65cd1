package online

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"sync"
	"time"

	"github.com/nextwhen/nextwhen/store"
)

const (
	pollEvery = 250 * time.Millisecond
	// leaseLife is how long a dead learner keeps the others waiting.
	leaseLife = 6 * time.Second
	// errorPause is the wait before work that failed is tried again.
	errorPause = 2 * time.Second
)

// Learner retrains on the training log in Redis, and publishes the models that
// pass the gate. Any number may run: one works, and the others stand by.
type Learner struct {
	store  *store.Store
	config Config

	mu       sync.Mutex
	activity Activity
	monitor  monitor
}

// NewLearner returns a learner that has not started.
func NewLearner(s *store.Store, config Config) *Learner {
	if config.Logger == nil {
		config.Logger = slog.New(slog.DiscardHandler)
	}
	return &Learner{store: s.Yielding(config.Yield), config: config}
}

// Run learns until ctx ends, and then returns nil. It waits out failures of Redis.
func (l *Learner) Run(ctx context.Context) error {
	host, _ := os.Hostname() // only ever shown
	// One name for life: if Redis fails just as it grants the lease, the next try finds it ours.
	lease := store.NewLease()
	l.repeat(ctx, "become the active learner", func(ctx context.Context) error {
		l.activity, l.monitor = Activity{Host: host, Since: time.Now().UTC()}, monitor{}
		held, err := l.store.Acquire(ctx, lease, l.describe(), leaseLife)
		if held {
			l.lead(ctx, lease)
		}
		return err
	})
	parting, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	if err := l.store.Release(parting, lease); err != nil {
		l.config.Logger.Debug("the learner's lease is left to expire", "error", err)
	}
	return nil
}

// lead does the active learner's work, until ctx ends or the lease is lost.
func (l *Learner) lead(ctx context.Context, lease store.Lease) {
	l.config.Logger.Debug("this process is the active learner")
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	keeper := &upkeep{store: l.store, config: l.config, last: time.Now()}
	var work sync.WaitGroup
	for name, step := range map[string]func(context.Context) error{
		"renew the learner's lease": func(ctx context.Context) error { return l.store.Renew(ctx, lease, l.describe(), leaseLife) },
		"trim the training log":     keeper.step,
		"watch live quality":        l.watch,
		"retrain":                   (&schedule{Learner: l, keeper: keeper, lease: lease, began: time.Now()}).step,
	} {
		work.Go(func() {
			defer stop()
			l.repeat(ctx, name, step)
		})
	}
	work.Wait()
}

// repeat calls step until ctx ends or the lease is lost. An error that persists is logged once.
func (l *Learner) repeat(ctx context.Context, name string, step func(context.Context) error) {
	for failing := false; ; {
		wait, err := pollEvery, guarded(func() error { return step(ctx) })
		if errors.Is(err, store.ErrLeaseLost) {
			l.config.Logger.Warn("the learner lost its lease, and stands by")
			return
		}
		if err != nil && ctx.Err() == nil {
			if wait = errorPause; !failing {
				l.config.Logger.Warn("cannot "+name+"; retrying", "error", err)
			}
		}
		if failing = err != nil; pause(ctx, wait) != nil {
			return
		}
	}
}

func (l *Learner) locked(do func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	do()
}

func (l *Learner) describe() (activity json.RawMessage) {
	l.locked(func() {
		l.activity.Recent = l.monitor.recent
		var err error
		if activity, err = json.Marshal(l.activity); err != nil {
			activity = json.RawMessage("{}") // a figure that is not finite must not cost the lease
		}
	})
	return activity
}

func (l *Learner) watch(ctx context.Context) error {
	state, err := l.store.Registry(ctx)
	if err != nil || state.Live == 0 {
		return err
	}
	sums, err := l.store.Quality(ctx, state.Live)
	if err == nil {
		l.locked(func() { l.monitor.observe(state.Live, sums) })
	}
	return err
}
