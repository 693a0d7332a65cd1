//go:build unix

package web_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/internal/testbed"
)

func testWorklistAgrees(s *site, b *browser) {
	at := time.Now().Add(time.Hour).UTC().Format(time.RFC3339)
	question := []string{"worklist", "--watch", "resolved:2d", "--deadline", "resolved:9d", "--by", "amount", "--where", "priority=normal", "--at", at}
	b.open("everyone", "Cases that have ended are left out")
	b.submit("watch", "resolved within 2 d", "deadline", "resolved by 9 d", "by", "amount", "where", " priority=normal", "at", local(at))
	var rows []line
	for text := range strings.Lines(s.run(append(question, "--limit", "50", "--format", "json")...)) {
		r := decode[object](s.t, text)
		watch, due := r.list("watch")[0], r.list("deadline")[0]
		if due["miss"] == 0.0 || due["miss"] == 1.0 && due.number("left") <= 0 {
			due["miss"] = map[any]string{0.0: "met", 1.0: "missed"}[due["miss"]]
		}
		rows = append(rows, line{r["user"], watch["p"], watch["count"], watch["amount"], due["miss"], r["type"], r["silence"]})
	}
	b.wantRows("worklist", rows...)
	download := evaluate[string](b, `fetch(document.querySelector("[download='worklist.csv']").href).then(answer => answer.text())`)
	if want := s.run(append(question, "--format", "csv")...); download != want {
		s.t.Errorf("the download is\n%.500s\nand the command gives\n%.500s", download, want)
	}
}

func testTotalsAgree(s *site, b *browser) {
	b.submit("within", "1 d")
	b.await("Expected in the next 1 d", "resolved within 2 d")
	// The totals move with the clock, so the page is held to the command at the moment that it was given.
	evaluate[bool](b, `(ask => fetch = async (...args) => {
		const answer = await ask(...args);
		if (String(args[0]).includes("v1/forecast")) window.totalsAt = (await answer.clone().json()).at;
		return answer;
	})(fetch), document.querySelector("#pause").click(), true`)
	b.submit("within", "2 days")
	b.await("Expected in the next 2 d")
	horizon := s.json("forecast", "--within", "2d", "--at", evaluate[string](b, "totalsAt")).list("within")[0]
	b.wantRows("totals", lines(append([]object{horizon.object("total")}, horizon.list("types")...), func(e object) line {
		return line{e["type"], e["count"], e["p10"], e["p90"], e["amount"], e["amount_p10"], e["amount_p90"]}
	})...)
	recent, tips := horizon.list("recent"), evaluate[[]string](b, `[...document.querySelectorAll("[data-key=totals-chart] title")].map(tip => tip.textContent)`)
	if len(tips) != len(recent) || len(tips) == 0 {
		s.t.Fatalf("the chart has %d of %d periods", len(tips), len(recent))
	}
	for i, p := range recent {
		check(s.t, line{local(p["from"]), p["actual"], p["count"], p["p10"], p["p90"]}.says(tips[i]))
	}
	evaluate[bool](b, `document.querySelector("#pause").click(), true`)
	b.inspect("tickets-everyone")
}

func testSearchAgrees(s *site, b *browser) {
	listed := func(page object) []line {
		return lines(page.list("users"), func(u object) line { return line{u["user"], u["type"], local(u["time"]), u["lifetime"]} })
	}
	b.open("user", "Users with the newest events")
	b.wantRows("users", listed(s.json("user", "list", "--recent", "--limit", "12"))...)
	b.submit("id", "u ")
	b.await("No such user", "Users whose id starts with u")
	both := listed(s.json("user", "list", "u", "--limit", "24"))
	b.wantRows("users", both[:12]...)
	b.inspect("tickets-search")
	b.click(card("users"), "Next page")
	b.wantRows("users", both[12:]...)
}

func TestRealDashboardGroupsAlertsIntoIncidents(t *testing.T) {
	testbed.NeedRealServers(t)
	s := serve(t, "role: predict\nalerts: {overdue: 0.99}")
	s.produce(`{"user":"ann","type":"beat"}`, `{"user":"bob","type":"beat"}`, `{"user":"leaver","type":"beat"}`)
	described := readSpec(t, s)
	raise := func(id, kind, incident, user, details string) {
		if user != "" {
			details += fmt.Sprintf(`,"prediction":"p","user":%q,"type":"beat","model":1`, user)
		}
		record := fmt.Sprintf(`{"id":%q,"kind":%q,"incident":%q,"time":"2027-01-02T10:00:00Z",%[2]q:%[4]s}`, id, kind, incident, details)
		described.checkRecords(t, "alert", record)
		must(s.Kafka.Produce(t.Context(), s.Config.Kafka.Layout.Alerts, []kafka.Message{{Key: []byte("one partition"), Value: []byte(record)}}))
	}
	const overdue = `{"quantile":0.99,"wait":60,"silence":90}`
	raise("1", "feed", "stall", "", `{"users":200,"partitions":["events/2"]}`)
	raise("2", "overdue", "stall", "ann", overdue)
	raise("3", "overdue", "stall", "bob", overdue)
	raise("4", "resolved", "stall", "", `{"id":"1","kind":"feed","seconds":300}`)
	raise("5", "resolved", "stall", "ann", `{"id":"2","kind":"overdue","seconds":420}`)
	raise("6", "odd", "flood", "ann", `{"reason":"flood","events":5,"seconds":0.2}`)
	raise("7", "overdue", "gone", "leaver", overdue)
	b := browse(t, s.base)
	b.open("alerts", "Newest alerts: 7 of 7", "leaver")
	s.run("user", "forget", "leaver")
	b.await("Newest alerts: 6 of 7")

	wantIncidents := func(want ...string) {
		t.Helper()
		b.eventually(func() error {
			rows := evaluate[[]string](b, `[...document.querySelectorAll("[data-key=incidents] tbody tr")].map(row => [...row.cells].slice(1).map(cell => cell.textContent).join("|"))`)
			if !slices.Equal(rows, want) {
				return fmt.Errorf("the incidents are %q, want %q", rows, want)
			}
			return nil
		})
	}
	const flood, stall = "|ann|1 alert|A flood: 5 events in 200 ms", "|ann, bob|3 alerts|200 users fell silent together, and nothing comes from events/2"
	wantIncidents(flood, "open"+stall)
	b.inspect("incidents")
	raise("8", "resolved", "stall", "bob", `{"id":"3","kind":"overdue","seconds":480}`)
	wantIncidents(flood, "resolved"+stall)
	b.click(card("incidents"), "3 alerts")
	b.await("of the incident stall", "The stall ended after 5 min", "Silent for 1.5 min; 99% of such waits end within 1 min")
	if rows := b.count(card("alerts") + " tbody tr"); rows != 6 {
		t.Errorf("the incident has %d alerts and notices", rows)
	}
}
