//go:build unix

package web_test

import (
	"encoding/csv"
	"fmt"
	"math"
	"math/rand/v2"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/nextwhen/nextwhen/internal/query"
	"github.com/nextwhen/nextwhen/internal/roster"
	"github.com/nextwhen/nextwhen/internal/worklist"
)

// orders returns a shop's log of 2025, and each customer's plan. The first customers have awkward ids.
func orders() (lines string, plans map[string]string) {
	random, start := rand.New(rand.NewPCG(1, 2)), time.Date(2025, 1, 1, 0, 0, 0, 0, time.UTC)
	var log strings.Builder
	plans = map[string]string{}
	for user := range 300 {
		id := fmt.Sprintf("%03d", user)
		if user < len(awkward)-1 {
			id = awkward[user]
		}
		plans[id] = []string{"free", "pro", "team"}[user%3]
		for day, count := 300*random.Float64(), 0; day < 360 && count < 70; day, count = day+random.ExpFloat64()*float64(2+user%40), count+1 {
			kind := []string{"visit", "visit", "purchase"}[random.IntN(3)]
			if count > 3 && random.IntN(40) == 0 {
				kind, count = "cancel", 70
			}
			fmt.Fprintf(&log, `{"user":%q,"type":%q,"time":%q,"plan":%q,"seats":%d,"total":%d}`+"\n",
				id, kind, start.Add(time.Duration(day*24)*time.Hour).Format(time.RFC3339), plans[id], user%20, 5+random.IntN(50))
		}
	}
	return log.String(), plans
}

func rowsOf(text string) [][]string { return must(csv.NewReader(strings.NewReader(text)).ReadAll()) }

func column(rows [][]string, name string) (cells []string) {
	for _, row := range rows[1:] {
		cells = append(cells, row[slices.Index(rows[0], name)])
	}
	return cells
}

func TestEveryone(t *testing.T) {
	t.Parallel()
	s := serve(t, "role: predict\nmodel: {family: markov}\ninput: {attributes: [plan, seats], amount_field: total}\noutput: {watch: ['purchase:30d'], end: [cancel]}")
	lines, plans := orders()
	events, model := filepath.Join(t.TempDir(), "orders.jsonl"), filepath.Join(t.TempDir(), "orders.model")
	check(t, os.WriteFile(events, []byte(lines), 0o600))
	s.run("train", events, "-o", model)
	s.run("models", "import", model)
	s.run("replay", events)
	s.settle()
	const at = "2026-01-01T00:00:00Z"
	live := func(flags ...string) string { return s.run(append([]string{"worklist", "--at", at}, flags...)...) }

	t.Run("a worklist is that of the files", func(t *testing.T) {
		for _, flags := range []string{
			"--by chance", "--by amount --limit 7", "--by count --all --where plan=pro --silent-for 30d", "--by chance --at 2025-06-01 --where seats>12",
			"--by miss --deadline purchase:400d --seen-within 2w",
		} {
			args := append([]string{"--format", "csv"}, strings.Fields(flags)...)
			got, want := live(args...), s.run(append([]string{"predict", model, events, "--at", at}, args...)...)
			if got != want || strings.Count(got, "\n") < 5 {
				t.Errorf("%s gives\n%.1500s\nbut on files\n%.1500s", flags, got, want)
			}
		}
	})

	t.Run("it is ranked and filtered", func(t *testing.T) {
		rows := rowsOf(live("--format", "csv"))
		if ended := strings.Count(lines, "cancel"); ended == 0 || len(rows)-1 != len(plans)-ended {
			t.Errorf("%d rows for %d users, of whom %d cancelled", len(rows)-1, len(plans), ended)
		}
		last := math.Inf(1)
		for _, cell := range column(rows, "watch_purchase_2592000") {
			p := must(strconv.ParseFloat(cell, 64))
			if p > last {
				t.Fatalf("the chance %g follows %g", p, last)
			}
			last = p
		}
		for conditions, want := range map[string]int{
			"plan=pro": 100, "plan=pro plan=team": 200, "plan!=pro": 200, "plan=": 0, "seats>=10": 150, "seats=3.0": 15, "plan=free seats<2": 10,
		} {
			path := "/v1/worklist?all=true&" + url.Values{"where": strings.Fields(conditions)}.Encode()
			if got := strings.Count(s.get(path).body, "\n"); got != want {
				t.Errorf("%s keeps %d users, want %d", conditions, got, want)
			}
		}
		wantAnswers(t, s, readSpec(t, s), []exchange{
			{"/v1/worklist", "/v1/worklist?where=paln%3Dpro", 400, `no user has the attribute \"paln\"`},
			{"/v1/worklist", "/v1/worklist?where=seats%3D%3E5", 400, "not a condition"},
			{"/v1/worklist", "/v1/worklist?where=plan%3Epro", 400, "needs a number"},
			{"/v1/worklist", "/v1/worklist?watch=nothing:1d", 400, "nothing"},
			{"/v1/worklist", "/v1/worklist?by=miss", 400, "needs a deadline"},
			{"/v1/worklist", "/v1/worklist?top=1000", 400, "from 0 to 100"},
		})
	})

	t.Run("HTTP says the same", func(t *testing.T) {
		for _, format := range []string{"json", "csv", "parquet"} {
			if s.get("/v1/worklist?by=amount&at="+at+"&format="+format).body != live("--by", "amount", "--format", format) {
				t.Errorf("%s differs", format)
			}
		}
		readSpec(t, s).checkRecords(t, "prediction", live("--limit", "5"))
	})

	t.Run("the deployment's watch and end are the default", func(t *testing.T) {
		bare := *s
		bare.settings = writeFile(t, fmt.Sprintf("embedded: {redis_port: %d}", s.Config.Embedded.RedisPort))
		if bare.run("worklist", "--at", at) != live() {
			t.Error("without settings, the worklist differs")
		}
		if bare.run("user", "show", "124", "--at", at) != s.run("user", "show", "124", "--at", at) {
			t.Error("without settings, a user differs")
		}
	})

	t.Run("Parquet has the columns of CSV, and exact ids", func(t *testing.T) {
		type row struct {
			User  string    `parquet:"user,optional"`
			Time  time.Time `parquet:"time,optional,timestamp(microsecond)"`
			P     float64   `parquet:"watch_purchase_2592000,optional"`
			Ended bool      `parquet:"ended,optional"`
		}
		file, want := strings.NewReader(live("--all", "--format", "parquet")), rowsOf(live("--all", "--format", "csv"))
		var names []string
		for _, field := range must(parquet.OpenFile(file, file.Size())).Schema().Fields() {
			names = append(names, field.Name())
		}
		rows := must(parquet.Read[row](file, file.Size()))
		if !slices.Equal(names, want[0]) || len(rows) != len(plans) {
			t.Fatalf("%d rows of %q, want %d of %q", len(rows), names, len(plans), want[0])
		}
		for i, r := range rows {
			cell := func(name string) string { return want[i+1][slices.Index(names, name)] }
			if plans[r.User] == "" || !r.Time.Equal(must(time.Parse(time.RFC3339, cell("time")))) || strconv.FormatBool(r.Ended) != cell("ended") ||
				math.Abs(r.P-must(strconv.ParseFloat(cell("watch_purchase_2592000"), 64))) > 1e-6 {
				t.Fatalf("%+v is not %q", r, want[i+1])
			}
		}
		if !slices.Contains(column(want, "user"), `'=SUM("x",'y')`) {
			t.Error("a spreadsheet would run an id")
		}
	})

	t.Run("pages hold every user once", func(t *testing.T) {
		type page struct {
			Users []struct{ User, Time string }
			Next  string
		}
		for _, order := range []string{"id", "recent"} {
			var ids, times []string
			for p := (page{}); p.Next != "" || ids == nil; {
				p = decode[page](t, s.get("/v1/users?limit=70&order="+order+"&cursor="+p.Next).body)
				for _, user := range p.Users {
					ids, times = append(ids, user.User), append(times, user.Time)
				}
			}
			if slices.Reverse(times); order == "id" && !slices.IsSorted(ids) || order == "recent" && !slices.IsSorted(times) {
				t.Errorf("not in %s order: %q", order, ids)
			}
			if slices.Sort(ids); len(ids) != len(plans) || len(slices.Compact(ids)) != len(plans) {
				t.Errorf("%d users in %s order, want %d", len(ids), order, len(plans))
			}
		}
		for prefix, want := range map[string]int{"12": 10, "a/b{": 1, "*": 0, "[01]": 0, "..": 2} {
			if got := decode[page](t, s.run("user", "list", prefix, "--json")); len(got.Users) != want {
				t.Errorf("%q finds %v, want %d", prefix, got.Users, want)
			}
		}
	})

	t.Run("rows show what they were ranked on", func(t *testing.T) {
		question := roster.Question{Query: s.Config.Query}
		list := must(roster.Rank(t.Context(), s.Store, query.NewLive(s.Store), question))
		var before, after strings.Builder
		check(t, list.Write(t.Context(), &before, worklist.CSV, 1))
		for _, user := range []string{"036", "037", "038", "039"} {
			s.post("/v1/events", fmt.Sprintf(`{"user":%q,"type":"purchase"}`, user))
		}
		s.settle()
		if check(t, list.Write(t.Context(), &after, worklist.CSV, 1)); after.String() != before.String() {
			t.Error("later events changed the rows")
		}
	})

	t.Run("a forgotten user is in no list", func(t *testing.T) {
		s.run("user", "forget", "123")
		for _, path := range []string{"/v1/worklist?all=true", "/v1/users?limit=1000", "/v1/users?order=recent&limit=1000"} {
			if body := s.get(path).body; strings.Contains(body, `"user":"123"`) || !strings.Contains(body, `"user":"124"`) {
				t.Errorf("%s: %.200s", path, body)
			}
		}
	})
}
