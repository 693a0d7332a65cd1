package ingest

import (
	"cmp"
	"context"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/profile"
)

// Log reads the files into a log that names its types in the given table. Its
// sequences are the histories that the same events give a stream, in time order.
func (f *Files) Log(ctx context.Context, types *event.Types) (*event.Log, Summary, error) {
	const readingShare = 0.8
	all, users := f.newSpool(false), &userSample{links: map[string]string{}}
	defer all.close()
	summary, err := f.each(ctx, readingShare, func(e *placed) error {
		users.add(e.Event)
		return all.add(e)
	})
	if err != nil {
		return nil, summary, err
	}
	sampled := f.MaxEvents > 0 && summary.Events > f.MaxEvents
	if sampled {
		summary.Sampled = users.limit(f.MaxEvents)
	}
	kept := func(next func(*placed) error) func(*placed) error {
		return func(e *placed) error {
			if sampled && !users.has(e.User) {
				return nil
			}
			return next(e)
		}
	}

	builder := event.NewLogBuilder(types)
	if len(users.links) == 0 && len(f.Options.Debounce) == 0 {
		err = f.drain(ctx, all, readingShare, kept(func(e *placed) error {
			builder.Add(e.Event.Event)
			return nil
		}))
		return builder.Log(), summary, err
	}
	// Links and debouncing depend on what came before.
	sorted := f.newSpool(true)
	defer sorted.close()
	if err := f.drain(ctx, all, readingShare, kept(sorted.add)); err != nil {
		return nil, summary, err
	}
	profiles := profile.NewUsers[struct{}](profile.Step{Limits: cmp.Or(f.Limits, event.DefaultLimits()), Debounce: f.Options.Debounce, Whole: true, Types: event.NewTypes()})
	if err := sorted.drain(func(e *placed) error {
		if _, outcome := profiles.Add(e.Event, struct{}{}); outcome == profile.Debounced {
			summary.Skipped[Debounced]++
		}
		return nil
	}); err != nil {
		return nil, summary, err
	}
	for user := range profiles.All() {
		for _, entry := range user.Entries {
			builder.Add(profiles.Types().Event(user.ID, entry, summary.Undated))
		}
		user.Entries = nil // so that the events are not held twice
	}
	return builder.Log(), summary, nil
}

// userSample chooses whole users by their hash, so that the same files give the same sample.
type userSample struct {
	sizes [buckets]int
	// links holds each anonymous id's first user, whose place in the sample it shares.
	links map[string]string
	// kept is the number of leading buckets that are in the sample.
	kept int
}

const buckets = 1 << 14

func bucket(user string) int { return int(xxhash.Sum64String(user) % buckets) }

func (s *userSample) add(e Event) {
	if s.sizes[bucket(e.User)]++; e.Links() && s.links[e.Anonymous] == "" {
		s.links[strings.Clone(e.Anonymous)] = strings.Clone(e.User)
	}
}

func (s *userSample) has(user string) bool {
	const longestChain = 16
	for n := 0; n < longestChain && s.links[user] != ""; n++ {
		user = s.links[user]
	}
	return bucket(user) < s.kept
}

// limit keeps as many buckets as fit within a number of events, and at least one
// that has some. It returns the share of users that they hold.
func (s *userSample) limit(events int) float64 {
	total, taken, inUse := 0, 0, 0
	for i, size := range &s.sizes {
		if size == 0 {
			continue
		}
		inUse++
		if total += size; total <= events || taken == 0 {
			s.kept, taken = i+1, taken+1
		}
	}
	return float64(taken) / float64(inUse)
}
