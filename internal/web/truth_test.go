//go:build unix

package web_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/graph"
	"github.com/nextwhen/nextwhen/internal/service"
	"github.com/nextwhen/nextwhen/internal/testbed"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/sim"
	"github.com/nextwhen/nextwhen/online"
	"github.com/nextwhen/nextwhen/store"
)

func TestALineChecksEveryFigure(t *testing.T) {
	want := line{"t1", 0.4449, 0.0312, 90.0, -0.00004}
	for text, right := range map[string]bool{
		"t1 | 0.445 | 3.1% | 1.5 min | −4.0e-5": true, "t1 | 0 | 3.1% | 1.5 min | −4.0e-5": false, "t1 | 0.445 | 3.1% | 1.5 h | −4.0e-5": false,
		"t1 | 0.445 | 3.1% | 1.5 min | 4.0e-5": false, "t1 | 0.445 | 3.1% | 1.5 min | −4.0e-5 | 7": false, "7 t1 | 0.445 | 3.1% | 1.5 min | −4.0e-5": false,
	} {
		if err := want.says(text); (err == nil) != right {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestRealDashboardAgreesWithTheCommands(t *testing.T) {
	testbed.NeedRealServers(t)
	// The page is told that every pair is a true edge, so each that the model leaves out counts as missed.
	truth := &graph.Graph{Kind: model.Probability, Types: sim.Planted(5, 1).Types().Names()}
	for i := range 25 {
		truth.Edges = append(truth.Edges, graph.Edge{Cause: truth.Types[i/5], Effect: truth.Types[i%5], Theta: 1, Active: true})
	}
	s := serve(t, "role: predict\nmodel: {family: attention, passes: 8}\noutput: {watch: ['t1:30s']}", service.WithTruth(func() *graph.Graph { return truth }))
	events := simulated(sim.Planted(5, 1), 60, 4*time.Minute, asItIs)
	s.send(events)
	s.train(simulated(sim.Planted(5, 2), 60, 4*time.Minute, asItIs), "1")
	s.train(events, "1", "2")
	s.score(sim.Planted(5, 1), time.Minute)
	b := browse(t, s.base)
	testGraphAgrees(s, b)
	testUserAgrees(s, b)
	testModelsAgree(s, b)

	// The pointer and the focus are on the table that must change.
	b.do(chromedp.Focus(card("versions") + " a"))
	at := evaluate[[]float64](b, "(box => [box.x + 5, box.y + 5])(document.activeElement.getBoundingClientRect())")
	b.do(chromedp.MouseEvent("mouseMoved", at[0], at[1]))
	s.run("models", "promote", "1")
	s.awaitSwap()
	b.until("the rollback", `document.querySelector("[data-key='Version 1'] .badge.good") && document.activeElement.textContent === "Version 3"`)
}

func TestRealDashboardOfAPoorModel(t *testing.T) {
	testbed.NeedRealServers(t)
	s := serve(t, "role: predict\nmodel: {family: poisson}")
	s.train(simulated(sim.Tickets(), 200, month, asItIs), "1")
	b := browse(t, s.base)
	b.open("models", "too soon to say", "Healthy")
	s.score(sim.Tickets(), month)
	b.await("Version 1 is far worse than the baseline", "Needs attention", "does far worse than its baseline")
	activity := must(json.Marshal(online.Activity{Host: "learner", Running: &online.Running{Trigger: "quality_drop", Done: 0.4}}))
	must(s.Store.Acquire(t.Context(), store.NewLease(), activity, time.Hour))
	b.await("A retrain is running (quality drop): 40% done")
	b.inspect("poor-models")
}

const month = 30 * 24 * time.Hour

// score sends new users' events until the live version has been scored on enough to judge by.
func (s *site) score(p sim.Process, span time.Duration) {
	for round := 0; ; round++ {
		s.simulate(p, 200, span+time.Duration(round), func(e *event.Event) { e.User = fmt.Sprint("scored", round, e.User) })
		if status := must(s.Status(s.t.Context())); status.Quality != nil && status.Quality.Events >= 100 {
			return
		}
	}
}

func testGraphAgrees(s *site, b *browser) {
	theta, diff := s.json("theta", "--version", "2"), s.json("theta", "--version", "2", "--diff", "1")
	// The type to choose has an edge that opened from a θ above 0.
	opened := diff.list("opened")
	chosen := slices.MaxFunc(opened, func(a, b object) int { return cmp.Compare(a.number("before"), b.number("before")) })["effect"].(string)
	around := func(edges []object, flag string) []object {
		return slices.DeleteFunc(edges, func(e object) bool { return e["cause"] != chosen && e["effect"] != chosen || e[flag] == false })
	}
	b.open("graph?version=2&diff=1", "Changes since version 1")
	b.click(card("edges"), chosen)
	b.await("Learned graph around "+chosen+", version 2", "Changes since version 1")

	edges, triggers := around(theta.list("edges"), "active"), around(theta.list("edges"), "trigger")
	slices.SortFunc(edges, func(a, b object) int { return cmp.Compare(b.number("gain"), a.number("gain")) })
	b.wantRows("edges", lines(edges, func(e object) line { return line{e["cause"], e["effect"], e["theta"], e["lift"], e["gain"]} })...)
	rank := func(e object) float64 {
		return map[bool]float64{true: 1e6}[e["cause"] == e["effect"]] - e.number("offspring")
	}
	slices.SortFunc(triggers, func(a, b object) int { return cmp.Compare(rank(a), rank(b)) })
	b.wantRows("triggers", lines(triggers, func(e object) line { return line{e["cause"], e["effect"], e["offspring"], e["delay"]} })...)
	changes := slices.Concat(diff.object("triggers").list("gained"), diff.object("triggers").list("lost"), opened, diff.list("closed"))
	b.wantRows("changes", lines(around(changes, ""), func(c object) line { return line{c["cause"], c["effect"], c["before"], c["after"]} })...)
	missed := slices.DeleteFunc(around(theta.list("edges"), ""), func(e object) bool { return e["active"] == true })
	b.wantRows("missed", lines(missed, func(e object) line { return line{e["cause"], e["effect"], e["theta"]} })...)
	b.inspect("chosen-graph")

	b.open("graph?diff=9", "Version 9 (not kept)", "no such version is kept: 9")
}

// readCurve returns the top curve's rate per second, at a share of the way from the moment asked about back to the oldest event drawn.
const readCurve = `(share => {
	const chart = document.querySelector("[data-key=timeline] .plot"), percent = (element, name) => parseFloat(element.getAttribute(name));
	const now = percent(chart.querySelector(".future"), "x"), oldest = percent(chart.querySelector(".future + line"), "x1"), x = now + share * (oldest - now);
	const points = [...[...chart.querySelectorAll(".curve")].at(-1).points], after = points.findIndex(p => p.x >= x), [a, b] = points.slice(after - 1);
	const [low, high] = chart.querySelectorAll("text"), [rate, unit] = low.textContent.split("/");
	const decades = (a.y + (b.y - a.y) * (x - a.x) / (b.x - a.x) - percent(low, "y")) / (percent(high, "y") - percent(low, "y"));
	return rate * 10 ** decades / { s: 1, min: 60, h: 3600, d: 86400 }[unit];
})(%v)`

func testUserAgrees(s *site, b *browser) {
	events := s.json("user", "show", "u7").list("events")
	at := must(time.Parse(time.RFC3339Nano, events[len(events)-3]["time"].(string))).Add(time.Second).Truncate(time.Second).Format(time.RFC3339)
	ask := func(question string, more ...string) object {
		return s.json(append([]string{"user", question, "u7", "--at", at}, more...)...)
	}
	b.open("user", "As of ("+zone+")", "Times are in "+zone)
	b.submit("id", " u7 ", "at", local(at), "type", "t2 ", "within", "10 s, 1 min")
	b.await("Counted from " + local(at))

	user := ask("show")
	wait, watch := user.object("wait"), user.list("watch")[0]
	b.wantRows("next", lines(user.list("next"), func(c object) line { return line{c["type"], c["p"]} })...)
	b.wantText(card("next")+" .note", user["silence"])
	b.wantRows("when", append([]line{{wait["p50"]}, {"8 in 10", wait["p10"], wait["p90"]}}, lines(user.list("within"), func(w object) line { return line{w["seconds"], w["p"]} })...)...)
	until := watch.object("until")
	b.wantRows("watches", line{"t1", 30.0, watch["p"], watch["count"], until["p50"], until["p10"], until["p90"]})
	events = user.list("events")
	slices.Reverse(events)
	b.wantRows("events", lines(events, func(e object) line { return line{local(e["time"]), e["type"], e["age"]} })...)
	b.wantRows("life", lines(user.object("life").list("types"), func(t object) line { return line{t["type"], t["count"], local(t["last"])} })...)

	// The likeliest type's curve, read off the chart by its axis, two seconds after an earlier event.
	earlier := must(time.Parse(time.RFC3339Nano, events[slices.IndexFunc(events, func(e object) bool { return e.number("age") > 10 })]["time"].(string))).Add(2 * time.Second)
	then := s.json("user", "show", "u7", "--at", earlier.Format(time.RFC3339Nano)).list("next")
	want := then[slices.IndexFunc(then, func(c object) bool { return c["type"] == user.list("next")[0]["type"] })].number("intensity")
	if drawn := evaluate[float64](b, readCurve, must(time.Parse(time.RFC3339, at)).Sub(earlier).Seconds()/events[min(20, len(events))-1].number("age")); math.Abs(drawn/want-1) > 0.05 {
		s.t.Errorf("the curve is at %v a second, and the command says %v", drawn, want)
	}

	why := ask("explain", "--type", "t2")
	b.wantText(card("why")+" h2", "t2", why["p"])
	b.wantRows("why", lines(why.list("events")[:8], func(e object) line { return line{e["type"], e["age"], e["change"], e["lift"]} })...)
	horizons := ask("forecast", "--within", "10s,1m").list("within")
	var rows []line
	for i, soon := range horizons[0].list("types") {
		later := horizons[1].list("types")[i]
		rows = append(rows, line{soon["type"], soon["p"], soon["count"], later["p"], later["count"]})
	}
	b.wantRows("forecast", rows...)
	b.inspect("chosen-user")

	b.submit("at", time.Now().AddDate(0, 1, 0).Format(time.DateOnly))
	b.await("longer than any silence that the model learned from")
	b.submit("at", "1/2/2027 10:00")
	b.await("is not a time")
}

func testFeedAgrees(s *site, b *browser) {
	s.produce(`{"user":"newest","type":"t0"}`)
	b.await("newest")
	r := decode[object](s.t, s.run("tail", "--from-start", "--user", "newest", "--count", "1"))
	next, wait := r.list("next")[0], r.object("wait")
	b.eventually(func() error {
		want := line{"newest", "t0", next["p"], next["type"], wait["p50"], wait["p10"], wait["p90"], r.list("watch")[0]["p"], local(r["time"]), r["model"]}
		return want.says(b.rows("predictions")[0])
	})
}

func testModelsAgree(s *site, b *browser) {
	b.open("live", "Healthy")
	testFeedAgrees(s, b)
	status := s.json("status")
	quality, counts := status.object("quality"), status.object("counts")
	baseline := quality.object("baseline")
	b.wantText(card("rate")+" .note", counts["predicted"], counts["late"])
	b.wantText(card("model")+" p:not(.note)", quality["accuracy"], quality["events"], baseline["accuracy"])
	b.open("models", "Version 3 is")
	b.wantText(card("verdict")+" h2", 3.0, "the baseline", quality.number("log_likelihood")-baseline.number("log_likelihood"), quality["margin"], quality["events"])
	b.wantRows("quality", line{quality["log_likelihood"], baseline["log_likelihood"]}, line{quality["accuracy"], baseline["accuracy"]},
		line{quality["confidence"], baseline["confidence"]}, line{quality["wait_coverage"], baseline["wait_coverage"], "near 80%"})
	b.wantRows("versions", lines(decode[[]object](s.t, s.run("models", "list", "--json")), func(m object) line {
		l := line{m["version"], local(m["created"]), m["family"], m["types"], m["edges"], m["events"]}
		if m["quality"] == nil {
			return append(l, 0.0)
		}
		q := m.object("quality")
		return append(l, q["events"], q.number("log_likelihood")-q.object("baseline").number("log_likelihood"), q["accuracy"])
	})...)
}

func TestRealDashboardOfTickets(t *testing.T) {
	testbed.NeedRealServers(t)
	s := serve(t, "role: predict\nmodel: {passes: 4}\ninput: {attributes: [priority, team], amount_field: fee}\noutput: {end: [closed], watch: ['resolved:3d'], deadline: ['resolved:5d']}")
	events := simulated(sim.Tickets(), 300, month, func(e *event.Event) {
		e.Attributes = new(append(event.Attributes{event.NewAmount("fee", float64(len(e.Type)))}, e.Attributes.All()...))
	})
	s.send(events)
	s.train(events, "1")
	ago := func(days float64) string {
		return time.Now().Add(-time.Duration(days * float64(24*time.Hour))).UTC().Format(time.RFC3339)
	}
	s.produce(`{"user":"open","type":"opened","priority":"low","team":"billing","fee":10.1,"time":"`+ago(2)+`"}`,
		`{"user":"open","type":"assigned","priority":"high","fee":1200.2,"time":"`+ago(1)+`"}`,
		`{"user":"done","type":"opened","time":"`+ago(9)+`"}`, `{"user":"done","type":"resolved","time":"`+ago(8)+`"}`, `{"user":"done","type":"closed","time":"`+ago(5)+`"}`)
	b := browse(t, s.base)
	b.await("ended", "To miss resolved by 5 d from the start")
	b.inspect("tickets-live")

	at := ago(0.5)
	b.open("user?id=open&at="+at, "Timeline of open", "fee=1200.2, priority=high")
	user := s.json("user", "show", "open", "--at", at)
	opened, assigned, due := local(user.list("events")[0]["time"]), local(user.list("events")[1]["time"]), user.list("deadline")[0]
	b.wantRows("attributes", line{"priority", "high", assigned}, line{"team", "billing", opened})
	b.wantRows("life", line{"assigned", 1.0, 1200.2, assigned}, line{"opened", 1.0, 10.1, opened})
	b.wantText(card("life")+" .note", 2.0, opened, 1210.3)
	b.wantRows("deadlines", line{"resolved by 5 d", due["miss"], "in", due["left"]})
	b.wantRows("watches", lines(user.list("watch"), func(w object) line {
		until := w.object("until")
		return line{"resolved within 3 d", w["p"], w["count"], w["amount"], until["p50"], "|", until["p10"], until["p90"]}
	})...)
	b.inspect("tickets-user")

	b.open("user?id=done", "This case has ended")
	b.wantRows("deadlines", line{"resolved by 5 d", "met", 4 * 86400.0, "ago"})
	if b.count(card("next")) > 0 {
		t.Error("an ended case has next events")
	}
	b.inspect("tickets-ended")

	testWorklistAgrees(s, b)
	testTotalsAgree(s, b)
	testSearchAgrees(s, b)
}
