// Package roster answers about all the users in Redis at once: worklists, and who is there.
package roster

import (
	"context"
	"slices"
	"time"

	"github.com/nextwhen/nextwhen/internal/profile"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/store"
)

// restPerWork leaves Redis and the cores to predictions for two thirds of a scan's time.
const restPerWork = 2

// scan reads profiles a page at a time, and rests between pages while events are flowing.
type scan struct {
	store    *store.Store
	states   []store.PartitionState
	reader   *store.ProfileReader
	progress func(done float64)
	resumed  time.Time
	flowing  bool
}

// flowingRate is the predictions per second from which a scan would hold up more than a few.
const flowingRate = 100

func newScan(ctx context.Context, st *store.Store, progress func(float64)) (*scan, error) {
	if progress == nil {
		progress = func(float64) {}
	}
	states, err := st.Partitions(ctx)
	rate := 0.0
	for i := range states {
		if time.Since(states[i].Updated) < time.Minute {
			rate += states[i].Rate
		}
	}
	return &scan{store: st, states: states, reader: st.NewProfileReader(), progress: progress, resumed: time.Now(), flowing: rate >= flowingRate}, err
}

// all visits the users whose ids start with a prefix and pass a test. It may meet one twice, and may change the reader between two.
func (s *scan) all(ctx context.Context, prefix string, wanted func(id string) bool, visit func(store.UserKey, *profile.Profile) error) error {
	return s.store.ScanKeys(ctx, prefix, func(page []store.UserKey, done float64) error {
		// Ids in the type field would grow the table with the users.
		if s.reader.Types.Len() > 4*model.MaxTypes {
			damaged := s.reader.Damaged
			s.reader = s.store.NewProfileReader()
			s.reader.Damaged = damaged
		}
		s.progress(done)
		return s.page(ctx, slices.DeleteFunc(page, func(key store.UserKey) bool { return !wanted(key.ID) }), visit)
	})
}

func (s *scan) page(ctx context.Context, keys []store.UserKey, visit func(store.UserKey, *profile.Profile) error) error {
	if err := s.reader.Read(ctx, keys, visit); err != nil {
		return err
	}
	if s.flowing {
		// A slow reader of the answer, or a distant Redis, is no work.
		time.Sleep(restPerWork * min(time.Since(s.resumed), 10*time.Millisecond))
		s.resumed = time.Now()
	}
	return ctx.Err()
}
