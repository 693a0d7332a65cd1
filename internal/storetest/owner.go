package storetest

import (
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/store"
)

// Owner writes a partition's training log as a processor does, with no Kafka behind it.
type Owner struct {
	Types *event.Types
	Rule  store.LogRule
	// State is stored with each batch.
	State store.PartitionState

	t         testing.TB
	store     *store.Store
	partition int
	claim     *store.Claim
	limits    event.Limits
	histories map[string]*event.History
	chunk     store.LogChunk
}

// NewOwner claims one of a number of home partitions.
func NewOwner(t testing.TB, s *store.Store, partition, homes int, limits event.Limits) *Owner {
	t.Helper()
	claim, err := s.Claim(t.Context(), partition)
	if err != nil {
		t.Fatal(err)
	}
	claim.State.Homes = homes
	return &Owner{
		Types: event.NewTypes(), State: claim.State,
		t: t, store: s, partition: partition, claim: claim, limits: limits, histories: map[string]*event.History{},
	}
}

// Add puts an event into the next batch, and returns its user's history, valid until the next call.
func (o *Owner) Add(e event.Event) event.History {
	if o.histories[e.User] == nil {
		o.histories[e.User] = &event.History{}
	}
	h, entry := o.histories[e.User], o.Types.Entry(e)
	var previous event.Time
	if len(h.Entries) > 0 {
		previous = h.Last().Time
	}
	if h.Insert(entry, o.limits) != event.Repeat {
		o.chunk.Add(o.Rule, e.User, h, previous, entry, e.Undated, o.Types)
	}
	return *h
}

// Forget puts the forgetting of a user into the next batch.
func (o *Owner) Forget(user string) {
	delete(o.histories, user)
	o.chunk.Forget(user)
}

// Apply stores the batch.
func (o *Owner) Apply() {
	o.t.Helper()
	o.State.Updated = time.Now()
	if err := o.claim.Apply(o.t.Context(), &store.Batch{State: o.State, Log: o.chunk}); err != nil {
		o.t.Fatal(err)
	}
	o.chunk = store.LogChunk{}
}

// ReadRule brings Rule up to date.
func (o *Owner) ReadRule() {
	o.t.Helper()
	var err error
	if o.Rule, err = o.store.LogRule(o.t.Context(), o.partition); err != nil {
		o.t.Fatal(err)
	}
}

// Client returns a plain client, to see and damage keys as another program would.
func Client(t testing.TB, options store.Options) redis.UniversalClient {
	t.Helper()
	parsed, err := redis.ParseURL(options.URL)
	if err != nil {
		t.Skip("this test needs a single Redis server")
	}
	client := redis.NewClient(parsed)
	t.Cleanup(func() { client.Close() })
	return client
}
