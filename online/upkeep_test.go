package online_test

import (
	"slices"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/online"
	"github.com/nextwhen/nextwhen/store"
)

// trimmed starts a learner with the given bounds, and returns the log once it has been rewritten.
func (s *site) trimmed(window time.Duration, windowEvents, maxEvents int) *store.TrainingLog {
	config := testConfig()
	config.Settings = online.Settings{Every: time.Hour, Window: window, WindowEvents: windowEvents, MaxEvents: maxEvents}
	defer s.start(config)()
	s.eventually("a rewrite", func() bool { return must(s.store.LogSize(s.Context(), 2)).Fresh == 0 })
	return must(s.store.ReadLog(s.Context(), 2, config.Limits))
}

func oldest(log *store.TrainingLog) event.Time {
	var starts []event.Time
	for _, s := range log.Sequences {
		starts = append(starts, s.Entries[s.Context].Time)
	}
	return slices.Min(starts)
}

func TestASlowStreamKeepsItsNewestEventsBeyondTheWindow(t *testing.T) {
	s := newSite(t)
	s.sendCycles(2, 3000)
	if log := s.trimmed(time.Hour, 2000, 100_000); log.Events() < 2000 || log.Events() > 2008 || log.Size.Entries != log.Events()+2*63 || log.Share != 1 {
		t.Errorf("the log keeps %d events in %d entries, of a share of %v", log.Events(), log.Size.Entries, log.Share)
	}
}

func TestAFasterStreamKeepsItsWindow(t *testing.T) {
	s := newSite(t)
	s.sendCycles(2, 3000)
	if span := time.Duration(s.now - oldest(s.trimmed(30*time.Hour, 1000, 100_000))); (span - 30*time.Hour).Abs() > 15*time.Minute {
		t.Errorf("the log spans %v", span)
	}
}

func TestAFullLogKeepsAShareOfUsersWholeAndWidensWhenTrafficFalls(t *testing.T) {
	s := newSite(t)
	s.sendCycles(2000, 10)
	log := s.trimmed(24*time.Hour, 1000, 5000)
	if log.Size.Entries > 4000 || log.Size.Entries < 3900 || log.Events() != 10*len(log.Sequences) || log.Share < 0.17 || log.Share > 0.23 {
		t.Errorf("the log keeps %d events of %d users, a share of %v", log.Events(), len(log.Sequences), log.Share)
	}
	s.now += event.Time(100 * 24 * time.Hour)
	s.sendCycles(2000, 4)
	if size := must(s.store.LogSize(t.Context(), 2)); size.Fresh != 4*len(log.Sequences) {
		t.Errorf("processors logged %d entries for %d kept users", size.Fresh, len(log.Sequences))
	}
	if wider := s.trimmed(24*time.Hour, 1000, 50_000); wider.Share != 1 || wider.Events() != 4*len(log.Sequences) {
		t.Errorf("the log keeps %d events, and a share of %v", wider.Events(), wider.Share)
	}
}

func TestAFullLogOfFewUsersDropsTheOldest(t *testing.T) {
	s := newSite(t)
	s.sendCycles(4, 3000)
	log := s.trimmed(30*24*time.Hour, 1000, 5000)
	if end, _ := log.End(); log.Size.Entries > 4000 || log.Size.Entries < 3900 || len(log.Sequences) != 4 || log.Share != 1 || end != s.now {
		t.Errorf("the log keeps %d entries of %d users, a share of %v", log.Size.Entries, len(log.Sequences), log.Share)
	}
}
