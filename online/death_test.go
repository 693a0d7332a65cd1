package online_test

import (
	"context"
	"encoding/json"
	"strings"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/internal/storetest"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
	"github.com/nextwhen/nextwhen/online"
	"github.com/nextwhen/nextwhen/store"
)

// dieInARun leaves in Redis what a learner does that is killed while it answers some requests.
func (s *site) dieInARun(requests ...string) {
	lease := store.NewLease()
	must(s.store.Acquire(s.Context(), lease, json.RawMessage("{}"), time.Minute))
	if err := s.store.MarkRunning(s.Context(), lease, must(json.Marshal(online.Run{Started: time.Now(), Trigger: online.Requested, Requests: requests}))); err != nil {
		s.Fatal(err)
	}
	storetest.Client(s, s.options).Del(s.Context(), s.options.Namespace+":{model}:lease")
}

func TestARunThatKilledItsProcessIsRetriedWithAGrowingPause(t *testing.T) {
	s := newSite(t)
	s.sendCycles(300, 10)
	if err := s.store.AddRequest(t.Context(), "fatal", json.RawMessage("{}")); err != nil {
		t.Fatal(err)
	}
	for i, pause := range []time.Duration{5 * time.Second, 30 * time.Second, 3 * time.Minute} {
		before := time.Now()
		s.dieInARun("fatal")
		stop := s.start(testConfig())
		run := s.awaitRun(i + 1)
		stop()
		if d := run.Death; run.Verdict != online.Failed || d == nil || d.InARow != i+1 || d.Retry.Before(before.Add(pause)) || d.Retry.After(time.Now().Add(pause)) {
			t.Fatalf("death %d is recorded as %+v, %+v", i+1, run, d)
		}
		if _, waits := must(s.store.Requests(t.Context()))["fatal"]; waits != (i == 0) {
			t.Errorf("after death %d, the request waits: %v", i+1, waits)
		}
	}
	s.start(testConfig())
	if run := s.retrain(online.Published, 1); run.Number != 4 || run.Trigger != online.Requested {
		t.Errorf("a new request within the pause gave %+v", run)
	}
}

func TestARunIsRetriedUnaskedOnceThePauseIsOver(t *testing.T) {
	s := newSite(t)
	s.sendCycles(300, 10)
	s.dieInARun()
	s.start(testConfig())
	run := s.awaitRun(2)
	death := must(online.Runs(t.Context(), s.store, 2))[1].Death
	if run.Trigger != online.Retry || run.Verdict != online.Published || run.Started.Before(death.Retry) {
		t.Errorf("after %+v came %+v", death, run)
	}
}

func TestAPanicEndsAsAFailedRunAndNotAsADeath(t *testing.T) {
	config := testConfig()
	config.Fit = func(context.Context, model.Job, families.Options) (*families.Snapshot, error) { panic("in the fit") }
	outside := testConfig()
	outside.Fit = func(context.Context, model.Job, families.Options) (*families.Snapshot, error) {
		return &families.Snapshot{}, nil
	}
	for _, config := range []online.Config{config, outside} {
		t.Run("", func(t *testing.T) {
			s := newSite(t)
			s.sendCycles(300, 10)
			stop := s.start(config)
			if run := s.awaitRun(1); run.Verdict != online.Failed || !strings.Contains(run.Reason, "panicked") || run.Death != nil {
				t.Errorf("the run is %+v", run)
			}
			stop()
			s.start(testConfig())
			if run := s.retrain(online.Published, 1); run.Number != 2 {
				t.Errorf("the next run is %+v", run)
			}
		})
	}
}
