package cli_test

import (
	"context"
	"fmt"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/service"
	"github.com/nextwhen/nextwhen/internal/storetest"
	"github.com/nextwhen/nextwhen/online"
	"github.com/nextwhen/nextwhen/store"
)

// deployed runs a service of the given role, and returns it with a function that
// points a command line at it.
func deployed(t *testing.T, role string, changes ...func(*config.Config)) (*service.Service, func(args ...string) []string) {
	t.Parallel()
	c := config.Default()
	c.Role, c.DataDir, c.Listen, c.Embedded.KafkaPort, c.Embedded.RedisPort = role, t.TempDir(), "off", 0, 0
	c.Model.Options.Family = "markov"
	for _, change := range changes {
		change(c)
	}
	ctx, stop := context.WithCancel(t.Context())
	defer t.Cleanup(stop)
	s, err := service.Start(ctx, c, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := s.Wait(); err != nil {
			t.Error(err)
		}
	})
	settings := writeTemp(t, "nextwhen.yaml", fmt.Sprintf("embedded: {kafka_port: %d, redis_port: %d}", s.Config.Embedded.KafkaPort, s.Config.Embedded.RedisPort))
	return s, func(args ...string) []string { return append(args, "--config", settings) }
}

func mentions(t *testing.T, output string, texts ...string) {
	t.Helper()
	for _, text := range texts {
		if !strings.Contains(output, text) {
			t.Errorf("%q is missing from:\n%s", text, output)
		}
	}
}

func TestBackfillThenRetrainThenForget(t *testing.T) {
	s, at := deployed(t, config.RoleAll)
	mentions(t, succeed(t, at("retrain", "--wait")...), "too little data")

	older, newer := rounds(newYear, 250, "a", "b", "c"), writeTemp(t, "newer.csv", rounds(newYear+720, 250, "a", "b", "c"))
	type counts struct{ Loaded, Repeated int }
	if r := run(t, older, at("backfill", "-", "--json")...); decode[counts](t, r.stdout) != (counts{Loaded: 3000}) {
		t.Errorf("the first backfill gave %+v", r)
	}
	refuses(t, 1, "bad.csv", at("backfill", newer, writeTemp(t, "bad.csv", "user,type,time\nu,a,2024-01-01\nu,a,soon\n"))...)
	again := succeed(t, at("backfill", "--json", newer, writeTemp(t, "empty.csv", "user,type,time\n"), writeTemp(t, "older.csv", older))...)
	if decode[counts](t, again) != (counts{Loaded: 3000, Repeated: 3000}) {
		t.Errorf("the second gave %s", again)
	}

	retrained := decode[online.Run](t, succeed(t, at("retrain", "--wait", "--json")...))
	if retrained.Verdict != online.Published || retrained.Window.Events != 250*23 {
		t.Errorf("the run is %+v", retrained)
	}
	mentions(t, succeed(t, at("retrain", "--dry-run", "--from-scratch")...), "passed (dry run)", "from scratch", "against the Markov baseline")
	mentions(t, succeed(t, at("models", "runs")...), "passed (dry run)", "published version", "too little data")
	mentions(t, succeed(t, at("status")...), fmt.Sprintf("version %d (markov, 3 types", retrained.Version))
	refuses(t, 1, "markov family, which has no graph", at("theta")...)

	mentions(t, succeed(t, at("user", "forget", "u017")...), `Forgot "u017".`)
	client, held := storetest.Client(t, store.Options{URL: s.Store.Address()}), ""
	for _, key := range client.Keys(t.Context(), "*").Val() {
		held += fmt.Sprint(key, client.LRange(t.Context(), key, 0, -1).Val(), client.HGetAll(t.Context(), key).Val(), client.Get(t.Context(), key).Val())
	}
	if strings.Contains(held, "u017") || strings.Count(held, "u018") != 2 {
		t.Errorf("Redis names the forgotten user %d times, and another %d times", strings.Count(held, "u017"), strings.Count(held, "u018"))
	}
}

func TestAWindowOfUndatedEventsIsNotGivenDates(t *testing.T) {
	_, at := deployed(t, config.RoleAll)
	succeed(t, at("backfill", writeTemp(t, "undated.csv", rounds(5, 250, "a", "b", "c")))...)
	const window = "2,750 events after the first of each of 250 users, 5s to 2408s"
	mentions(t, succeed(t, at("retrain", "--wait")...), window)
	mentions(t, succeed(t, at("models", "show")...), window)
}

func TestAStreamTakesOnlyModelsAndFilesWithItsKindOfTime(t *testing.T) {
	for _, c := range []struct {
		own, other      int
		refusal, cutoff string
	}{
		{5, newYear, "dates, but the stream's events have undated times", "from 5s on"},
		{newYear, 5, "undated times (plain numbers), but the stream's events have dates", "from 2024-01-01 00:00:00 UTC on"},
	} {
		t.Run(c.cutoff, func(t *testing.T) {
			_, at := deployed(t, config.RolePredict)
			trained := func(start int) (model, events string) {
				model, events = filepath.Join(t.TempDir(), "rounds.model"), writeTemp(t, "events.csv", rounds(start, 40, "a", "b"))
				succeed(t, "train", events, "-o", model, "--family", "markov")
				return model, events
			}
			ownModel, own := trained(c.own)
			otherModel, other := trained(c.other)
			refuses(t, 1, "but the files before it have", at("backfill", own, other)...)
			succeed(t, at("replay", own)...)
			mentions(t, succeed(t, at("backfill", own)...), c.cutoff)
			succeed(t, at("user", "forget", "u001")...)
			refuses(t, 1, "these events have "+c.refusal, at("backfill", other)...)
			refuses(t, 1, "the model learned from "+c.refusal, at("models", "import", otherModel)...)
			mentions(t, succeed(t, at("models", "import", ownModel)...), "Version 1 is live")
		})
	}
}

func TestAModelImportedBeforeEventsOfAnotherKindIsReportedAndReplaced(t *testing.T) {
	for _, c := range []struct {
		own, other int
		contrast   string
	}{
		{5, newYear, "version 1 learned from dates, but the stream's events have undated times"},
		{newYear, 5, "version 1 learned from undated times (plain numbers), but the stream's events have dates"},
	} {
		t.Run(c.contrast, func(t *testing.T) {
			_, at := deployed(t, config.RoleAll)
			warned := func() bool { return strings.Contains(succeed(t, at("status")...), "learned from") }
			model := filepath.Join(t.TempDir(), "rounds.model")
			succeed(t, "train", writeTemp(t, "other.csv", rounds(c.other, 250, "a", "b", "c")), "-o", model, "--family", "markov")
			if succeed(t, at("models", "import", model, "--pin")...); warned() {
				t.Error("it warns before any event")
			}
			succeed(t, at("backfill", writeTemp(t, "own.csv", rounds(c.own, 250, "a", "b", "c")))...)
			mentions(t, succeed(t, at("status")...), c.contrast, "unpin it and retrain")
			succeed(t, at("models", "unpin")...)
			if run := decode[online.Run](t, succeed(t, at("retrain", "--wait", "--json")...)); run.WarmFrom == 1 || warned() {
				t.Errorf("the model is not left behind by %+v", run)
			}
			for _, command := range []string{"promote", "pin", "rollback"} {
				refuses(t, 1, c.contrast, at("models", command, "1")...)
			}
		})
	}
}

func TestModelsMoveBetweenFilesAndTheRegistry(t *testing.T) {
	_, at := deployed(t, config.RolePredict)
	refuses(t, 1, "no learner is alive", at("retrain")...)
	for _, command := range []string{"show", "promote", "rollback", "pin", "unpin", "export"} {
		refuses(t, 1, "no model has been trained yet", at("models", command)...)
	}
	if listed := succeed(t, at("models", "list", "--json")...); listed != "[]\n" {
		t.Errorf("the list is %s", listed)
	}
	trained := func(types ...string) string {
		path := filepath.Join(t.TempDir(), "rounds.model")
		succeed(t, "train", writeTemp(t, "events.csv", rounds(newYear, 40, types...)), "-o", path, "--family", "lowrank", "--observed-until", "none")
		return path
	}
	first, second := trained("a", "b", "c"), trained("a", "b", "d")
	mentions(t, succeed(t, at("models", "import", first, "--pin")...), "Version 1 is live, and pinned")
	mentions(t, succeed(t, at("models", "import", second)...), "Version 2 is stored")
	mentions(t, succeed(t, at("status")...), "version 2 waits", "none is alive")
	if succeed(t, at("models", "export", "2")...) != readFile(t, second) {
		t.Error("the exported file is not the imported one")
	}
	if live := succeed(t, at("theta", "--format", "csv")...); live != succeed(t, "theta", first, "--format", "csv") {
		t.Errorf("the live graph is not its file's:\n%s", live)
	}
	succeed(t, at("models", "unpin")...)
	mentions(t, succeed(t, at("models", "promote")...), "Version 2 is live, until")
	mentions(t, succeed(t, at("theta", "--diff", "1", "--format", "csv")...), "opened,b,d,", "closed,b,c,")
	mentions(t, succeed(t, at("models", "rollback")...), "Version 1 is live, and pinned")
	mentions(t, succeed(t, at("models", "list")...), "live, pinned", "served", "import")

	refuses(t, 1, "no such version is kept: 7", at("models", "promote", "7")...)
	refuses(t, 1, "damaged", at("models", "import", writeTemp(t, "cut.model", readFile(t, first)[:500]))...)
	refuses(t, 2, "name one model", "theta", first, "--model", second)
	refuses(t, 2, "not a version", "models", "pin", "latest")
	refuses(t, 2, "choose from table, csv, json", "theta", "--diff", "1", "--format", "svg")
}
