package nextwhen_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen"
	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/cli"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
)

const shop = "testdata/shop.csv.gz"

func command(t *testing.T, stdin []byte, args ...string) []byte {
	t.Helper()
	var stdout, stderr bytes.Buffer
	if cli.Run(t.Context(), args, bytes.NewReader(stdin), &stdout, &stderr) != 0 {
		t.Fatal(&stderr)
	}
	return stdout.Bytes()
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func trainOnShop(t *testing.T, family string) (*event.Log, *nextwhen.Model) {
	t.Helper()
	log, err := nextwhen.ReadFiles(t.Context(), shop)
	check(t, err)
	m, err := nextwhen.Train(t.Context(), log, nextwhen.Options{Model: families.Options{Family: family}})
	check(t, err)
	return log, m
}

func TestTheLibraryTrainsAndPredictsAsTheCommandDoes(t *testing.T) {
	log, m := trainOnShop(t, "lowrank")
	file, err := m.Encode()
	check(t, err)
	if !bytes.Equal(file, command(t, nil, "train", shop, "--family", "lowrank", "-o", "-")) {
		t.Error("the model files differ")
	}

	at, predictor := time.Date(2027, 1, 4, 0, 2, 30, 0, time.UTC), m.NewPredictor(model.DefaultQuery())
	answers := map[string]*model.Prediction{}
	for _, s := range log.Sequences {
		var events []event.Event
		for _, e := range slices.Backward(s.Entries) {
			events = append(events, event.Event{User: s.User, Type: log.Types.Name(e.Type), Time: e.Time})
		}
		answers[s.User], err = predictor.Predict(events, event.FromTime(at))
		check(t, err)
	}
	for line := range bytes.Lines(command(t, file, "predict", "-", shop, "--at", at.Format(time.RFC3339))) {
		var want struct {
			User string
			Next []model.Candidate
		}
		check(t, json.Unmarshal(line, &want))
		if got := answers[want.User].Next[0]; got.Type != want.Next[0].Type || math.Abs(got.P-want.Next[0].P) > 1e-3 {
			t.Errorf("%s: got %+v, want %+v", want.User, got, want.Next[0])
		}
		delete(answers, want.User)
	}
	if len(answers) > 0 {
		t.Errorf("the command left out %d users", len(answers))
	}
}

func TestWhatCannotBeAnsweredIsAnError(t *testing.T) {
	_, m := trainOnShop(t, "markov")
	for _, c := range []struct {
		events []event.Event
		want   string
	}{
		{nil, "at least one"},
		{[]event.Event{{Type: "view", Time: 11}}, "at or before"},
		{[]event.Event{{User: "a", Type: "view"}, {User: "b", Type: "view"}}, "exactly one user"},
		{[]event.Event{{Type: "view", Undated: true}}, "dates"},
	} {
		if _, err := m.NewPredictor(model.DefaultQuery()).Predict(c.events, 10); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v: got %v, want %q", c.events, err, c.want)
		}
	}
	empty := event.NewLogBuilder(event.NewTypes()).Log()
	if _, err := nextwhen.Train(t.Context(), empty, nextwhen.Options{}); !errors.Is(err, model.ErrTooLittleData) {
		t.Errorf("training on nothing gave %v", err)
	}
}
