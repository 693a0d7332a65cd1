package online_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/storetest"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/eval"
	"github.com/nextwhen/nextwhen/model/families"
	"github.com/nextwhen/nextwhen/online"
	"github.com/nextwhen/nextwhen/store"
)

// site is a Redis with two partitions, whose owners the test plays.
type site struct {
	*testing.T
	options store.Options
	store   *store.Store
	owners  []*storetest.Owner
	now     event.Time
}

func newSite(t *testing.T) *site {
	t.Parallel()
	s := &site{T: t, options: storetest.Options(t), now: epoch}
	s.store = storetest.Open(t, s.options)
	for partition := range 2 {
		s.owners = append(s.owners, storetest.NewOwner(t, s.store, partition, 2, event.DefaultLimits()))
	}
	return s
}

func (s *site) send(events []event.Event) {
	for _, owner := range s.owners {
		owner.ReadRule()
	}
	for _, e := range events {
		s.owners[e.User[len(e.User)-1]%2].Add(e)
		s.now = max(s.now, e.Time)
	}
	for _, owner := range slices.Backward(s.owners) { // the first makes both known
		owner.Apply()
	}
}

func (s *site) sendCycles(users, each int) {
	s.send(cycle(uint64(s.now), s.now, users, each, "a", "b", "c"))
}

// start runs a learner until the test ends, or stop is called.
func (s *site) start(config online.Config) (stop func()) {
	ctx, cancel := context.WithCancel(s.Context())
	var running sync.WaitGroup
	running.Go(func() {
		if err := online.NewLearner(s.store, config).Run(ctx); err != nil {
			s.Error(err)
		}
	})
	stop = func() { cancel(); running.Wait() }
	s.Cleanup(stop)
	return stop
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (s *site) eventually(what string, holds func() bool) {
	s.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			s.Fatalf("gave up waiting for %s; the last run is %+v", what, s.status().LastRun)
		}
	}
}

func (s *site) status() online.Status { return must(online.ReadStatus(s.Context(), s.store)) }

func (s *site) awaitRun(number int) *online.Run {
	s.Helper()
	s.eventually(fmt.Sprint("run ", number), func() bool { return s.status().LastRun != nil && s.status().LastRun.Number >= number })
	return s.status().LastRun
}

func (s *site) ask(request online.Request) string {
	return must(online.Ask(s.Context(), s.store, request))
}

func (s *site) await(id string) online.Run {
	return must(online.Await(s.Context(), s.store, id, func(float64) {}))
}

func (s *site) retrain(want online.Verdict, live int) online.Run {
	s.Helper()
	run := s.await(s.ask(online.Request{}))
	if got := s.status().Model.Version; run.Verdict != want || got != live {
		s.Fatalf("version %d is live, after %+v", got, run)
	}
	return run
}

// published returns a site whose learner has made its first version.
func published(t *testing.T, config online.Config) *site {
	s := newSite(t)
	s.sendCycles(300, 10)
	s.start(config)
	if run := s.awaitRun(1); run.Trigger != online.MoreData || run.Verdict != online.Published || run.Version != 1 {
		t.Fatalf("the first run is %+v", run)
	}
	return s
}

// holding returns a configuration whose fits, after the first, each wait to be let go.
func holding() (config online.Config, entered, release chan struct{}) {
	config, entered, release = testConfig(), make(chan struct{}, 10), make(chan struct{})
	config.Fit = func(ctx context.Context, job model.Job, o families.Options) (*families.Snapshot, error) {
		if job.Warm != nil {
			entered <- struct{}{}
			select {
			case <-release:
			case <-ctx.Done():
			}
		}
		return families.Fit(ctx, job, o)
	}
	return config, entered, release
}

func TestTheTimerRunsOnlyOnNewData(t *testing.T) {
	config := testConfig()
	config.Settings.Every = time.Millisecond
	s := published(t, config)
	if run := s.retrain(online.Published, 2); run.Number != 2 {
		t.Errorf("with no new events, the next run was number %d", run.Number)
	}
	s.sendCycles(1, 3)
	if run := s.awaitRun(3); run.Trigger != online.Timer || run.WarmFrom != 2 || run.Gate.Live == nil || run.Gate.Baseline == nil {
		t.Errorf("with new events: %+v", run)
	}
}

func TestAskingWithoutALearnerFails(t *testing.T) {
	s := newSite(t)
	if _, err := online.Ask(t.Context(), s.store, online.Request{}); !errors.Is(err, online.ErrNoLearner) || len(must(s.store.Requests(t.Context()))) != 0 {
		t.Errorf("got %v", err)
	}
}

func TestOverlappingRequestsMergeByKind(t *testing.T) {
	config, entered, release := holding()
	s := published(t, config)
	first := s.ask(online.Request{})
	<-entered
	joining := s.ask(online.Request{})
	s.eventually("a request to join the run", func() bool {
		running := s.status().Learner.Running
		return running != nil && slices.Contains(running.Requests, joining)
	})
	s.sendCycles(1, 3)
	second, dry, third := s.ask(online.Request{}), s.ask(online.Request{DryRun: true, FromScratch: true}), s.ask(online.Request{})
	close(release)
	if a, b, c := s.await(first), s.await(second), s.await(third); a.Version != 2 || s.await(joining).Version != 2 || b.Version != 3 || c.Number != b.Number {
		t.Errorf("the requests got versions %d, %d and %d", a.Version, b.Version, c.Version)
	}
	if run := s.await(dry); run.Verdict != online.Passed || run.WarmFrom != 0 || run.Gate.Live == nil || len(must(online.Versions(t.Context(), s.store))) != 3 {
		t.Errorf("the dry run is %+v", run)
	}
}

func TestARunThatNobodyAskedForGivesWayToARequestOnNewerData(t *testing.T) {
	config, entered, release := holding()
	s := published(t, config)
	s.sendCycles(300, 10)
	<-entered
	s.sendCycles(1, 3)
	id := s.ask(online.Request{})
	s.eventually("the request's own run", func() bool {
		running := s.status().Learner.Running
		return running != nil && running.Trigger == online.Requested
	})
	close(release)
	if run := s.await(id); run.Number != 2 || run.Log.Added != 6003 {
		t.Errorf("the run is %+v", run)
	}
}

func TestARollbackHoldsUntilUnpinned(t *testing.T) {
	s, ctx := published(t, testConfig()), t.Context()
	if _, err := online.Rollback(ctx, s.store, 0); err == nil {
		t.Error("rolled back from the first version")
	}
	s.retrain(online.Published, 2)
	if v := must(online.Rollback(ctx, s.store, 0)); v.Version != 1 || !v.Pinned {
		t.Fatalf("rolled back to %+v", v)
	}
	s.retrain(online.Waiting, 1)
	if s.retrain(online.Waiting, 1); s.status().Waiting != 4 {
		t.Errorf("version %d waits", s.status().Waiting)
	}
	if v := must(online.Promote(ctx, s.store, 0)); v.Version != 4 || !v.Pinned {
		t.Errorf("promoted %+v", v)
	}
	if v := must(online.Rollback(ctx, s.store, 0)); v.Version != 2 {
		t.Errorf("rolled back to version %d, which never served", v.Version)
	}
	must(online.Unpin(ctx, s.store))
	s.retrain(online.Published, 5)
}

func TestARunDoesNotReplaceAVersionThatItNeverMet(t *testing.T) {
	config, entered, release := holding()
	s := published(t, config)
	id := s.ask(online.Request{})
	<-entered
	snapshot, _, err := online.Load(t.Context(), s.store, 0)
	must(online.Import(t.Context(), s.store, must(snapshot, err), online.ImportLive))
	close(release)
	if run := s.await(id); run.Verdict != online.Waiting || run.Version != 3 || s.status().Model.Version != 2 {
		t.Errorf("the run is %+v", run)
	}
}

func TestARefusalIsRecordedAndChangesNothing(t *testing.T) {
	config := testConfig()
	config.Fit = func(ctx context.Context, job model.Job, o families.Options) (*families.Snapshot, error) {
		if job.Warm != nil {
			return fitShuffled(ctx, job, o)
		}
		return families.Fit(ctx, job, o)
	}
	s := published(t, config)
	if run := s.retrain(online.Refused, 1); run.Gate.Live.Gain > -0.3 || len(must(online.Versions(t.Context(), s.store))) != 1 {
		t.Errorf("the run is %+v", run)
	}
}

func TestADamagedVersionIsNeverPromotedAndARunReplacesIt(t *testing.T) {
	s := published(t, testConfig())
	s.retrain(online.Published, 2)
	for _, version := range []string{"1", "2"} {
		storetest.Client(t, s.options).SetRange(t.Context(), s.options.Namespace+":{model}:file:"+version, 200, "damage")
	}
	if _, err := online.Promote(t.Context(), s.store, 1); !errors.Is(err, store.ErrDamagedVersion) {
		t.Errorf("promoting gave %v", err)
	}
	if run := s.retrain(online.Published, 3); run.WarmFrom != 0 {
		t.Errorf("the run started from version %d", run.WarmFrom)
	}
}

func TestADamagedLogStopsNeitherLearningNorErasure(t *testing.T) {
	s := published(t, testConfig())
	client := storetest.Client(t, s.options)
	client.LPush(t.Context(), s.options.Namespace+":{1}:log", "\x03 a flipped bit, and an id")
	s.retrain(online.Published, 2)
	s.owners[0].Forget("u0")
	s.owners[0].Apply()
	if err := online.Erase(t.Context(), s.store); err != nil || client.LLen(t.Context(), s.options.Namespace+":{1}:log").Val() != 0 {
		t.Errorf("erasing gave %v", err)
	}
}

func TestAStandbyAnswersTheRequestOfALearnerThatStopped(t *testing.T) {
	s := newSite(t)
	s.sendCycles(300, 10)
	config, entered, _ := holding()
	stop := s.start(config)
	s.awaitRun(1)
	var fits atomic.Int32
	standby := testConfig()
	standby.Fit = func(ctx context.Context, job model.Job, o families.Options) (*families.Snapshot, error) {
		fits.Add(1)
		return families.Fit(ctx, job, o)
	}
	s.start(standby)
	id := s.ask(online.Request{})
	<-entered
	if fits.Load() != 0 {
		t.Error("two learners worked at once")
	}
	stop()
	if run := s.await(id); run.Number != 2 || run.Version != 2 || fits.Load() == 0 {
		t.Errorf("after %d fits, the run is %+v", fits.Load(), run)
	}
}

func TestARunStopsAtALaggingPartitionAndIsRepeatedWhenItCatchesUp(t *testing.T) {
	s := newSite(t)
	watermark := epoch + event.Time(5*time.Minute)
	s.owners[0].State.Watermark = epoch + 1 // idle, and not behind
	s.owners[1].State.Backlog, s.owners[1].State.Watermark = true, watermark
	s.sendCycles(300, 10)
	s.start(testConfig())
	if w := s.awaitRun(1).Window; !w.Until.Equal(watermark.UTC()) || w.Ahead < 1000 {
		t.Errorf("the window is %+v", w)
	}
	s.owners[1].State.Backlog = false
	s.send(nil)
	if w := s.awaitRun(2).Window; w.Events < 2690 {
		t.Errorf("the window is %+v", w)
	}
}

func TestADropInLiveQualityStartsARun(t *testing.T) {
	config := testConfig()
	config.Settings.Every = 5 * time.Second
	s := published(t, config)
	snapshot, _, err := online.Load(t.Context(), s.store, 0)
	score := func(order ...string) *online.Quality {
		log := logOf(event.NewTypes(), cycle(3, epoch, 1, 601, order...))
		monitor := eval.NewMonitor(must(snapshot, err).Model, snapshot.Poisson, snapshot.Limits, log.Types)
		sums := store.Quality{}
		for _, h := range log.Sequences[0].Windows(snapshot.Limits) {
			monitor.Observe(&h)
			for name, sum := range monitor.Drain() {
				sums[name] += sum
			}
		}
		before := s.status().Quality
		if err := s.store.AddQuality(t.Context(), 1, sums); err != nil {
			t.Fatal(err)
		}
		s.eventually("the learner to look", func() bool {
			activity := string(must(s.store.Activity(t.Context())))
			return strings.Contains(activity, "recent") && (before == nil || *before != *s.status().Quality)
		})
		return s.status().Quality
	}
	q := score("a", "b", "c")
	if q.Events != 600 || q.Accuracy < 0.9 || q.Confidence < 0.9 || q.Baseline.Accuracy > 0.4 || q.LogLikelihood < q.Baseline.LogLikelihood+0.5 {
		t.Errorf("the quality is %+v", q)
	}
	if q = score("c", "b", "a"); q.Accuracy > 0.1 {
		t.Errorf("after the change, the quality is %+v", q)
	}
	s.sendCycles(1, 3)
	if run := s.awaitRun(2); run.Trigger != online.QualityDrop || !strings.Contains(run.Cause, "log-likelihood fell") {
		t.Errorf("the run is %+v", run)
	}
}
