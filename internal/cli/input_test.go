package cli_test

import (
	"strings"
	"testing"
)

func TestInputFlagsReachTheReader(t *testing.T) {
	file := writeTemp(t, "events.csv", "who;what;when\nann;Caf\xe9;01/02/2027 13:00\nann;Caf\xe9;01/02/2027 13:01\nann;ping;01/02/2027 14:00\nbob;\x1b[2J;02/02/2027 13:00\n")
	fields := []string{"doctor", file, "--user-field", "who", "--type-field", "what", "--time-field", "when", "--encoding", "windows-1252"}
	if r := run(t, "", fields...); r.status != 1 || !strings.Contains(r.stdout, `line 2: date "01/02/2027 13:00" could be day-first`) {
		t.Errorf("an unsettled date order gave %+v", r)
	}
	got := succeed(t, append(fields, "--date-order", "dmy", "--time-zone", "Europe/Paris", "--rename", "Caf?=coffee", "--exclude", "p*", "--debounce", "5m")...)
	for _, want := range []string{"2 events of 2 users", "from 2027-02-01T12:00:00Z", "1 as debounced", "1 as filtered", "coffee", `\x1b[2J`, "date_order: dmy"} {
		if !strings.Contains(got, want) {
			t.Errorf("no %q in\n%s", want, got)
		}
	}
}

func TestWrongInputFlagsAreWrongUsage(t *testing.T) {
	for flag, message := range map[string]string{
		"--preset": "unknown preset", "--time-unit": "input.time_unit", "--time-zone": "input.time_zone", "--date-order": "date order",
		"--encoding": "unknown encoding", "--rename": "old=new", "--debounce": "type=30s", "--observed-until": "files.observed_until",
		"--schema-registry": "URL",
	} {
		refuses(t, 2, message, "doctor", "-", flag, "wrong")
	}
}

func TestABadRowStopsACommandUnlessSkipped(t *testing.T) {
	events := succeed(t, "simulate", "--users", "30", "--events", "20")
	file, model := writeTemp(t, "events.csv", events+"late,view,soon,,\n"), writeTemp(t, "model", "")
	refuses(t, 1, `events.csv:602: time "soon"`, "train", file, "-o", model, "--family", "markov")
	r := run(t, "", "train", file, "-o", model, "--family", "markov", "--skip-bad", "--max-events", "500")
	if r.status != 0 || !strings.Contains(r.stderr, "Bad rows skipped: 1.") || !strings.Contains(r.stderr, "kept a sample") {
		t.Errorf("got %+v", r)
	}
}

func TestAUserNamedLikeAGapIsPointedOut(t *testing.T) {
	file := writeTemp(t, "events.csv", rounds(newYear, 20, "a", "b")+"NULL,a,2024-01-01\nNULL,b,2024-01-02\n")
	const doubt = `the user "NULL" has 2 of the events`
	mentions(t, succeed(t, "doctor", file), doubt)
	mentions(t, run(t, "", "train", file, "--family", "markov", "-o", "-").stderr, doubt)
}
