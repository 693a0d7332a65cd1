package ingest

import (
	"cmp"
	"context"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest/internal/spool"
	"github.com/nextwhen/nextwhen/internal/profile"
)

// Log reads the files into a log that names its types in the given table. Its
// sequences are the histories that the same events give a stream, in time order.
func (f *Files) Log(ctx context.Context, types *event.Types) (*event.Log, Summary, error) {
	const readingShare = 0.8
	r, all, users := f.newReading(ctx), f.newSpool(false), &userSample{links: map[string]string{}}
	defer all.Close()
	if err := r.each(readingShare, func(e *spool.Event) error {
		users.add(e.Message)
		return all.Add(e)
	}); err != nil {
		return nil, r.summary, err
	}
	sampled := f.MaxEvents > 0 && r.summary.Events > f.MaxEvents
	if sampled {
		r.summary.Sampled = users.limit(f.MaxEvents)
	}
	builder, added := event.NewLogBuilder(types), 0
	add := func(e *spool.Event) { builder.Add(e.Event) }
	// Links and debouncing depend on what came before.
	var profiles *profile.Users[struct{}]
	if len(users.links) > 0 || len(f.Options.Debounce) > 0 {
		profiles = profile.NewUsers[struct{}](profile.Step{Limits: cmp.Or(f.Limits, event.DefaultLimits()), Debounce: f.Options.Debounce, Whole: true, Types: event.NewTypes()})
		add = func(e *spool.Event) {
			if _, outcome := profiles.Add(e.Message, struct{}{}); outcome == profile.Debounced {
				r.summary.Skipped[Debounced]++
			}
		}
	}
	visit := func(e *spool.Event) error {
		if sampled && !users.has(e.User) {
			return nil
		}
		if add(e); !e.LinkOnly() {
			added++
		}
		return nil
	}
	var err error
	if profiles != nil || r.needsSorting() {
		err = r.arranged(all, readingShare, visit)
	} else {
		next, endStrays := r.withoutStrays(visit)
		err = r.drain(all, readingShare, next)
		endStrays()
	}
	if err != nil {
		return nil, r.summary, err
	}
	if profiles != nil {
		for user := range profiles.All() {
			for _, entry := range user.Entries {
				builder.Add(profiles.Types().Event(user.ID, entry, r.summary.Undated))
			}
			user.Entries = nil // so that the events are not held twice
		}
	}
	log := builder.Log()
	r.summary.skip(Repeated, added-log.Events()-r.summary.Skipped[Debounced])
	return log, r.summary, nil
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
