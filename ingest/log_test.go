package ingest_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/profile"
)

func showHistory(types *event.Types, user string, h event.History) string {
	shown := user + ":"
	for _, e := range h.Entries {
		shown += fmt.Sprintf(" %s@%g", types.Name(e.Type), e.Time.Seconds())
	}
	return shown
}

func readLog(t *testing.T, files *ingest.Files) ([]string, ingest.Summary) {
	t.Helper()
	log, summary, err := files.Log(t.Context(), &event.Types{})
	if err != nil {
		t.Fatal(err)
	}
	var shown []string
	for _, s := range log.Sequences {
		shown = append(shown, showHistory(log.Types, s.User, s.History))
	}
	return shown, summary
}

func TestLoggingInKeepsOneHistory(t *testing.T) {
	histories, _ := readLog(t, stdin(`{"type":"track","event":"purchase","userId":"ann","timestamp":3}
{"type":"identify","userId":"bob","anonymousId":"phone","timestamp":4}
{"type":"track","event":"cart","anonymousId":"phone","timestamp":1}
{"type":"identify","userId":"ann","anonymousId":"phone","timestamp":2}
{"type":"page","anonymousId":"phone","timestamp":5}
{"type":"page","anonymousId":"stranger","timestamp":6}`))
	expect(t, strings.Join(histories, "; "), "ann: cart@1 identify@2 purchase@3 page@5; bob: identify@4; stranger: page@6")
}

func TestDebounce(t *testing.T) {
	files := stdin("user,type,time\nu,flap,0\nu,flap,9\nu,ok,1\nu,ok,2\nu,flap,10\nv,flap,1\nu,flap,19.9\nu,x,3\nu,x,3.5")
	for _, text := range []string{"fl*=10s", "ok=0s", "1s"} {
		var rule ingest.DebounceRule
		if err := rule.UnmarshalText([]byte(text)); err != nil {
			t.Fatal(err)
		}
		files.Options.Debounce = append(files.Options.Debounce, rule)
	}
	histories, summary := readLog(t, files)
	expect(t, fmt.Sprint(histories, summary.Skipped), "[u: flap@0 ok@1 ok@2 x@3 flap@10 v: flap@1] map[debounced:3]")
}

// A log must hold what the step makes of the same events, one by one.
func TestLogsMatchProfiles(t *testing.T) {
	ids := rapid.SampledFrom([]string{"a", "b", "c", "d"})
	rapid.Check(t, func(r *rapid.T) {
		var content []byte
		var events []ingest.Event
		for range rapid.IntRange(1, 40).Draw(r, "events") {
			e := ingest.Event{Event: event.Event{
				User: ids.Draw(r, "user"), Type: ids.Draw(r, "type"), Undated: true,
				Time: event.Time(rapid.IntRange(0, 20).Draw(r, "time")) * 1e9, ID: rapid.Uint32Range(0, 2).Draw(r, "id"),
			}}
			e.Anonymous = rapid.SampledFrom([]string{"", "", e.User, e.User, "a", "b"}).Draw(r, "anonymous")
			events, content = append(events, e), append(ingest.AppendRecord(content, e), '\n')
		}
		files := stdin(string(content))
		files.Ties = ingest.AsWritten
		files.Memory = rapid.SampledFrom([]int{0, 300}).Draw(r, "memory")
		files.Options.Debounce = ingest.Debounce{{Types: "a", Window: time.Duration(rapid.IntRange(0, 5).Draw(r, "window")) * time.Second}}

		slices.SortStableFunc(events, func(x, y ingest.Event) int { return cmp.Compare(x.Time, y.Time) })
		users := profile.NewUsers[int](profile.Step{Limits: event.DefaultLimits(), Debounce: files.Options.Debounce, Types: event.NewTypes()})
		for _, e := range events {
			users.Add(e, 0)
		}
		var want []string
		for user := range users.All() {
			want = append(want, showHistory(users.Types(), user.ID, user.History))
		}
		if got, _ := readLog(t, files); !slices.Equal(got, want) {
			r.Fatalf("got  %v\nwant %v", got, want)
		}
	})
}

func TestTimeOrderIsStableWhateverTheMemory(t *testing.T) {
	const rows = 3000
	var content strings.Builder
	content.WriteString("user,type,time\n")
	for i := range rows {
		fmt.Fprintf(&content, "u%d,a,0%d/01/2027\n", i, 1+i*7919%9)
	}
	path := writeFile(t, content.String()+"last,a,13/01/2027")
	for _, memory := range []int{0, 1 << 12} {
		var seen []string
		progress := 0.0
		files := ingest.Files{Paths: []string{path, path}, Memory: memory, Progress: func(share float64) { progress = share }}
		previous, previousLine, restarts := event.Time(0), 0, 0
		_, err := files.InTimeOrder(t.Context(), func(e ingest.Event, at ingest.Position) error {
			if e.Time < previous || e.Time.UTC().Month() != time.January || e.User != "last" && e.User != fmt.Sprint("u", at.Line-2) {
				return fmt.Errorf("%s came from %s", show(e), at)
			}
			if e.Time == previous && at.Line <= previousLine {
				restarts++
			}
			previous, previousLine, seen = e.Time, at.Line, append(seen, e.User)
			return nil
		})
		// Each of the ten days runs through the first file, and then the second.
		if err != nil || len(seen) != 2*(rows+1) || restarts != 10 || progress < 0.8 {
			t.Errorf("%d events, %d restarts, progress %g: %v", len(seen), restarts, progress, err)
		}
	}
}

func TestLargeFilesAreSampledByUser(t *testing.T) {
	const users = 2000
	var content strings.Builder
	content.WriteString("user_id,anonymous_id,event,ts\n")
	for _, row := range []string{",a%[1]d,cart,1\n", "u%[1]d,a%[1]d,login,2\n", "u%[1]d,,buy,3\n"} {
		for user := range users {
			fmt.Fprintf(&content, row, user)
		}
	}
	files := stdin(content.String())
	files.MaxEvents, files.Memory = 1500, 1<<14
	histories, summary := readLog(t, files)
	if len(histories) < 400 || len(histories) > 600 || summary.Sampled < 0.2 || summary.Sampled > 0.3 || summary.Events != 3*users {
		t.Errorf("kept %d users: %+v", len(histories), summary)
	}
	for _, history := range histories {
		if !strings.HasSuffix(history, ": cart@1 login@2 buy@3") {
			t.Fatalf("a sampled user is not whole: %s", history)
		}
	}
}

// A file on disk may be read twice, and standard input only once.
func TestAFileGivesTheLogThatItsContentDoes(t *testing.T) {
	plain := csvOf(coarseLog(5))
	backwards := coarseLog(5)
	slices.Reverse(backwards)
	for name, content := range map[string]string{
		"plain":        plain,
		"repeats":      "user,type,time,event_id\nu,a,1,x\nu,a,1,x\nu,b,2,y",
		"newest first": csvOf(backwards),
		"a late link":  "user_id,anonymous_id,event,ts\n,phone,a,1\nbob,,b,2\nann,phone,c,3",
		"orders":       "customer,date,order_id\nc,2027-01-31,1\nc,2027-01-31,1",
		"a stray":      "user,type,time\n" + strings.Repeat("u,a,2027-01-31\n", 9) + "u,lost,1970-01-01",
		"sampled":      plain + plain,
	} {
		var shown [2]string
		for i, files := range []*ingest.Files{stdin(content), {Paths: []string{writeFile(t, content)}}} {
			files.MaxEvents = 4000
			log, summary, err := files.Log(t.Context(), event.NewTypes("earlier"))
			if err != nil {
				t.Fatal(err)
			}
			shown[i] = fmt.Sprint(log.Types.Names(), log.Sequences, log.Undated, summary.Events, summary.Skipped, len(summary.Notes))
		}
		if shown[0] != shown[1] {
			t.Errorf("%s: got %.300s, and from disk %.300s", name, shown[0], shown[1])
		}
	}
}
