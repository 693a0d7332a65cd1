package cli_test

import (
	"encoding/csv"
	"fmt"
	"slices"
	"strings"
	"testing"
)

type recordJSON struct {
	ID, User, Type, Time string
	Model, History       int
	Silence              float64
	Next                 []struct{ Type string }
	Wait                 struct{ P50 float64 }
}

func (r recordJSON) String() string {
	return fmt.Sprintf("%s %s %s #%d +%vs: %s in %vs", r.User, r.Type, r.Time, r.History, r.Silence, r.Next[0].Type, r.Wait.P50)
}

func predicted(t *testing.T, events string, args ...string) (records []recordJSON) {
	t.Helper()
	r := run(t, events, slices.Concat([]string{"predict"}, args, []string{"-"})...)
	if r.status != 0 {
		t.Fatalf("got %+v", r)
	}
	for line := range strings.Lines(r.stdout) {
		records = append(records, decode[recordJSON](t, line))
	}
	return records
}

func TestPredictPerEventPerUserAndAtAMoment(t *testing.T) {
	model, _ := trainedOnRounds(t)
	const unsorted = "user,type,time\nbo,b,2024-02-01T00:01:00Z\nal,c,2024-02-01T00:00:10Z\nbo,a,2024-02-01T00:00:00Z\ncy,a,2024-02-02T00:00:00Z\n"
	for flags, want := range map[string]string{
		"": "[bo a 2024-02-01T00:00:00Z #1 +0s: b in 60s al c 2024-02-01T00:00:10Z #1 +0s: a in 60s " +
			"bo b 2024-02-01T00:01:00Z #2 +0s: c in 60s cy a 2024-02-02T00:00:00Z #1 +0s: b in 60s]",
		"--last": "[al c 2024-02-01T00:00:10Z #1 +0s: a in 60s " +
			"bo b 2024-02-01T00:01:00Z #2 +0s: c in 60s cy a 2024-02-02T00:00:00Z #1 +0s: b in 60s]",
		"--at 2024-02-01T00:00:45Z": "[al c 2024-02-01T00:00:10Z #1 +35s: a in 25s bo a 2024-02-01T00:00:00Z #1 +45s: b in 15s]",
	} {
		if got := fmt.Sprint(predicted(t, unsorted, append(strings.Fields(flags), model)...)); got != want {
			t.Errorf("with flags %q,\n got %s\nwant %s", flags, got, want)
		}
	}
}

func TestPredictKeepsOrderAcrossBatches(t *testing.T) {
	model, _ := trainedOnRounds(t)
	records := predicted(t, rounds(newYear, 500, "a", "b", "c", "unseen"), model, "--top", "2")
	seen, ids := map[string]int{}, map[string]bool{}
	for i, r := range records {
		seen[r.User]++
		if ids[r.ID] || r.History != seen[r.User] || len(r.Next) != 2 || r.Model == 0 || i > 0 && r.Time < records[i-1].Time {
			t.Fatalf("record %d is %+v", i, r)
		}
		ids[r.ID] = true
	}
	if len(records) != 500*12 {
		t.Errorf("got %d records, want one per event", len(records))
	}
}

func TestPredictLinksLoginsAndDropsRepeats(t *testing.T) {
	model, _ := trainedOnRounds(t)
	const events = `{"type":"track","messageId":"1","anonymousId":"x","event":"a","timestamp":"2024-02-01T00:00:00Z"}
{"type":"identify","messageId":"2","anonymousId":"x","userId":"al","timestamp":"2024-02-01T00:00:30Z"}
{"type":"track","messageId":"3","userId":"al","event":"b","timestamp":"2024-02-01T00:01:00Z"}
{"type":"track","messageId":"3","userId":"al","event":"b","timestamp":"2024-02-01T00:01:00Z"}
`
	got := predicted(t, events, model, "--last", "--exclude", "identify")
	if want := "[al b 2024-02-01T00:01:00Z #2 +0s: c in 60s]"; fmt.Sprint(got) != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestWorklistKeepsIDsText(t *testing.T) {
	model, _ := trainedOnRounds(t)
	r := run(t, "user,type,time\n\"=HYPERLINK(1,2)\",a,2024-02-01T00:00:00Z\n", "predict", model, "-", "--format", "csv", "--top", "4")
	rows, err := csv.NewReader(strings.NewReader(r.stdout)).ReadAll()
	if err != nil || len(rows) != 2 {
		t.Fatalf("got %+v, %v", r, err)
	}
	const header = "user type time history silence intensity next_1 p_1 next_2 p_2 next_3 p_3 next_4 p_4 " +
		"wait_p10 wait_p50 wait_p90 within_300 within_3600 within_86400"
	if row := rows[1]; strings.Join(rows[0], " ") != header || row[0] != "'=HYPERLINK(1,2)" || row[6] != "b" || row[12] != "" || row[15] != "60" {
		t.Errorf("got %q", rows)
	}
}

func TestPredictRefusesTimesOfAnotherKind(t *testing.T) {
	model, events := trainedOnRounds(t)
	undated := writeTemp(t, "undated.csv", rounds(0, 5, "a"))
	refuses(t, 1, "learned from dates, but these events have undated", "predict", model, undated)
	refuses(t, 1, "learned from dates, but these events have undated", "predict", model, undated, "--at", "now")
	refuses(t, 2, "--at 12", "predict", model, events, "--at", "12")
	refuses(t, 1, "every event is later", "predict", model, events, "--at", "2020-01-01")
}
