package cli_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/overview"
	"github.com/nextwhen/nextwhen/online"
)

func TestASpanIsLeftOutUntilThatIsUndone(t *testing.T) {
	_, at := deployed(t, config.RoleAll)
	const span = "2024-01-01T00:10:00Z..2024-01-01T00:15:00Z"
	succeed(t, at("backfill", writeTemp(t, "events.csv", rounds(newYear, 250, "a", "b", "c")))...)
	retrain := func() online.Window {
		return decode[online.Run](t, succeed(t, at("retrain", "--wait", "--json")...)).Window
	}
	mentions(t, succeed(t, at("leave-out", span)...), span)
	if w := retrain(); len(w.Omitted) != 1 || w.Omitted[0].Cause != online.LeftOut || w.Omitted[0].Events != 506 || w.Events > 2750-506 {
		t.Errorf("with the span left out: %+v", w)
	}
	refuses(t, 1, "but the stream's events have dates", at("leave-out", "5..10")...)
	refuses(t, 2, "must end after it starts", at("leave-out", "2024-01-02..2024-01-01")...)
	refuses(t, 2, "is not a span", at("leave-out", "2024-01-02")...)
	refuses(t, 1, "not among", at("leave-out", "--undo", "2024-01-02..")...)
	if listed, w := succeed(t, at("leave-out", "--undo", span)...), retrain(); listed != "" || w.Events != 2750 {
		t.Errorf("after undoing it, %q is listed, and the window is %+v", listed, w)
	}
}

func TestFilesLeaveOutASpanAndStrayDates(t *testing.T) {
	const span = "2024-01-01T00:10:00Z..2024-01-01T00:15:00Z"
	clean := rounds(newYear, 250, "a", "b", "c")
	events, model := writeTemp(t, "events.csv", clean+fmt.Sprintf("u001,a,%d\n", newYear+86400)), filepath.Join(t.TempDir(), "m")
	r := run(t, "", "train", events, "-o", model, "--family", "markov", "--leave-out", span)
	mentions(t, r.stderr, "00:10:00 to 2024-01-01 00:15:00, with 506 events", "stop at 2024-01-01 00:40:03")
	if got, want := succeed(t, "evaluate", model, events, "--json"), succeed(t, "evaluate", model, writeTemp(t, "clean.csv", clean), "--json"); got != want {
		t.Errorf("a stray date changed the scores from %s to %s", want, got)
	}
	if got := decode[trainJSON](t, succeed(t, "evaluate", model, events, "--json", "--leave-out", span)); got.Events > 2750-506 {
		t.Errorf("%d events were scored", got.Events)
	}
	refuses(t, 2, "must be written as the events are", "train", events, "-o", model, "--leave-out", "5..10")
}

func TestStatusSaysWhatIsHeldBackUntilItIsAccepted(t *testing.T) {
	_, at := deployed(t, config.RoleAll)
	succeed(t, at("backfill", writeTemp(t, "good.csv", rounds(newYear, 250, "a", "b", "c")), writeTemp(t, "bad.csv", rounds(newYear+2410, 60, "undefined")))...)
	mentions(t, succeed(t, at("retrain", "--wait")...), "Held back")
	mentions(t, succeed(t, at("status")...), "held back from training", "such as undefined", "3 types")
	succeed(t, at("retrain", "--wait", "--accept")...)
	succeed(t, at("retrain", "--wait")...)
	if status := succeed(t, at("status")...); strings.Contains(status, "held back") || !strings.Contains(status, "4 types") {
		t.Errorf("once accepted:\n%s", status)
	}
}

func TestStatusWarnsOfAModelFarWorseThanItsBaseline(t *testing.T) {
	for family, poor := range map[string]bool{"poisson": true, "markov": false} {
		t.Run(family, func(t *testing.T) {
			_, at := deployed(t, config.RolePredict)
			events, model := writeTemp(t, "events.csv", rounds(newYear, 600, "a", "b", "c")), filepath.Join(t.TempDir(), "m")
			succeed(t, "train", events, "-o", model, "--family", family)
			succeed(t, at("models", "import", model)...)
			await := func(what string, met func(*overview.Status) bool) (s overview.Status) {
				for deadline := time.Now().Add(time.Minute); !met(&s); time.Sleep(50 * time.Millisecond) {
					if s = decode[overview.Status](t, succeed(t, at("status", "--json")...)); time.Now().After(deadline) {
						t.Fatalf("gave up waiting for %s: %+v", what, s)
					}
				}
				return s
			}
			await("the model to serve", func(s *overview.Status) bool { return len(s.Partitions) > 0 && s.Partitions[0].Model == 1 })
			succeed(t, at("replay", events)...)
			s := await("scores", func(s *overview.Status) bool { return s.Quality != nil && s.Quality.Events >= 50 })
			if warned := slices.ContainsFunc(s.Warnings, func(w string) bool { return strings.Contains(w, "far worse") }); warned != poor || s.Quality.Poor != poor {
				t.Errorf("the quality is %+v, with the warnings %q", s.Quality, s.Warnings)
			}
		})
	}
}
