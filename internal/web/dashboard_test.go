//go:build unix

package web_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/cli"
	"github.com/nextwhen/nextwhen/internal/testbed"
	"github.com/nextwhen/nextwhen/model/sim"
)

func TestMain(m *testing.M) { testbed.Main(m, cli.Main) }

func TestRealDashboardWithNoModelBehindAToken(t *testing.T) {
	testbed.NeedRealServers(t)
	s := serve(t, "role: predict\nhttp: {token: secret}")
	b := browse(t, strings.Replace(s.base, "//", "//anyone:secret@", 1))
	b.await("None yet", "made no prediction lately", "Healthy")
	b.inspect("none-live")
	b.open("graph", "no model has been trained yet")
	b.inspect("none-graph")
	b.open("models", "No model has been trained yet", "nextwhen retrain")
	b.inspect("none-models")
	b.open("everyone", "no events", "worklist needs a model")
	b.inspect("none-everyone")
	b.open("alerts", "raises no alerts")
	b.open("user?id=ann", `No such user: "ann"`)
	s.produce(`{"user":"ann","type":"login","time":5}`, `{"user":"bob","type":"a","time":1}`, `{"user":"bob","type":"b","time":2}`)
	b.do(chromedp.Click("form button"))
	b.await("Timeline of ann", "too few events")
	b.inspect("none-user")
	b.open("user?id=bob", "Timeline of bob", "simulated futures", "a baseline of this user's own events answers")
	b.click(card("events"), "1 s")
	b.await("Events: the newest 1 of 1")
	b.submit("at", "2.5 s")
	b.await("Counted from 2.5 s")
	b.inspect("none-baseline")
}

func TestRealDashboardWithAwkwardNames(t *testing.T) {
	testbed.NeedRealServers(t)
	s := serve(t, "model: {family: attention}\noutput: {watch: ['..:30s']}\nalerts: {overdue: 0.5, grace: 0s}")
	s.simulate(sim.Planted(5, 1), 60, 4*time.Minute, makeAwkward)
	s.learn()
	file := filepath.Join(t.TempDir(), "copy.model")
	s.run("models", "export", "-o", file)
	s.run("models", "import", file)
	s.awaitSwap()
	s.simulate(sim.Planted(5, 1), len(awkward), 5*time.Second, makeAwkward)
	s.produce(awkward[9])
	b := browse(t, s.base)
	b.await("Newest rejects", awkward[9], ".. within 30 s")
	b.inspect("5-live")
	b.open("everyone", "Worklist", ".. within 30 s", "Expected against actual")
	b.inspect("5-everyone")
	b.open("alerts", "Newest alerts", "of such waits end within")
	b.inspect("5-alerts")
	b.open("graph", "Changes since version", awkward[0], awkward[2])
	b.inspect("5-graph")
	b.click("table", awkward[3])
	b.await("Learned graph around " + awkward[3])
	b.open("models", "published", "passed the gate")
	b.wantRows("runs", lines(decode[[]object](t, s.run("models", "runs", "--json")), func(r object) line {
		want := line{r["run"], local(r["started"]), r["seconds"], r.object("window")["events"]}
		for _, rival := range []string{"live", "baseline"} {
			if gate, _ := r["gate"].(map[string]any); gate[rival] != nil {
				want = append(want, object(gate).object(rival)["gain"], object(gate).object(rival)["margin"])
			}
		}
		return append(want, r["reason"])
	})...)
	b.inspect("5-models")
	for _, id := range awkward {
		b.open("user", "Users with the newest events")
		b.submit("id", id)
		b.await("Timeline of "+id, "left out in turn", "simulated futures")
	}
	b.click(card("next"), awkward[0])
	b.await("Why " + awkward[0] + " has a chance")
	b.inspect("5-user")
}

func TestRealDashboardWithLongNames(t *testing.T) {
	testbed.NeedRealServers(t)
	s := serve(t, "role: predict\nmodel: {family: attention, passes: 4}")
	names := []string{"payment.succeeded", "payment.failed", "refund.succeeded", "refund.failed", "cart.updated"}
	events := simulated(sim.Planted(5, 1), 40, 6*time.Minute, func(e *event.Event) {
		e.Type, e.User = "com.example.shop.checkout."+names[e.Type[1]-'0'], "3f2b8c1e-7a4d-4e9b-b6a1-0000000000"+e.User
	})
	s.train(events, "1")
	s.send(events)
	b := browse(t, s.base)
	b.await("Just did")
	b.inspect("long-live")
	b.open("graph", "Learned graph, version 1")
	b.inspect("long-graph")
	b.open("user?id="+events[0].User, "simulated futures")
	if listed, stored := b.count(card("events")+" tbody tr"), s.json("user", "show", events[0].User).number("history"); listed != int(stored) || listed <= 20 {
		t.Errorf("%d of %v events are listed", listed, stored)
	}
	b.inspect("long-user")
}

func TestRealDashboardWithManyTypes(t *testing.T) {
	testbed.NeedRealServers(t)
	for types, family := range map[int]string{75: "attention", 1000: "lowrank"} {
		t.Run(fmt.Sprint(types), func(t *testing.T) {
			s := serve(t, "role: predict\nmodel: {passes: 8, family: "+family+"}")
			s.populate(sim.Planted(types, 1), 40+types/4, 6*time.Minute, "1", "2")
			b := browse(t, s.base)
			b.open("graph", "Changes since version 1", "Heat map")
			if elements := b.count("main *"); elements > 20_000 {
				t.Errorf("the page has %d elements", elements)
			}
			if zeros := evaluate[int](b, "[...document.querySelectorAll('[data-key=edges] td:nth-child(2)')].filter(cell => !(Number(cell.textContent) > 0)).length"); zeros > 0 {
				t.Errorf("%d edges in use read as 0", zeros)
			}
			own := slices.DeleteFunc(s.json("theta").list("edges"), func(e object) bool { return e["cause"] != e["effect"] || e["active"] == false })
			if listed := evaluate[int](b, `[...document.querySelectorAll("[data-key=edges] tbody tr")].filter(row => /^(.+) → \1$/.test(row.dataset.key)).length`); listed != min(100, len(own)) || listed == 0 {
				t.Errorf("%d of %d self-edges are listed", listed, len(own))
			}
			b.inspect(fmt.Sprint(types, "-graph"))
			name := evaluate[string](b, "document.querySelector('[data-key=edges] .name').title")
			b.click("table", name)
			b.await("Learned graph around " + name)
			if rows, there := b.count("[data-key=edges] tbody tr"), b.count(`[data-key=edges] tr:has([title="`+name+`"])`); rows == 0 || rows != there {
				t.Errorf("%d of the %d edges are at %s", there, rows, name)
			}
			b.inspect(fmt.Sprint(types, "-around"))
			b.open("user?id=u20", "Timeline of u20", "simulated futures")
			b.inspect(fmt.Sprint(types, "-user"))
		})
	}
}

func TestRealDashboardOfTheDemo(t *testing.T) {
	testbed.NeedRealServers(t)
	listen := testbed.FreeAddress(t)
	demo := testbed.NewNextwhen(t, "NEXTWHEN_EMBEDDED_KAFKA_PORT=0", "NEXTWHEN_EMBEDDED_REDIS_PORT=0", "TMPDIR="+t.TempDir()).Start("demo", "--listen", listen, "--change-at", "1h")
	testbed.Eventually(t, "the address", func() bool { return strings.Contains(demo.Output(), "The dashboard is at http://"+listen+"/") })
	b := browse(t, "http://"+listen)
	b.open("graph", "True graph", "Learned graph, version", "search → view", "True edges that were missed")
	b.inspect("demo-graph")
	b.open("live", "Names the next type", "Just did")
	b.inspect("demo-live")
	b.open("everyone", "Expected against actual", "payment within 10 s")
	b.inspect("demo-everyone")
	b.open("models", "Next type named correctly")
	b.inspect("demo-models")
	b.open("user?id=u17", "Timeline of u17", "simulated futures")
	if curves, events := b.count(".curve"), b.count(".plot circle"); curves != 5 || events == 0 {
		t.Errorf("the timeline has %d curves and %d events", curves, events)
	}
	b.inspect("demo-user")
}
