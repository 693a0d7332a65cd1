package stream_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/internal/output"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
	"github.com/nextwhen/nextwhen/model/sim"
	"github.com/nextwhen/nextwhen/online"
	"github.com/nextwhen/nextwhen/store"
	"github.com/nextwhen/nextwhen/stream"
)

func TestBadRecordsAreRejectedAndGoodOnesPredicted(t *testing.T) {
	r := newRig(t)
	r.start()
	huge := "{" + strings.Repeat("\x01", 800<<10)
	future := fmt.Sprintf(`{"user":"u","type":"x","time":%d}`, time.Now().Add(2*time.Hour).Unix())
	r.send(0, record("u", "a", 1), `{"user":`, "\xff\xfe\x00", record("u", "b", 2), future, huge)
	r.produce("events", kafka.Message{Key: []byte("u")})
	r.produce("internal", kafka.Message{Value: []byte("someone else's")})
	counts := r.settle().Counts

	r.wantHistory("u", "a b")
	r.wantPredictions(2)
	rejects := map[string]stream.Reject{}
	for _, reject := range decodeAll[stream.Reject](r.read("rejects")) {
		rejects[reject.ID] = reject
	}
	if len(rejects) != 5 || rejects["events/0/1"].Value != `{"user":` || string(rejects["events/0/2"].ValueBase64) != "\xff\xfe\x00" ||
		!strings.Contains(rejects["events/0/4"].Reason, "future") || !rejects["events/0/5"].Truncated || rejects["internal/0/0"].Value != "someone else's" {
		t.Errorf("the rejects are %.2000s", fmt.Sprint(rejects))
	}
	if counts.Records != 7 || counts.Predicted != 2 || counts.Rejected != 5 || counts.Skipped["tombstone"] != 1 {
		t.Errorf("the counts are %+v", counts)
	}
}

func TestAUserHasOneHistoryWhereverItsEventsArrive(t *testing.T) {
	r := newRig(t, "more")
	r.start()
	r.addPartitions("events", 2*homes)
	for partition := range 2 * homes {
		r.send(partition, record("u", fmt.Sprint("e", partition), partition))
	}
	r.produce("more", kafka.Message{Key: []byte("another key"), Value: []byte(record("u", "m", 9))})
	r.settle()
	r.wantHistory("u", "e0 e1 e2 e3 e4 e5 m")
	r.wantPredictions(7)
}

func TestLateTiedRepeatedAndDebouncedEvents(t *testing.T) {
	r := newRig(t)
	r.options.Input.Debounce = ingest.Debounce{{Types: "flap", Window: time.Minute}}
	r.start()
	withID := `{"user":"u","type":"once","time":1577836820,"event_id":"x"}`
	r.send((homeOf("u")+1)%homes, record("u", "b", 10), record("u", "tie", 10), record("u", "tie", 10), record("u", "a", 5),
		withID, withID, record("u", "flap", 30), record("u", "flap", 40), record("u", "flap", 95))
	counts := r.settle().Counts
	r.wantHistory("u", "a b tie tie once flap flap")
	for _, p := range r.predictions() {
		if p.Late != (p.Type == "a") {
			t.Errorf("%+v", p)
		}
	}
	if counts.Late != 1 || counts.Skipped["repeat"] != 1 || counts.Skipped["debounced"] != 1 || counts.Forwarded != 9 {
		t.Errorf("the counts are %+v", counts)
	}
}

func TestHistoriesAreCappedAndExpire(t *testing.T) {
	r := newRig(t)
	r.options.Limits, r.options.CacheBytes = event.Limits{Events: 2, Idle: time.Hour}, 0
	r.start()
	r.send(0, record("u", "a", 0), record("u", "b", 1), record("u", "c", 2), record("v", "a", 0), record("v", "b", 3601), segment("w", "device", "login", 0))
	r.settle()
	r.wantHistory("u", "b c")
	r.wantHistory("v", "b")
	r.redis.FastForward(time.Hour)
	if left := slices.DeleteFunc(r.redis.Keys(), func(key string) bool { return !strings.Contains(key, ":user:") }); len(left) > 0 {
		t.Errorf("these keys outlived the idle time: %v", left)
	}
}

func TestAFirstStartMaySkipThePast(t *testing.T) {
	r := newRig(t)
	r.options.FromNewest = true
	r.send(0, record("u", "old", 0))
	p := r.start()
	r.send(0, record("u", "new", 1))
	r.settle()
	p.stop()
	r.send(0, record("u", "meanwhile", 2))
	r.rebuild(p)
	r.wantHistory("u", "new meanwhile")
	r.wantPredictions(2)
}

func (r *rig) publish(version int, file []byte) {
	r.check(r.store.Update(r.Context(), "", func(store.Registry) (store.Change, error) {
		return store.Change{Add: &store.Version{Number: version, File: file, Info: []byte("{}")}, Live: version, Pinned: true}, nil
	}))
}

func (r *rig) awaitModel(version int) {
	r.eventually("the swap", func() bool {
		return !slices.ContainsFunc(r.settle().Partitions, func(p stream.PartitionStatus) bool { return p.Model != version })
	})
}

var shop = sim.Options{Users: 30, Events: 80, Start: 1.6e18, Tick: time.Millisecond, Seed: 1}

func TestTheStreamPredictsAsTheStepDoesAndSurvivesABadModel(t *testing.T) {
	r := newRig(t)
	r.options.CacheBytes = 4 << 10
	snapshot := must(families.Fit(t.Context(), sim.Job(sim.Shop(), shop), families.Options{Family: "markov"}))
	r.start()
	file := must(snapshot.Encode())
	r.publish(1, file)
	r.awaitModel(1)
	r.publish(2, file[:len(file)-1])
	r.eventually("a warning", func() bool { return mentions(r.status().Warnings, "version 2 is live but does not serve") })

	types := event.NewTypes()
	predictor := output.NewPredictor(types, r.options.Query)
	predictor.Use(1, snapshot)
	sender, histories, want := stream.NewSender(r.client, "events"), map[string]*event.History{}, map[string]bool{}
	for e := range sim.Events(sim.Shop(), shop) {
		if histories[e.User] == nil {
			histories[e.User] = &event.History{}
		}
		histories[e.User].Insert(types.Entry(e.Event), r.options.Limits)
		expected := predictor.Record(histories[e.User], e.Event, 0)
		_, afterID, _ := bytes.Cut(expected.AppendJSON(nil), []byte(","))
		want[string(afterID)] = true
		r.check(sender.Send(t.Context(), ingest.Event{Event: e.Event}))
		if len(want)%100 == 0 {
			r.check(sender.Flush(t.Context()))
		}
	}
	r.check(sender.Flush(t.Context()))
	if forwarded := r.settle().Counts.Forwarded; forwarded != 0 {
		t.Errorf("%d keyed events were forwarded", forwarded)
	}
	r.wantPredictions(len(want))
	for _, record := range r.read("predictions") {
		if _, afterID, _ := bytes.Cut(record.Value, []byte(",")); !want[string(afterID)] || !json.Valid(record.Value) {
			t.Fatalf("the step did not give %s", record.Value)
		}
	}
}

func TestTypesPastAFullListKeepTheirNames(t *testing.T) {
	r := newRig(t)
	full := make([]string, model.MaxTypes)
	for i := range full {
		full[i] = fmt.Sprint("order_", i)
	}
	must(r.redis.Push(fmt.Sprintf("nextwhen:{%d}:types", homeOf("u")), full...))
	r.options.Limits.Events = 2
	r.start()
	for i := range 20 {
		r.send(0, record(fmt.Sprint("v", i), "checkout", 0))
	}
	r.send(homeOf("u"), record("u", "dropped", 0), record("u", "order_1", 1), record("u", "checkout", 2))
	status := r.settle()
	r.wantHistory("u", "order_1 checkout")
	if u := r.find("u"); status.Partitions[homeOf("u")].Types != model.MaxTypes || u.Types.Name(u.Summary.Types[0].Type) != "dropped" {
		t.Errorf("the status is %+v", status)
	}
}

func TestIDsInTheTypeFieldAreExplainedAndGoWithTheirUser(t *testing.T) {
	r := newRig(t)
	r.start()
	for part := range 14 { // more than a home keeps in memory
		var junk []string
		for i := range 5000 {
			junk = append(junk, record("alice", fmt.Sprintf("/alice/%d/%d", part, i), 0))
		}
		r.send(homeOf("alice"), junk...)
		if part == 1 && !mentions(r.settle().Warnings, "holds an id") {
			t.Errorf("the warnings are %v", r.status().Warnings)
		}
	}
	r.settle()
	if got := r.history("alice"); !strings.HasPrefix(got, "/alice/13/4936 ") {
		t.Errorf("the history is %s", got)
	}
	must(r.operator().Forget(t.Context(), "alice"))
	r.check(online.Erase(t.Context(), r.store))
	if strings.Contains(r.redis.Dump(), "alice") {
		t.Error("Redis still holds the id")
	}
}

func TestOneWrongDateMovesNoWatermark(t *testing.T) {
	r := newRig(t)
	r.start()
	r.send(homeOf("u"), record("u", "a", 1), record("u", "a", 2), record("u", "a", 3), record("u", "a", 4), record("u", "a", 5e6))
	r.settle()
	r.eventually("every log to be read", func() bool { return !must(r.store.Partition(t.Context(), homeOf("u"))).Backlog })
	if got := must(r.store.Partition(t.Context(), homeOf("u"))).Watermark; got != (1577836800+3)*1e9 {
		t.Errorf("the watermark is %v", got.UTC())
	}
}
