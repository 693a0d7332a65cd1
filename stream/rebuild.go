package stream

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/internal/profile"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/store"
)

// Rebuilt counts the users whose events Kafka still holds, by what a rebuild did with them.
type Rebuilt struct {
	// Restored were missing, damaged or short of events. Renewed had the same number, and were written again.
	Restored int `json:"restored"`
	Renewed  int `json:"renewed"`
	// Kept have more events in Redis than in Kafka.
	Kept int `json:"kept"`
}

// Rebuild makes profiles again from the records that processors have read, one home at a time and in memory.
// It stores each that has no fewer events than the one in Redis, and changes nothing else. No processor may be running.
func Rebuild(ctx context.Context, client *kafka.Client, st *store.Store, layout Layout, options Options, logger *slog.Logger, progress func(float64)) (done Rebuilt, err error) {
	if members, err := client.Members(ctx, layout.Group); err == nil && members > 0 {
		return done, fmt.Errorf("the group %s has %s: stop %s first. One that was killed counts for kafka.session_timeout", layout.Group, display.Counted(members, "processor"), display.Agreeing(members, "it", "them all"))
	}
	options.Query = model.Query{}
	p, err := NewProcessor(ctx, client, st, layout, options, logger)
	for partition := 0; err == nil && partition < len(p.homes); partition++ {
		err = (&session{processor: p, partition: partition, generation: &kafka.Generation{Partitions: []int{partition}}}).rebuild(ctx, &done)
		progress(float64(partition+1) / float64(len(p.homes)))
	}
	if errors.Is(err, store.ErrFenced) {
		err = errors.New("a processor started meanwhile, so the rebuild stopped early. Nothing is lost: stop it, and rebuild again")
	}
	return done, err
}

func (s *session) rebuild(ctx context.Context, done *Rebuilt) (err error) {
	p := s.processor
	if s.claim, err = p.store.Claim(ctx, s.partition); err != nil || s.claim.State.Homes == 0 {
		return err // a processor rebuilds a home that has no state by itself
	}
	blank := store.Claim{State: store.PartitionState{Cursors: map[string]store.Cursor{}}, Types: s.claim.Types, HighWater: map[string]store.Position{}, Forgotten: maps.Clone(s.claim.Forgotten)}
	h, b := newHome(s, &blank, math.MaxInt), new(batch)
	inputs, err := s.inputLogs(ctx)
	if err != nil {
		return err
	}
	sources, err := s.newSources(ctx, append(inputs, p.layout.internalLog(s.partition)), nil, false)
	for i := 0; i < len(sources) && err == nil; i++ {
		err = sources[i].reread(ctx, s.claim.State.Cursors[sources[i].name], func(c *chunk) {
			// The tombstones cover what each request did.
			c.items = slices.DeleteFunc(c.items, func(it item) bool { return it.forget != nil })
			users, _ := h.cache.find(nil, []*chunk{c})
			b.number, b.change, b.freeRoom = 1, store.Batch{Types: b.change.Types}, nil
			h.take(c, users, b, time.Now())
		})
	}
	change := store.Batch{State: s.claim.State, Types: b.change.Types, Retention: p.options.Retention}
	change.State.Types, change.State.Counts.Damaged, change.State.Counts.Evicted = h.types.Len(), 0, 0
	for some := range slices.Chunk(b.changed, s.batchSize()) {
		if err == nil {
			err = s.storeRebuilt(ctx, h, some, change, done)
		}
		change.Types = nil
	}
	return err
}

// reread visits the records from the start of a cursor's epoch up to that cursor, as ones whose outputs are out.
func (s *source) reread(ctx context.Context, until store.Cursor, visit func(*chunk)) error {
	defer s.page.Release()
	s.cursor, s.committed = store.Cursor{Epoch: until.Epoch, Start: until.Start, Next: until.Start}, until
	for s.cursor.Epoch == until.Epoch && s.cursor.Next < until.Next {
		if err := persist(ctx, func() error { return s.fetch(ctx, 0) }); err != nil {
			return err
		}
		for rest := slices.DeleteFunc(s.page.Records, func(r kafka.Record) bool { return !s.position(&r).Before(until.Position()) }); len(rest) > 0; {
			c := &chunk{log: s.name}
			used, err := s.fill(ctx, c, rest)
			if err != nil {
				return err
			}
			if visit(c); c.freeRoom != nil {
				c.freeRoom()
			}
			rest = rest[used:]
		}
		s.pass(nil, true)
	}
	return nil
}

func (s *session) storeRebuilt(ctx context.Context, h *home, rebuilt []*cached, change store.Batch, done *Rebuilt) error {
	ids := make([]string, len(rebuilt))
	for i, user := range rebuilt {
		ids[i] = user.id
	}
	stored, err := s.claim.Read(ctx, ids)
	if err != nil {
		return err
	}
	for i, user := range rebuilt {
		var old profile.Profile
		_ = h.packer.Unpack(&old, stored[i]) // a damaged one is empty
		fresh := &h.user
		if err := h.packer.Unpack(fresh, user.packed); err != nil {
			return err
		}
		switch {
		case old.LinkedTo != "":
			continue
		case fresh.Count() < old.Count():
			done.Kept++
			continue
		case fresh.Count() > old.Count():
			done.Restored++
		case fresh.LinkedTo == "":
			done.Renewed++
		}
		if fresh.Alerts = old.Alerts; len(old.Aliases) > len(fresh.Aliases) {
			fresh.Aliases = old.Aliases
		}
		writes := &change.Users
		if fresh.Visitor() {
			writes = &change.Visitors
		}
		*writes = append(*writes, store.Write{Name: user.id, Value: h.packer.Pack(nil, fresh)})
	}
	return persist(ctx, func() error { return s.claim.Apply(ctx, &change) })
}
