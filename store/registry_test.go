package store_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/nextwhen/nextwhen/internal/storetest"
	"github.com/nextwhen/nextwhen/store"
)

// numbered returns a version whose file, θ and one type all tell its number.
func numbered(number int) *store.Version {
	return &store.Version{Number: number, File: fmt.Append(nil, number), Info: json.RawMessage("{}"), Graph: store.Graph{
		Kind: "probability", Types: []string{"checkout", fmt.Sprint("type ", number)},
		Edges:    []store.Edge{{Cause: 1, Effect: 0, Theta: float32(number)}, {Cause: 0, Effect: 1, Theta: 0.03}},
		Triggers: []store.Trigger{{Cause: 1, Effect: 0, Offspring: 0.5, Delay: float32(number)}},
	}}
}

func publishNext(state store.Registry) (store.Change, error) {
	return store.Change{Add: numbered(state.Newest + 1), Live: state.Newest + 1}, nil
}

func update(t *testing.T, s *store.Store, decide func(store.Registry) (store.Change, error)) {
	t.Helper()
	if err := s.Update(t.Context(), "", decide); err != nil {
		t.Fatal(err)
	}
}

func setLive(version int, pinned bool) func(store.Registry) (store.Change, error) {
	return func(store.Registry) (store.Change, error) { return store.Change{Live: version, Pinned: pinned}, nil }
}

func syncModel(t *testing.T, s *store.Store, held *store.Live) *store.Live {
	t.Helper()
	live, err := s.SyncModel(t.Context(), held)
	if err != nil {
		t.Fatal(err)
	}
	return live
}

// checkTheta reads in one step what other programs read, and returns the live version.
func checkTheta(t *testing.T, client redis.UniversalClient, namespace string) string {
	t.Helper()
	ctx, key, pipe := t.Context(), namespace+":{model}:", client.TxPipeline()
	current, kind, types, theta := pipe.Get(ctx, key+"current"), pipe.Get(ctx, key+"kind"), pipe.SMembers(ctx, key+"types"), pipe.HGetAll(ctx, key+"theta:checkout")
	triggers, delays := pipe.HGetAll(ctx, key+"triggers:checkout"), pipe.HGetAll(ctx, key+"delays:checkout")
	if _, err := pipe.Exec(ctx); err != nil {
		t.Fatal(err)
	}
	own := "type " + current.Val()
	if !maps.Equal(triggers.Val(), map[string]string{own: "0.5"}) || !maps.Equal(delays.Val(), map[string]string{own: current.Val()}) {
		t.Fatalf("version %s has triggers %q and delays %q", current.Val(), triggers.Val(), delays.Val())
	}
	if kind.Val() != "probability" || !slices.Equal(slices.Sorted(slices.Values(types.Val())), []string{"checkout", own}) || !maps.Equal(theta.Val(), map[string]string{own: current.Val()}) {
		t.Fatalf("version %s has kind %q, types %q and θ %q", current.Val(), kind.Val(), types.Val(), theta.Val())
	}
	return current.Val()
}

func TestThetaAndWeightsNeverComeFromDifferentVersions(t *testing.T) {
	options := storetest.Options(t)
	s, client := storetest.Open(t, options), storetest.Client(t, options)
	update(t, s, publishNext)
	const writers, each = 3, 15
	var writing sync.WaitGroup
	defer writing.Wait()
	for range writers {
		writing.Go(func() {
			for range each {
				if err := s.Update(t.Context(), "", publishNext); err != nil {
					t.Error(err)
				}
			}
		})
	}
	for checkTheta(t, client, options.Namespace) != strconv.Itoa(1+writers*each) && !t.Failed() {
		if live, err := s.SyncModel(t.Context(), nil); err == nil && string(live.File) != strconv.Itoa(live.Version) {
			t.Fatalf("version %d has the file %q", live.Version, live.File)
		}
	}
	if keys := client.Keys(t.Context(), options.Namespace+":{model}:theta:*").Val(); len(keys) != 2 {
		t.Errorf("types that vanished left their θ: %q", keys)
	}
}

func TestTwentyVersionsAreKeptAndAlwaysTheLiveOne(t *testing.T) {
	s := storetest.New(t)
	update(t, s, publishNext)
	for range 24 {
		update(t, s, func(state store.Registry) (store.Change, error) {
			return store.Change{Add: numbered(state.Newest + 1), Live: 1, Pinned: true}, nil
		})
	}
	versions, err := s.Versions(t.Context())
	if err != nil || len(versions) != 20 || versions[0].Number != 1 || !versions[0].Served || versions[1].Number != 7 || versions[1].Served {
		t.Errorf("kept %+v, %v", versions, err)
	}
	if err := s.Update(t.Context(), "", setLive(6, false)); !errors.Is(err, store.ErrNoVersion) {
		t.Errorf("making a dropped version live gave %v", err)
	}
	if live := syncModel(t, s, nil); live.Version != 1 || !live.Pinned {
		t.Errorf("a failed change left %+v", live)
	}
}

func TestAProcessorPutsBackTheModelAndPinThatRedisLost(t *testing.T) {
	options := storetest.Options(t)
	s, client := storetest.Open(t, options), storetest.Client(t, options)
	if live := syncModel(t, s, nil); live != nil {
		t.Fatalf("an empty registry gave %+v", live)
	}
	update(t, s, publishNext)
	outdated := syncModel(t, s, nil)
	update(t, s, publishNext)
	update(t, s, publishNext)
	update(t, s, setLive(2, true))
	held := syncModel(t, s, outdated)
	client.Del(t.Context(), client.Keys(t.Context(), options.Namespace+":*").Val()...)
	for _, processor := range []*store.Live{outdated, held, outdated} {
		syncModel(t, s, processor)
	}
	if live := syncModel(t, s, nil); live.Version != 2 || !live.Pinned || live.Newest != 3 || checkTheta(t, client, options.Namespace) != "2" {
		t.Errorf("Redis holds %+v", live)
	}
	if syncModel(t, s, held) != held {
		t.Error("an unchanged model was read again")
	}
}

func TestALearnerThatWasReplacedPublishesNothing(t *testing.T) {
	options := storetest.Options(t)
	s, client, ctx := storetest.Open(t, options), storetest.Client(t, options), t.Context()
	paused, next, activity := store.NewLease(), store.NewLease(), json.RawMessage("{}")
	acquire := func(lease store.Lease, want bool) {
		t.Helper()
		if held, err := s.Acquire(ctx, lease, activity, time.Hour); held != want || err != nil {
			t.Fatalf("held is %t, %v", held, err)
		}
	}
	acquire(paused, true)
	acquire(next, false)
	err := s.Update(ctx, paused, func(state store.Registry) (store.Change, error) {
		client.Del(ctx, options.Namespace+":{model}:lease") // it expires just before the write
		acquire(next, true)
		return publishNext(state)
	})
	if renewal := s.Renew(ctx, paused, activity, time.Hour); !errors.Is(err, store.ErrLeaseLost) || !errors.Is(renewal, store.ErrLeaseLost) || syncModel(t, s, nil) != nil {
		t.Fatalf("publishing gave %v, and renewing %v", err, renewal)
	}
	if err := errors.Join(s.Release(ctx, paused), s.Update(ctx, next, publishNext), s.Release(ctx, next)); err != nil {
		t.Fatal(err)
	}
	acquire(paused, true)
}

func TestTheFirstRegistryFormatStillOpens(t *testing.T) {
	options := storetest.Options(t)
	s, client, key := storetest.Open(t, options), storetest.Client(t, options), options.Namespace+":{model}:"
	for name, value := range map[string]string{
		"format": "1", "current": "4", "newest": "5", "pinned": "1", "revision": "1700000000000000", "file:4": "weights", "info:4": "{}",
		"graph:4": `{"kind":"offspring","types":["a","b"],"edges":[{"cause":1,"effect":0,"theta":0.5}]}`,
	} {
		client.Set(t.Context(), key+name, value, 0)
	}
	live := syncModel(t, s, nil)
	if live.Version != 4 || live.Newest != 5 || !live.Pinned || string(live.File) != "weights" || live.Graph.Edges[0] != (store.Edge{Cause: 1, Theta: 0.5}) {
		t.Errorf("read %+v", live)
	}
	client.Set(t.Context(), key+"format", "2", 0)
	if again, err := s.SyncModel(t.Context(), live); again != live || err == nil {
		t.Errorf("a newer format gave %+v, %v", again, err)
	}
}
