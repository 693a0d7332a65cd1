package stream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/codec"
	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/internal/profile"
	"github.com/nextwhen/nextwhen/store"
)

// Operator changes histories from outside, by records on the internal topic: each
// home's owner applies them in its turn, and a rebuild repeats them.
type Operator struct {
	kafka  *kafka.Client
	store  *store.Store
	layout Layout
	homes  kafka.Partitioner
}

// ErrQueued says that an operation is safe in Kafka, but that no processor has applied it yet.
var ErrQueued = errors.New("it is queued in Kafka, and takes effect once 'nextwhen serve' is running and ready")

// NewOperator returns an operator for a deployment whose topics exist.
func NewOperator(ctx context.Context, client *kafka.Client, st *store.Store, layout Layout) (*Operator, error) {
	own, held, err := layout.describe(ctx, client, st)
	if err = cmp.Or(err, checkNamespace(st, own, held)); err != nil {
		return nil, err
	}
	homes, err := layout.homes(ctx, client, st)
	return &Operator{kafka: client, store: st, layout: layout, homes: homes}, err
}

// Forget erases a user and the anonymous ids linked to it, and returns those ids.
// It covers every event that is in the input topics by now, whenever that is read.
// It waits until the homes have applied it, or fails with ErrQueued.
func (o *Operator) Forget(ctx context.Context, id string) (ids []string, err error) {
	if id == "" {
		return nil, errors.New("the user's id is empty")
	}
	o.awaitLinks(ctx)
	u, err := FindUser(ctx, o.store, id)
	if err != nil && !errors.Is(err, store.ErrDamaged) {
		return nil, err
	}
	ids = slices.Concat([]string{id, u.ID}, u.Aliases)
	if len(u.Aliases) >= profile.MaxAliases {
		if ids, err = o.withAllAliases(ctx, ids); err != nil {
			return nil, err
		}
	}
	slices.Sort(ids)
	ids = slices.Compact(ids)
	request := forgetRequest{Made: time.Now().UTC()}
	if request.Ends, err = o.inputEnds(ctx); err != nil {
		return nil, err
	}
	var messages []kafka.Message
	for _, request.User = range ids {
		if request.With = nil; request.User == u.ID {
			request.With = u.Aliases
		}
		messages = append(messages, request.message(o.homes, nameSum(o.layout.Group)))
	}
	if err := deliver(ctx, o.kafka.NewProducer(o.layout.Internal), messages); err != nil {
		return nil, err
	}
	return ids, o.await(ctx)
}

// withAllAliases adds every id that is linked to one of those given. It looks at all profiles, since a user lists only its newest.
func (o *Operator) withAllAliases(ctx context.Context, ids []string) ([]string, error) {
	found, table := map[string]bool{}, codec.NewTable()
	for _, id := range ids {
		found[id] = id != ""
	}
	table.Beyond = func(int) event.Type { return 0 }
	var p profile.Profile
	for before := 0; before < len(ids); { // links form chains
		before = len(ids)
		if err := o.store.ScanUsers(ctx, "", func(_ int, users []store.Write) error {
			table.Types = event.NewTypes()
			packer := profile.NewPacker(table)
			for _, user := range users {
				if packer.Unpack(&p, user.Value) == nil && found[p.LinkedTo] && !found[user.Name] {
					found[user.Name], ids = true, append(ids, user.Name)
				}
			}
			return nil
		}); err != nil {
			return nil, err
		}
	}
	return ids, nil
}

// awaitLinks gives processors that are at work a moment to apply the logins that Kafka holds.
// Those that they have not reached by then, the user's home sees to.
func (o *Operator) awaitLinks(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	if state, err := o.store.Partition(ctx, 0); err == nil && time.Since(state.Updated) < 3*heartbeat {
		_, _ = o.catchUp(ctx)
	}
}

func (o *Operator) inputEnds(ctx context.Context) (map[string]store.Position, error) {
	spans, err := o.layout.spans(ctx, o.kafka, o.layout.Events...)
	if err != nil {
		return nil, err
	}
	ends := map[string]store.Position{}
	for home := range o.homes {
		committed, err := o.layout.checkpoint(ctx, o.kafka, home)
		if err != nil {
			return nil, err
		}
		for log, span := range spans {
			if log.Partition%len(o.homes) == home {
				ends[log.String()] = store.Position{Epoch: committed.cursors[logKey(log.String())].Epoch, Offset: span.End}
			}
		}
	}
	return ends, nil
}

func (l *Layout) spans(ctx context.Context, client *kafka.Client, topics ...string) (map[kafka.Log]kafka.Span, error) {
	logs, err := client.Logs(ctx, topics...)
	if err != nil {
		return nil, err
	}
	return client.Spans(ctx, logs...)
}

// await waits until every home has applied what its internal log holds now, and what that sends on.
func (o *Operator) await(ctx context.Context) error {
	// A message may go to an anonymous id, on to its user, and on to the account that the user became.
	const hops = 3
	var err error
	for hop := 0; hop < hops && err == nil; hop++ {
		_, err = o.reach(ctx, o.layout.Internal)
	}
	if errors.Is(err, errUnowned) {
		return fmt.Errorf("%w: %w", err, ErrQueued)
	}
	return err
}

// catchUp returns the homes' states once each event that Kafka holds now is in its history.
func (o *Operator) catchUp(ctx context.Context) (states []store.PartitionState, err error) {
	// An event takes at most two hops: to its anonymous id's home, and on to its user's.
	for _, topics := range [][]string{o.layout.Events, {o.layout.Internal}, {o.layout.Internal}} {
		if states, err = o.reach(ctx, topics...); err != nil {
			return nil, err
		}
	}
	return states, nil
}

// reach returns the homes' states once they have applied what some topics hold now.
func (o *Operator) reach(ctx context.Context, topics ...string) ([]store.PartitionState, error) {
	spans, err := o.layout.spans(ctx, o.kafka, topics...)
	if err != nil {
		return nil, err
	}
	return o.watch(ctx, func(home int, state *store.PartitionState) bool {
		for log, span := range spans {
			if log.Partition%len(o.homes) == home && state.Cursors[log.String()].Next < span.End {
				return false
			}
		}
		return true
	})
}

// OwnerSilence is the time without a batch after which a home is taken to have no owner at work.
const OwnerSilence = 15 * time.Second

var errUnowned = errors.New("no processor is at work on every partition")

// watch returns the homes' states once each meets a condition. It gives up on a home that stands still.
func (o *Operator) watch(ctx context.Context, met func(home int, state *store.PartitionState) bool) ([]store.PartitionState, error) {
	states := make([]store.PartitionState, len(o.homes))
	for home := range states {
		for updated, seen := (time.Time{}), time.Now(); ; {
			if err := persist(ctx, func() (err error) {
				states[home], err = o.store.Partition(ctx, home)
				return err
			}); err != nil {
				return nil, err
			}
			if met(home, &states[home]) {
				break
			}
			if !states[home].Updated.Equal(updated) {
				updated, seen = states[home].Updated, time.Now()
			} else if time.Since(seen) > OwnerSilence {
				return nil, errUnowned
			}
			if !sleep(ctx, 20*time.Millisecond) {
				return nil, ctx.Err()
			}
		}
	}
	return states, nil
}
