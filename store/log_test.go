package store_test

import (
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/storetest"
	"github.com/nextwhen/nextwhen/store"
)

func keepRule(rule store.LogRule) store.LogRule { return rule }

func readLog(t *testing.T, s *store.Store, limits event.Limits) *store.TrainingLog {
	t.Helper()
	log, err := s.ReadLog(t.Context(), 1, limits)
	if err != nil {
		t.Fatal(err)
	}
	return log
}

func rewriteLog(t *testing.T, s *store.Store, limits event.Limits, change func(store.LogRule) store.LogRule) {
	t.Helper()
	if err := s.RewriteLog(t.Context(), readLog(t, s, limits), change); err != nil {
		t.Fatal(err)
	}
}

// spell writes a history in a way that does not depend on its type table.
func spell(h event.History, types *event.Types) string {
	text := fmt.Sprint(h.Dropped, " before ", h.Before, ":")
	for _, e := range h.Entries {
		text += fmt.Sprint(" ", types.Name(e.Type), e.Time)
	}
	return text
}

// samples returns what the log says that serving saw after each event, by user and time.
func samples(log *store.TrainingLog, limits event.Limits) map[string]string {
	seen := map[string]string{}
	for _, sequence := range log.Sequences {
		for _, h := range sequence.Windows(limits) {
			seen[fmt.Sprint(sequence.User, "@", h.Last().Time)] = spell(h, log.Types)
		}
	}
	return seen
}

func TestATrainingSampleEqualsWhatServingSaw(t *testing.T) {
	options, round := storetest.Options(t), 0
	namespace := options.Namespace
	rapid.Check(t, func(r *rapid.T) {
		round++
		options.Namespace = fmt.Sprint(namespace, round)
		s := storetest.Open(t, options)
		defer s.Close()
		limits := event.Limits{Events: rapid.IntRange(1, 5).Draw(r, "events"), Idle: 25}
		stale := rapid.Bool().Draw(r, "stale rule")
		owner := storetest.NewOwner(t, s, 0, 1, limits)
		served, due, now := map[string]string{}, map[string]event.Event{}, event.Time(-40)
		for range rapid.IntRange(1, 6).Draw(r, "batches") {
			for range rapid.IntRange(1, 25).Draw(r, "size") {
				now += event.Time(rapid.IntRange(1, 4).Draw(r, "gap"))
				e := event.Event{User: fmt.Sprint("u", rapid.IntRange(0, 5).Draw(r, "user")), Type: rapid.StringMatching("[a-c]").Draw(r, "type"), Time: now}
				name := fmt.Sprint(e.User, "@", now)
				if served[name] = spell(owner.Add(e), owner.Types); store.UserPlace(e.User) < owner.Rule.Share() {
					due[name] = e
				}
			}
			owner.Apply()
			if stale {
				owner.ReadRule()
			}
			share, from := rapid.Float64Range(0.3, 1).Draw(r, "share"), now-event.Time(rapid.IntRange(0, 90).Draw(r, "window"))
			switch rapid.IntRange(0, 2).Draw(r, "rewrite") {
			case 0:
				rewriteLog(t, s, limits, func(rule store.LogRule) store.LogRule { return rule.Narrow(share, from) })
				for name, e := range due {
					if e.Time < from || store.UserPlace(e.User) >= share {
						delete(due, name)
					}
				}
			case 1:
				rewriteLog(t, s, limits, func(rule store.LogRule) store.LogRule { return rule.Widen(share, now+1) })
			}
			if !stale {
				owner.ReadRule()
			}
		}
		got := samples(readLog(t, s, limits), limits)
		for name, history := range got {
			if history != served[name] {
				r.Fatalf("after %s, training sees %q and serving saw %q", name, history, served[name])
			}
		}
		if !stale && len(got) != len(due) {
			r.Fatalf("the log yields %d samples, and its rule keeps %d events", len(got), len(due))
		}
	})
}

func TestLateEventsAndRepeatsAreLoggedAsHistoriesTakeThem(t *testing.T) {
	s, limits := storetest.New(t), event.DefaultLimits()
	owner := storetest.NewOwner(t, s, 0, 1, limits)
	for _, e := range []event.Event{{Type: "a", Time: 30, ID: 7}, {Type: "b", Time: 10}, {Type: "a", Time: 30, ID: 7}, {Type: "c", Time: 10}} {
		e.User, e.Undated = "u", true
		owner.Add(e)
	}
	owner.Apply()
	log := readLog(t, s, limits)
	if got := spell(log.Sequences[0].History, log.Types); got != "0 before 0: b10 c10 a30" || log.Size.Entries != 3 || !log.Undated {
		t.Errorf("the log holds %q, counts %d, undated %t", got, log.Size.Entries, log.Undated)
	}
}

func TestAForgottenUserIsUnseenAtOnceAndThenErased(t *testing.T) {
	options, limits := storetest.Options(t), event.DefaultLimits()
	s := storetest.Open(t, options)
	owner := storetest.NewOwner(t, s, 0, 1, limits)
	for at := range event.Time(4) {
		owner.Add(event.Event{User: []string{"alice", "bob"}[at%2], Type: "a", Time: at})
		if owner.Apply(); at == 1 {
			rewriteLog(t, s, limits, keepRule)
		}
	}
	owner.Forget("alice")
	owner.Apply()
	if log := readLog(t, s, limits); len(log.Sequences) != 1 || log.Sequences[0].User != "bob" || !log.Size.Forgotten {
		t.Fatalf("the log holds %+v", log)
	}
	rewriteLog(t, s, limits, keepRule)
	client, prefix := storetest.Client(t, options), options.Namespace+":{0}:"
	stored := strings.Join(slices.Concat(client.LRange(t.Context(), prefix+"log", 0, -1).Val(), client.LRange(t.Context(), prefix+"log:base", 0, -1).Val()), "")
	if strings.Contains(stored, "alice") || !strings.Contains(stored, "bob") {
		t.Errorf("Redis holds %q", stored)
	}
	if size := readLog(t, s, limits).Size; size != (store.LogSize{Entries: 2, Added: 4}) {
		t.Errorf("the size is %+v", size)
	}
}

func TestARewriteKeepsLaterEventsAndYieldsToAnEarlierRewrite(t *testing.T) {
	s, limits := storetest.New(t), event.DefaultLimits()
	owner := storetest.NewOwner(t, s, 0, 1, limits)
	owner.Add(event.Event{User: "u", Type: "a", Time: 1})
	owner.Apply()
	first, second := readLog(t, s, limits), readLog(t, s, limits)
	owner.Add(event.Event{User: "u", Type: "b", Time: 2})
	owner.Apply()
	if err := s.RewriteLog(t.Context(), first, keepRule); err != nil {
		t.Fatal(err)
	}
	if err := s.RewriteLog(t.Context(), second, keepRule); !errors.Is(err, store.ErrLogChanged) {
		t.Errorf("a second rewrite gave %v", err)
	}
	if log := readLog(t, s, limits); spell(log.Sequences[0].History, log.Types) != "0 before 0: a1 b2" || log.Size.Fresh != 1 {
		t.Errorf("the log holds %+v", log)
	}
}

func TestALogThatNobodyTrimsStaysBoundedAndTrue(t *testing.T) {
	s, limits := storetest.New(t), event.Limits{Events: 4}
	owner := storetest.NewOwner(t, s, 0, 64, limits)
	user, served := strings.Repeat("u", 1<<19), map[event.Time]string{}
	const events = 40 // 20 MiB
	for at := range event.Time(events) {
		served[at] = spell(owner.Add(event.Event{User: user, Type: "a", Time: at}), owner.Types)
		owner.Apply()
	}
	log := readLog(t, s, limits)
	size, err := s.LogSize(t.Context(), 64)
	if kept := len(log.Sequences[0].Entries); err != nil || kept > 32 || !size.Crowded || log.Events() < 16 {
		t.Errorf("the log keeps %d events, %d of them to learn from; %+v, %v", kept, log.Events(), size, err)
	}
	for _, h := range log.Sequences[0].Windows(limits) {
		if got, want := spell(h, log.Types), served[h.Last().Time]; got != want {
			t.Errorf("training sees %q and serving saw %q", got, want)
		}
	}
}

// formatOne names the types a and b. It holds: u's sequence of one event, after
// five dropped ones; a further event of u; and an event of v, who is then forgotten.
const formatOne = "\x01\x00\x02\x01a\x01b" + "s\x01u\x00\x05\x14\x01\x00\x14" + "e\x01u\x06\x01\x0a" + "e\x01v\x00\x00\x01" + "f\x01v"

func readChunk(t *testing.T, options store.Options, chunk string) (*store.TrainingLog, error) {
	client, key := storetest.Client(t, options), options.Namespace+":{0}:log"
	if err := errors.Join(client.Del(t.Context(), key).Err(), client.RPush(t.Context(), key, chunk).Err()); err != nil {
		t.Fatal(err)
	}
	return storetest.Open(t, options).ReadLog(t.Context(), 1, event.Limits{Events: 2})
}

func TestTheFirstLogFormatStillOpens(t *testing.T) {
	options := storetest.Options(t)
	log, err := readChunk(t, options, formatOne)
	if err != nil {
		t.Fatal(err)
	}
	if got, want := samples(log, event.Limits{Events: 2}), map[string]string{"u@25": "5 before 10: a20 b25"}; !reflect.DeepEqual(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

// formatTwo holds one event of u, of type a, with an id and a category.
const formatTwo = "\x02\x01" + "e\x01u\x00" + "\x01\x0f\x14\x00\x01a" + "\x07\x00\x00\x00" + "\x01\x00\x01\x01c\x01x" + "\xc8\x29\xc0\xeb"

func TestTheSecondLogFormatOpensUnlessABitIsFlipped(t *testing.T) {
	options := storetest.Options(t)
	log, err := readChunk(t, options, formatTwo)
	if err != nil || len(log.Sequences) != 1 {
		t.Fatalf("got %+v, %v", log, err)
	}
	if e := log.Sequences[0].Last(); spell(log.Sequences[0].History, log.Types) != "0 before 0: a10" || e.ID != 7 || e.Attributes.All()[0] != event.NewCategory("c", "x") {
		t.Errorf("the event is %+v", e)
	}
	for bit := range 8 * len(formatTwo) {
		flipped := []byte(formatTwo)
		flipped[bit/8] ^= 1 << (bit % 8)
		if log, err := readChunk(t, options, string(flipped)); err != nil || log.Damaged != 1 {
			t.Fatalf("bit %d gave %+v, %v", bit, log, err)
		}
	}
}

func TestADamagedChunkCostsOnlyWhatCameBeforeIt(t *testing.T) {
	for _, damage := range []string{formatOne[:len(formatOne)-1], "text", "", "\x03" + formatOne[1:]} {
		options, limits := storetest.Options(t), event.Limits{Events: 2}
		s, raw := storetest.Open(t, options), storetest.Client(t, options)
		owner := storetest.NewOwner(t, s, 0, 1, limits)
		for i, user := range []string{"before", "before", "after", "after"} {
			owner.Add(event.Event{User: user, Type: "a", Time: event.Time(i)})
			if owner.Apply(); i == 1 {
				raw.RPush(t.Context(), options.Namespace+":{0}:log", damage)
			}
		}
		raw.HSet(t.Context(), options.Namespace+":{0}:log:meta", "rule", "{")
		for _, damaged := range []int{1, 0} {
			log, err := s.ReadLog(t.Context(), 1, limits)
			if err != nil || log.Damaged != damaged || len(log.Sequences) != 1 || log.Sequences[0].User != "after" || len(log.Sequences[0].Entries) != 2 {
				t.Fatalf("%q gave %+v, %v", damage, log, err)
			}
			if err := s.RewriteLog(t.Context(), log, func(rule store.LogRule) store.LogRule { return rule }); err != nil {
				t.Fatal(err)
			}
		}
	}
}

func TestAStrayTimeDoesNotChangeTheKindOfALog(t *testing.T) {
	for _, undated := range []bool{false, true} {
		s, limits := storetest.Open(t, storetest.Options(t)), event.DefaultLimits()
		owner := storetest.NewOwner(t, s, 0, 1, limits)
		// The first chunk holds a stray alone, and each other one has one among five.
		for i := range 21 {
			if owner.Add(event.Event{User: "u", Type: "a", Time: event.Time(i), Undated: undated != (i%5 == 0)}); i%5 == 0 {
				owner.Apply()
			}
		}
		if log, err := s.ReadLog(t.Context(), 1, limits); err != nil || log.Undated != undated {
			t.Errorf("with most events undated: %v, got %+v, %v", undated, log, err)
		}
	}
}

func FuzzReadLog(f *testing.F) {
	f.Add(formatOne)
	f.Add(formatTwo)
	options := storetest.Options(f)
	f.Fuzz(func(t *testing.T, chunk string) {
		log, err := readChunk(t, options, chunk)
		if err == nil {
			samples(log, event.Limits{Events: 2})
		} else {
			t.Error(err)
		}
	})
}

func TestARuleMergesItsBandsAsTimePasses(t *testing.T) {
	rule := store.LogRule{}.Narrow(0.2, math.MinInt64).Widen(0.5, 100)
	if got := rule.Narrow(1, 50).Bands; !slices.Equal(got, []store.LogBand{{Share: 0.2, From: 50}, {Share: 0.5, From: 100}}) {
		t.Errorf("before the wider band's start: %v", got)
	}
	if got := rule.Narrow(0.4, 150).Bands; !slices.Equal(got, []store.LogBand{{Share: 0.4, From: 150}}) {
		t.Errorf("after it: %v", got)
	}
}
