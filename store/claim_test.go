package store_test

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/alicebob/miniredis/v2"
	"github.com/alicebob/miniredis/v2/server"
	"github.com/redis/go-redis/v9"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/storetest"
	"github.com/nextwhen/nextwhen/store"
)

func claimHome(t *testing.T, s *store.Store) *store.Claim {
	t.Helper()
	c, err := s.Claim(t.Context(), 0)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// writeUser applies a batch that stores one value and moves a cursor.
func writeUser(t *testing.T, c *store.Claim, value string, next int64) error {
	c.State.Homes, c.State.Cursors["log"] = 1, store.Cursor{Next: next}
	return c.Apply(t.Context(), &store.Batch{State: c.State, Users: []store.Write{{Name: "u", Value: []byte(value)}}})
}

func TestOnlyTheLatestClaimReadsAndWrites(t *testing.T) {
	s := storetest.New(t)
	old := claimHome(t, s)
	if err := writeUser(t, old, "first", 1); err != nil {
		t.Fatal(err)
	}
	current := claimHome(t, s)
	_, readErr := old.Read(t.Context(), []string{"u"})
	if writeErr := writeUser(t, old, "stale", 2); !errors.Is(readErr, store.ErrFenced) || !errors.Is(writeErr, store.ErrFenced) {
		t.Errorf("the old owner got %v and %v", readErr, writeErr)
	}
	values, err := current.Read(t.Context(), []string{"u", "nobody"})
	if got := fmt.Sprintf("%s %d", values, current.State.Cursors["log"].Next); err != nil || got != "[first ] 1" {
		t.Errorf("the new owner found %s, %v", got, err)
	}
}

func TestABatchOfAnySizeIsStoredWhole(t *testing.T) {
	s := storetest.New(t)
	c := claimHome(t, s)
	batch := store.Batch{State: c.State, HighWater: map[string]store.Position{"sender": {Offset: 1 << 60}}, Forgotten: map[string]string{"kept": "1"}}
	for i := range 9000 {
		batch.Types = append(batch.Types, fmt.Sprint("type", i))
		batch.Users = append(batch.Users, store.Write{Name: fmt.Sprint("{user}\x00", i), Value: []byte{byte(i)}})
	}
	if err := c.Apply(t.Context(), &batch); err != nil {
		t.Fatal(err)
	}
	c = claimHome(t, s)
	values, err := c.Read(t.Context(), []string{batch.Users[0].Name, batch.Users[8999].Name})
	if err != nil || fmt.Sprint(values, c.Forgotten, c.HighWater) != "[[0] [39]] map[kept:1] map[sender:{0 1152921504606846976 0}]" || !slices.Equal(c.Types, batch.Types) {
		t.Errorf("got %v, %v, %d types and %v", values, c.Forgotten, len(c.Types), err)
	}
}

func TestNoCallHasMoreArgumentsThanAManagedRedisTakes(t *testing.T) {
	redis := miniredis.RunT(t)
	c, most := claimHome(t, storetest.Open(t, store.Options{URL: "redis://" + redis.Addr(), Namespace: "n"})), atomic.Int64{}
	redis.Server().SetPreHook(func(_ *server.Peer, _ string, args ...string) bool {
		most.Store(max(most.Load(), int64(len(args))))
		return false
	})
	batch, names := store.Batch{State: c.State, Deadlines: map[string]*event.Time{}, Retention: store.Retention{Users: time.Hour, Visitors: time.Minute}}, []string{}
	for i := range 5000 {
		names = append(names, fmt.Sprint(i))
		batch.Visitors, batch.Deadlines[names[i]] = append(batch.Visitors, store.Write{Name: names[i], Value: []byte("v")}), new(event.Time(i))
	}
	batch.Users, batch.Visitors = batch.Visitors[:2500], batch.Visitors[2500:]
	applied := c.Apply(t.Context(), &batch)
	values, errRead := c.Read(t.Context(), names)
	due, errDue := c.Due(t.Context(), 1e9, 9000)
	if err := errors.Join(applied, errRead, errDue); err != nil || most.Load() >= 3999 || len(bytes.Join(values, nil)) != 5000 || len(due) != 5000 {
		t.Errorf("a call had %d arguments, and %d users are due: %v", most.Load(), len(due), err)
	}
	if user, visitor := redis.TTL("n:{0}:user:2499"), redis.TTL("n:{0}:user:2500"); user != time.Hour || visitor != time.Minute {
		t.Errorf("a user lives %v, and a visitor %v", user, visitor)
	}
	claimHome(t, storetest.Open(t, store.Options{URL: "redis://" + redis.Addr(), Namespace: "n"}))
	batch.Users[0].Value, batch.Visitors[2499].Value = nil, nil
	if err := c.Apply(t.Context(), &batch); !errors.Is(err, store.ErrFenced) || !redis.Exists("n:{0}:user:0") || !redis.Exists("n:{0}:user:4999") {
		t.Errorf("a part of a fenced batch was stored: %v", err)
	}
}

// rawClient reaches under the store, as a fault would.
func rawClient(t *testing.T) (*store.Store, *redis.Client, string) {
	options := storetest.Options(t)
	parsed, err := redis.ParseURL(options.URL)
	if err != nil {
		t.Skip("this test needs a single server")
	}
	client := redis.NewClient(parsed)
	t.Cleanup(func() { client.Close() })
	return storetest.Open(t, options), client, options.Namespace + ":{0}:"
}

func TestARollbackEndsAClaimAndAResentBatchChangesNothing(t *testing.T) {
	s, raw, prefix := rawClient(t)
	c := claimHome(t, s)
	claimed := raw.Get(t.Context(), prefix+"owner").Val()
	// As if the batch had been applied, and only the reply was lost.
	raw.Set(t.Context(), prefix+"owner", strings.Replace(claimed, ":0", ":1", 1), 0)
	if err := writeUser(t, c, "twice", 1); err != nil || raw.Exists(t.Context(), prefix+"user:u").Val() != 0 {
		t.Errorf("the batch was applied again, or failed: %v", err)
	}
	raw.Set(t.Context(), prefix+"owner", claimed, 0)
	_, readErr := c.Read(t.Context(), []string{"u"})
	if writeErr := writeUser(t, c, "after a gap", 2); !errors.Is(readErr, store.ErrFenced) || !errors.Is(writeErr, store.ErrFenced) {
		t.Errorf("after a rollback, the owner got %v and %v", readErr, writeErr)
	}
}

func TestStateOfVersion1Opens(t *testing.T) {
	s, raw, prefix := rawClient(t)
	raw.Set(t.Context(), prefix+"meta", `{"version":1,"homes":2,"cursors":{"events/0":{"epoch":1,"start":2,"next":9,"last":8,"sum":7}},`+
		`"counts":{"records":7,"skipped":{"repeat":1}},"first":1798884900000000001}`, 0)
	raw.HSet(t.Context(), prefix+"marks", "events/1", "2 4 1")
	states, err := s.Partitions(t.Context())
	if err != nil || len(states) != 2 {
		t.Fatalf("got %+v, %v", states, err)
	}
	if got := states[0]; got.Cursors["events/0"] != (store.Cursor{Epoch: 1, Start: 2, Next: 9, Last: 8, Sum: 7}) ||
		claimHome(t, s).HighWater["events/1"] != (store.Position{Epoch: 2, Offset: 4, Index: 1}) || got.Counts.Skipped["repeat"] != 1 || got.Covered[0].From != 1798884900000000001 {
		t.Errorf("got %+v", got)
	}
	raw.Set(t.Context(), prefix+"meta", `{"version":3}`, 0)
	if _, err := s.Claim(t.Context(), 0); !errors.Is(err, store.ErrTooNew) {
		t.Errorf("a later version gave %v", err)
	}
}

func TestNoErrorShowsAPassword(t *testing.T) {
	options := storetest.Options(t)
	host := strings.TrimPrefix(options.URL, "redis://")
	for _, url := range []string{
		"redis://u:s3cret@" + host, "redis://u:s3cret%@" + host, "redis://u:1/s3cret@" + host, "redis://u:1?s3cret@" + host, "u:s3cret@" + host,
		"http://u:s3cret@" + host, "redis+ring://u:s3cret@" + host, "redis+sentinel://u:s3cret@" + host, "redis://u:s3cret@" + host + "/x",
	} {
		options.URL = url
		if _, err := store.Open(t.Context(), options); err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s gave %v", url, err)
		}
	}
}
