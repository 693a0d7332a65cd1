package ingest

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest/internal/spool"
	"github.com/nextwhen/nextwhen/ingest/internal/timeline"
	"github.com/nextwhen/nextwhen/internal/profile"
)

// Log reads the files into a log that names its types in the given table. Its
// sequences are the histories that the same events give a stream, in time order.
func (f *Files) Log(ctx context.Context, types *event.Types) (*event.Log, Summary, error) {
	if len(f.Options.Debounce) == 0 && !slices.ContainsFunc(f.Paths, isReadOnce) {
		if log, summary, err := f.plainLog(ctx, types); !errors.Is(err, errNotPlain) {
			return log, summary, err
		}
	}
	return f.arrangedLog(ctx, types)
}

func isReadOnce(path string) bool {
	info, err := os.Stat(path)
	return path == "-" || err != nil || !info.Mode().IsRegular() && !info.IsDir()
}

var errNotPlain = errors.New("the events need arranging")

// plainLog builds a log as the rows come, which saves a quarter of the time. It gives up on
// files whose events must first be linked, folded, sampled or put in another order.
func (f *Files) plainLog(ctx context.Context, types *event.Types) (*event.Log, Summary, error) {
	r, own := f.newReading(ctx), event.NewTypes(types.Names()...)
	builder := event.NewLogBuilder(own)
	err := r.each(1, func(e *spool.Event) error {
		if e.Links() || e.Order != 0 || f.MaxEvents > 0 && r.summary.Events > f.MaxEvents {
			return errNotPlain
		}
		builder.Add(e.Event)
		return nil
	})
	if err == nil && (r.needsSorting() || r.days.Observed() != timeline.Always || r.days.Believable() != timeline.Always) {
		err = errNotPlain
	}
	if err != nil {
		return nil, r.summary, err
	}
	log := builder.Log()
	for _, name := range own.Names() {
		types.Intern(name) // at the same position
	}
	log.Types = types
	r.summary.skip(Repeated, r.summary.Events-log.Events())
	return log, r.summary, nil
}

func (f *Files) arrangedLog(ctx context.Context, types *event.Types) (*event.Log, Summary, error) {
	const readingShare = 0.8
	r, all, links := f.newReading(ctx), f.newSpool(false), false
	defer all.Close()
	err := r.each(readingShare, func(e *spool.Event) error {
		links = links || e.Links()
		return all.Add(e)
	})
	var sample *userSample
	if err == nil && f.MaxEvents > 0 && r.summary.Events > f.MaxEvents {
		sample = &userSample{links: map[string]string{}}
		err = r.drain(all, readingShare, sample.add)
		r.summary.Sampled = sample.limit(f.MaxEvents)
	}
	if err != nil {
		return nil, r.summary, err
	}

	builder, added := event.NewLogBuilder(types), 0
	// Links and debouncing depend on what came before.
	var profiles *profile.Users[struct{}]
	if links || len(f.Options.Debounce) > 0 {
		profiles = profile.NewUsers[struct{}](profile.Step{Limits: cmp.Or(f.Limits, event.DefaultLimits()), Debounce: f.Options.Debounce, Whole: true, Types: event.NewTypes()})
	}
	visit := func(e *spool.Event) error {
		if sample != nil && !sample.has(e.User) {
			return nil
		}
		if profiles == nil {
			builder.Add(e.Event)
		} else if _, outcome := profiles.Add(e.Message, struct{}{}); outcome == profile.Debounced {
			r.summary.Skipped[Debounced]++
		}
		if !e.LinkOnly() {
			added++
		}
		return nil
	}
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
	log := builder.Log()
	if profiles != nil {
		for user := range profiles.All() {
			history := event.History{Entries: user.Entries}
			history.Retype(func(t event.Type) event.Type { return types.Intern(profiles.Types().Name(t)) })
			log.Sequences, log.Undated = append(log.Sequences, event.Sequence{User: user.ID, History: history}), r.summary.Undated
		}
	}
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

func (s *userSample) add(e *spool.Event) error {
	if s.sizes[bucket(e.User)]++; e.Links() && s.links[e.Anonymous] == "" {
		s.links[strings.Clone(e.Anonymous)] = strings.Clone(e.User)
	}
	return nil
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
