package online

import (
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/store"
)

const (
	// eraseEvery spaces the rewrites that erase forgotten users: every login forgets an anonymous one.
	eraseEvery = time.Minute
	// ageEvery spaces those that only drop what has left the window.
	ageEvery = time.Hour
)

// Erase rewrites the training log at once, so that nothing of a forgotten user stays in Redis.
func Erase(ctx context.Context, s *store.Store) error {
	partitions, err := s.Partitions(ctx)
	if err != nil {
		return err
	}
	for {
		// The caller may not know the processors' limits, so no context is cut.
		log, err := s.ReadLog(ctx, len(partitions), event.Limits{Events: math.MaxInt32})
		if err != nil || !log.Size.Forgotten {
			return err
		}
		if err := s.RewriteLog(ctx, log, func(rule store.LogRule) store.LogRule { return rule }); !errors.Is(err, store.ErrLogChanged) {
			return err
		}
	}
}

// upkeep keeps the training log within its bounds, also while a run is under way.
type upkeep struct {
	store  *store.Store
	config Config

	mu   sync.Mutex
	last time.Time
}

func (u *upkeep) warnOfDamage(log *store.TrainingLog) {
	if log.Damaged > 0 {
		u.config.Logger.Warn("the training log is damaged: going on with what each partition logged afterwards", "chunks", log.Damaged)
	}
}

func (u *upkeep) step(ctx context.Context) error {
	u.mu.Lock()
	defer u.mu.Unlock()
	partitions, size, err := logSize(ctx, u.store)
	if err != nil {
		return err
	}
	settings, idle := u.config.Settings.spanning(u.config.Options.Watches), time.Since(u.last)
	full := float64(size.Entries) > fullShare*float64(settings.MaxEvents) && (size.Fresh > 0 || idle > eraseEvery)
	grown := size.Entries > settings.WindowEvents && (size.Fresh > size.Entries/4 || size.Fresh > 0 && idle > ageEvery)
	if due := full || grown || size.Crowded || size.Forgotten && idle > eraseEvery; !due {
		return nil
	}
	log, err := u.store.ReadLog(ctx, len(partitions), u.config.Limits)
	if err != nil {
		return err
	}
	u.warnOfDamage(log)
	u.last = time.Now()
	if err = u.store.RewriteLog(ctx, log, settings.bound(log, LaggingAt(partitions), u.config.Limits)); errors.Is(err, store.ErrLogChanged) {
		u.last = time.Time{}
		return nil
	}
	return err
}
