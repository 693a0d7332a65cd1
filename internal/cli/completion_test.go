package cli_test

import (
	"slices"
	"strings"
	"testing"
)

// completions returns what the shell is offered for the last word, and whether it may add files.
func completions(t *testing.T, words ...string) (offered []string, files bool) {
	t.Helper()
	offered = strings.Fields(succeed(t, append([]string{"__completeNoDesc"}, words...)...))
	return offered[:len(offered)-1], offered[len(offered)-1] == ":0"
}

func TestTheShellCompletesCommandsFlagsAndValues(t *testing.T) {
	for line, want := range map[string]string{
		"eva":                    "evaluate",
		"models ro":              "rollback",
		"train --fam":            "--family",
		"train --family ":        "lowrank",
		"serve --role ":          "learn",
		"doctor --preset ":       "segment",
		"theta --format ":        "svg",
		"predict --format ":      "csv",
		"simulate --format ":     "jsonl",
		"simulate ":              "planted",
		"status --log-level ":    "debug",
		"user forget ":           "",
		"serve --learn-every ":   "",
		"train ":                 "files",
		"theta --model ":         "files",
		"models import ":         "files",
		"serve --config ":        "files",
		"evaluate m e --report ": "files",
	} {
		offered, files := completions(t, strings.Split(line, " ")...)
		if files != (want == "files") || !files && want != "" && !slices.Contains(offered, want) {
			t.Errorf("%q offers %v and files %v, want %q", line, offered, files, want)
		}
	}
}

func TestEachOfferedSettingIsAccepted(t *testing.T) {
	for _, flag := range []string{"--family", "--preset", "--generator", "--date-order", "--time-unit", "--observed-until", "--log-level", "--log-format"} {
		offered, _ := completions(t, "train", flag, "")
		if len(offered) == 0 {
			t.Errorf("%s offers nothing", flag)
		}
		for _, value := range offered {
			// Settings are checked before any file is opened.
			refuses(t, 1, "missing.csv", "train", flag, value, "missing.csv", "-o", "-")
		}
	}
}
