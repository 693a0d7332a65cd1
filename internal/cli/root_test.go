package cli_test

import (
	"strings"
	"testing"
)

func TestWrongUsageExitsWith2(t *testing.T) {
	refuses(t, 2, "Did you mean this?\n\ttrain", "trian")
	refuses(t, 2, "did you mean --family?", "train", "--famly", "markov")
	refuses(t, 2, `"output" not set`, "train", "events.csv")
	refuses(t, 2, "evaluate needs MODEL FILE...", "evaluate", "a.model")
	refuses(t, 2, "only once", "evaluate", "-", "-")
	refuses(t, 2, "is not a duration", "evaluate", "a.model", "events.csv", "--tick", "5")
	t.Setenv("NEXTWHEN_LOG_LEVL", "debug")
	refuses(t, 2, "did you mean NEXTWHEN_LOG_LEVEL?", "version")
	succeed(t, "help", "train")
}

func TestErrorsCannotMoveTheCursor(t *testing.T) {
	refuses(t, 1, `a\x1b[2J.model`, "evaluate", "a\x1b[2J.model", "events.csv")
}

func TestVersion(t *testing.T) {
	v := decode[struct{ Go string }](t, succeed(t, "version", "--json"))
	if !strings.HasPrefix(v.Go, "go1.") {
		t.Errorf("got %+v", v)
	}
}
