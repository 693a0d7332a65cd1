package cli_test

import (
	"fmt"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
)

// outages trains a model on devices where, at random times, power sets off link, and link sets off =ping.
// It returns that and a log of two devices.
func outages(t *testing.T, flags ...string) (model, events string) {
	t.Helper()
	var log strings.Builder
	log.WriteString("user,type,time\n")
	for i := range 2000 {
		device, at := i%50, newYear+i/50*10_000+i*7919%9000
		fmt.Fprintf(&log, "d%d,power,%d\nd%[1]d,link,%[3]d\nd%[1]d,=ping,%[4]d\n", device, at, at+2+i%7, at+12+i%11)
		fmt.Fprintf(&log, "d%d,login,%d\n", device, newYear+i*104729%400_000)
	}
	model = filepath.Join(t.TempDir(), "m")
	succeed(t, append([]string{"train", writeTemp(t, "train.csv", log.String()), "-o", model}, flags...)...)
	return model, writeTemp(t, "events.csv", `user,type,time
x,power,2027-02-01T00:00:00Z
x,login,2027-02-01T00:00:02Z
x,link,2027-02-01T00:00:05Z
y,link,2027-02-01T00:00:07Z
x,=ping,2027-02-01T00:00:15Z
y,=ping,2027-02-01T00:00:17Z
y,power,2027-02-02T00:00:00Z
y,link,2027-02-02T00:00:03Z
`)
}

func TestCausesAndIncidents(t *testing.T) {
	t.Parallel()
	model, events := outages(t, "--family", "lowrank")

	type earlier struct {
		Type, Time string
		Back       int
	}
	type cause struct {
		earlier
		P     float64
		Depth int
		Root  earlier
	}
	lines := strings.Split(succeed(t, "predict", model, events, "--causes"), "\n")
	got := decode[struct{ Cause cause }](t, lines[4]).Cause
	want := cause{earlier{"link", "2027-02-01T00:00:05Z", 1}, got.P, 2, earlier{"power", "2027-02-01T00:00:00Z", 3}}
	if got != want || got.P < 0.7 || !strings.HasSuffix(lines[1], `"cause":null}`) || strings.Contains(succeed(t, "predict", model, events), "cause") {
		t.Errorf("the records are %q", lines)
	}
	rows := csvRows(t, succeed(t, "predict", model, events, "--causes", "--format", "csv"))
	if last := len(rows[0]) - 5; strings.Join(rows[0][last:], " ") != "cause_type cause_time cause_p root_type root_time" ||
		rows[5][last] != "link" || rows[5][last+3] != "power" || rows[1][last] != "" {
		t.Errorf("the rows are %q", rows)
	}

	for list, want := range map[string]string{
		"types": "type,incidents,events,largest,median_seconds\npower,2,5,3,9\nlink,1,2,2,10\n",
		"incidents": `incident,user,root,start,end,events
1,x,power,2027-02-01T00:00:00Z,2027-02-01T00:00:15Z,3
2,y,link,2027-02-01T00:00:07Z,2027-02-01T00:00:17Z,2
3,y,power,2027-02-02T00:00:00Z,2027-02-02T00:00:03Z,2
`,
	} {
		if got := succeed(t, "incidents", model, events, "--list", list); got != want {
			t.Errorf("got\n%swant\n%s", got, want)
		}
	}
	rows = csvRows(t, succeed(t, "incidents", model, events, "--list", "events", "--min-events", "1"))
	if len(rows) != 9 || !reflect.DeepEqual(rows[3][:6], []string{"1", "x", "'=ping", "2027-02-01T00:00:15Z", "link", "2027-02-01T00:00:05Z"}) {
		t.Errorf("the rows are %q", rows)
	}
	report := decode[struct {
		Events, Grouped int
		Incidents       []struct{ Members []struct{ Parent *int } }
	}](t, succeed(t, "incidents", model, events, "--list", "events", "--json"))
	if members := report.Incidents[0].Members; report.Events != 8 || report.Grouped != 7 || members[0].Parent != nil || *members[2].Parent != 1 {
		t.Errorf("the report is %+v", report)
	}
	if table := succeed(t, "incidents", model, events); !strings.Contains(table, "3 incidents hold 7 of 8 events") || !strings.Contains(table, "not proof") {
		t.Errorf("the table is\n%s", table)
	}
	if got, want := succeed(t, "incidents", model, events, "--format", "csv", "--max-gap", "5s"), "\npower,2,4,2,4\n"; !strings.HasSuffix(got, want) {
		t.Errorf("within 5s, got\n%s", got)
	}
	refuses(t, 2, "--list is", "incidents", model, events, "--list", "users")
}

func TestCausesNeedAModelWithTriggers(t *testing.T) {
	t.Parallel()
	model, events := outages(t, "--family", "markov")
	refuses(t, 1, "has no triggers", "incidents", model, events)
	refuses(t, 1, "has no triggers", "predict", model, events, "--causes")
	refuses(t, 1, "train it again", "incidents", "../../model/families/testdata/v2/attention.model", events)
}
