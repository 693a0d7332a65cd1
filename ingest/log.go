package ingest

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/nextwhen/nextwhen/event"
)

// Log reads the files into a log that names its types in the given table. Its
// sequences are the histories that the same events give a stream, in time order.
func (f *Files) Log(ctx context.Context, types *event.Types) (*event.Log, Summary, error) {
	const readingShare = 0.8
	all, links, users := f.newSpool(false), Links{}, new(userSample)
	defer all.close()
	summary, err := f.each(ctx, readingShare, func(e *placed) error {
		links.Add(e.Event)
		users.sizes[bucket(e.User)]++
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
			if sampled && bucket(cmp.Or(links[e.User], e.User)) >= users.kept {
				return nil
			}
			return next(e)
		}
	}

	builder := event.NewLogBuilder(types)
	if len(links) == 0 && len(f.Options.Debounce) == 0 {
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
	p := playback{debounce: f.Options.Debounce, links: Links{}, histories: map[string]*event.History{}}
	if err := sorted.drain(p.add); err != nil {
		return nil, summary, err
	}
	if p.folded > 0 {
		summary.Skipped[Debounced] = p.folded
	}
	p.build(builder, summary.Undated)
	return builder.Log(), summary, nil
}

// userSample chooses whole users by their hash, so that the same files give the same sample.
type userSample struct {
	sizes [buckets]int
	// kept is the number of leading buckets that are in the sample.
	kept int
}

const buckets = 1 << 14

func bucket(user string) int { return int(xxhash.Sum64String(user) % buckets) }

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

// playback does to events in time order what a stream does, but forgets none.
type playback struct {
	debounce  Debounce
	links     Links
	types     event.Types
	histories map[string]*event.History
	folded    int
}

func (p *playback) add(e *placed) error {
	if p.links.Add(e.Event) && p.histories[e.Anonymous] != nil {
		anonymous := p.histories[e.Anonymous]
		delete(p.histories, e.Anonymous)
		h := p.history(e.User)
		moved := slices.DeleteFunc(anonymous.Entries, func(entry event.Entry) bool { return isRepeat(h, entry) })
		h.Entries = mergeEntries(h.Entries, moved)
	}
	if e.LinkOnly() {
		return nil
	}
	h := p.history(p.links.Owner(e.Event))
	entry := event.Entry{Time: e.Time, Type: p.types.Intern(e.Type), ID: e.ID}
	if p.debounce.Folds(new(stored(h)), entry, e.Type) {
		p.folded++
	} else if !isRepeat(h, entry) {
		h.Entries = append(h.Entries, entry)
	}
	return nil
}

// stored returns the part of a sequence that a stream would still hold.
func stored(h *event.History) event.History { return h.Newest(event.DefaultLimits().Events) }

func isRepeat(h *event.History, e event.Entry) bool {
	return e.ID != 0 && slices.ContainsFunc(stored(h).Entries, func(old event.Entry) bool { return old.ID == e.ID && old.Time == e.Time })
}

// mergeEntries is Merge without limits. It reuses known's memory, and touches only the part that anonymous overlaps.
func mergeEntries(known, anonymous []event.Entry) []event.Entry {
	k, a := len(known), len(anonymous)
	known = append(known, anonymous...)
	for a > 0 {
		if k > 0 && known[k-1].Time > anonymous[a-1].Time {
			known[k+a-1] = known[k-1]
			k--
		} else {
			known[k+a-1] = anonymous[a-1]
			a--
		}
	}
	return known
}

func (p *playback) history(user string) *event.History {
	h := p.histories[user]
	if h == nil {
		h = &event.History{}
		p.histories[strings.Clone(user)] = h
	}
	return h
}

// build adds the users in order, so that types get the same positions every time.
func (p *playback) build(builder *event.LogBuilder, undated bool) {
	for _, user := range slices.Sorted(maps.Keys(p.histories)) {
		for _, entry := range p.histories[user].Entries {
			builder.Add(event.Event{User: user, Type: p.types.Name(entry.Type), Time: entry.Time, Undated: undated, ID: entry.ID})
		}
		delete(p.histories, user)
	}
}
