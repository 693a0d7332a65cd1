package query

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model/families"
	"github.com/nextwhen/nextwhen/online"
	"github.com/nextwhen/nextwhen/store"
	"github.com/nextwhen/nextwhen/stream"
)

// Live finds subjects in a deployment's Redis. It is safe for concurrent use.
type Live struct {
	store *store.Store

	loading  sync.Mutex
	live     online.VersionInfo
	checked  time.Time
	snapshot *families.Snapshot
}

// NewLive returns a Live that keeps the live model between questions.
func NewLive(s *store.Store) *Live { return &Live{store: s} }

// Subject returns a user as of now: by the wall clock or, for undated events, by
// the stream's own. An anonymous id that is linked gives the user that it became.
func (l *Live) Subject(ctx context.Context, id string) (*Subject, error) {
	found, err := stream.FindUser(ctx, l.store, id)
	if err != nil {
		return nil, err
	}
	if len(found.Entries) == 0 {
		return nil, fmt.Errorf("%w: %q", ErrUnknownUser, id)
	}
	s := &Subject{ID: found.ID, History: found.History, Types: found.Types, Undated: found.Undated, At: event.FromTime(time.Now())}
	if s.Undated {
		states, err := l.store.Partitions(ctx)
		if err != nil {
			return nil, err
		}
		s.At = online.UndatedNow(states)
	}
	s.At = max(s.At, s.History.Last().Time)
	s.Snapshot, s.Version, err = l.Model(ctx)
	return s, err
}

// Model returns the live model and its version, or nil and 0 if there is none.
func (l *Live) Model(ctx context.Context) (*families.Snapshot, int, error) {
	registry, err := l.store.Registry(ctx)
	if err != nil || registry.Live == 0 {
		return nil, 0, err
	}
	l.loading.Lock()
	defer l.loading.Unlock()
	// A Redis that was emptied can give the same number to another model.
	if registry.Live != l.live.Version || time.Since(l.checked) > time.Second {
		live, err := online.Describe(ctx, l.store, registry.Live)
		snapshot := l.snapshot
		if err == nil && (live.Version != l.live.Version || !live.Created.Equal(l.live.Created)) {
			snapshot, _, err = online.Load(ctx, l.store, registry.Live)
		}
		if err != nil {
			return nil, 0, err
		}
		l.live, l.snapshot, l.checked = live, snapshot, time.Now()
	}
	return l.snapshot, registry.Live, nil
}
