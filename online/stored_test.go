package online_test

import (
	"encoding/json"
	"testing"

	"github.com/nextwhen/nextwhen/online"
	"github.com/nextwhen/nextwhen/store"
)

// A run and a version's account, as the registry's first format holds them.
const (
	storedRun = `{"run":3,"started":"2024-03-01T01:00:00Z","seconds":11.5,"trigger":"request","from_scratch":true,"version":1,
		"verdict":"published","reason":"sound","family":"markov",
		"window":{"from":"2024-03-01T00:00:00Z","until":"2024-03-01T00:30:00Z","events":2700,"users":300,"ahead":0},
		"gate":{"events":304,"log_likelihood":-11.5,"baseline":{"gain":0.47,"margin":0.12}},"log":{"entries":3000,"added":3000,"share":1}}`
	storedInfo = `{"version":1,"created":"2024-03-01T01:00:12Z","family":"markov","types":3,"edges":0,"events":2400,"run":` + storedRun + `,
		"slicing":{"eras":[{"from":"-9223372036854775808","block":"1073741824"}],"until":"1709253000000000000"}}`
)

func TestRecordsOfTheFirstFormatStillOpenAndCarryOn(t *testing.T) {
	s := newSite(t)
	events := cycle(1, epoch, 300, 10, "a", "b", "c")
	s.send(events)
	version := &store.Version{Number: 1, File: passing(t, attemptOn(events)).File, Info: json.RawMessage(storedInfo)}
	if err := s.store.Update(t.Context(), "", func(store.Registry) (store.Change, error) {
		return store.Change{Add: version, Live: 1, Run: json.RawMessage(storedRun)}, nil
	}); err != nil {
		t.Fatal(err)
	}
	status := s.status()
	if run := status.Model.Run; status.Model.Events != 2400 || !run.FromScratch || run.Gate.Baseline.Gain != 0.47 || status.LastRun.Verdict != online.Published {
		t.Errorf("read %+v, of the run %+v", status.Model, run)
	}
	s.start(testConfig())
	run := s.await(s.ask(online.Request{DryRun: true}))
	if byUser := passing(t, attemptOn(events)).Gate; run.Number != 4 || run.Gate.LogLikelihood == byUser.LogLikelihood {
		t.Errorf("the next run did not go on from the stored number and slicing: %+v", run)
	}
}
