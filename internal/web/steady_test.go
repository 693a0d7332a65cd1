//go:build unix

package web_test

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/internal/testbed"
	"github.com/nextwhen/nextwhen/model/sim"
)

// traffic sends events of ever new users, and a few bad records, until the test ends.
func (s *site) traffic() {
	var sending sync.WaitGroup
	s.t.Cleanup(sending.Wait)
	sending.Go(func() {
		for n, ctx := 0, s.t.Context(); ctx.Err() == nil; n++ {
			messages := []kafka.Message{{Key: []byte("bad"), Value: fmt.Append(nil, "bad record ", n)}}
			for i := range 20 {
				user := fmt.Sprint("user", n, "-", i%10)
				messages = append(messages, kafka.Message{Key: []byte(user), Value: fmt.Appendf(nil, `{"user":%q,"type":"t%d"}`, user, (n+i)%5)})
			}
			_, _ = s.Kafka.Produce(context.WithoutCancel(ctx), "events", messages) // the tests see to it that figures move
			time.Sleep(400 * time.Millisecond)
		}
	})
}

// awaitChange waits until what a selector names has shown some new texts.
func (b *browser) awaitChange(selector string, times int) {
	b.t.Helper()
	for range times {
		b.until(selector+" to change", "document.querySelector(%q).textContent !== %q", selector, b.text(selector))
	}
}

// place describes all that a reader would lose in a redraw.
const place = `JSON.stringify({
	swiped: [...document.querySelectorAll(".scroll")].map(s => s.scrollLeft), top: Math.round(getSelection().anchorNode?.parentElement.getBoundingClientRect().top),
	focus: document.activeElement.href, selection: String(getSelection()) })`

func TestRealDashboardHoldsStillUnderTraffic(t *testing.T) {
	testbed.NeedRealServers(t)
	s := serve(t, "role: predict\nmodel: {family: lowrank}\noutput: {watch: ['t1:30s']}")
	s.populate(sim.Planted(5, 1), 40, 2*time.Minute, "1", "2")
	s.traffic()
	desk := browse(t, s.base)
	phone := desk.newTab(narrow)

	const predictions = "[data-key=predictions] .scroll"
	phone.await("Newest rejects: 12 of")
	evaluate[int](phone, "document.querySelector(%q).scrollLeft = 200", predictions)
	phone.awaitChange(predictions, 2)
	if left := evaluate[int](phone, "document.querySelector(%q).scrollLeft", predictions); left != 200 {
		t.Errorf("a table that was swiped by 200 pixels is at %d", left)
	}

	places, began := map[*browser]string{}, time.Now()
	for _, b := range []*browser{desk, phone} {
		b.await("Newest rejects: 12 of")
		places[b] = evaluate[string](b, `document.querySelector(%q).focus({preventScroll: true});
			getSelection().selectAllChildren(document.querySelector("[data-key=rejects] code"));
			getSelection().anchorNode.scrollIntoView({block: "center"});`+place, predictions+" a")
		if !strings.Contains(places[b], `"selection":"bad record`) || !strings.Contains(places[b], "#user?id=") || evaluate[int](b, "scrollY") == 0 {
			t.Fatalf("the reader's place is %s", places[b])
		}
	}
	for time.Since(began) < time.Minute {
		for b, want := range places {
			b.awaitChange(card("rate"), 1)
			if got := evaluate[string](b, place); got != want {
				t.Fatalf("after %s the reader's place is\n%s, and was\n%s", time.Since(began), got, want)
			}
		}
	}
	for b := range places {
		if held := b.count("[data-held]"); held != 2 {
			t.Errorf("%d cards say that they are paused", held)
		}
		evaluate[bool](b, "getSelection().empty(), document.activeElement.blur(), true")
		b.until("the cards to go on", "!document.querySelector('[data-held]')")
	}

	desk.do(chromedp.Click("#pause"))
	desk.await("Paused at")
	shown := desk.text("main")
	phone.awaitChange(predictions, 2)
	if desk.text("main") != shown {
		t.Error("a paused page changed")
	}
	desk.do(chromedp.Click("#pause"))
	desk.awaitChange(predictions, 1)

	testActionsKeepTheFocus(phone)
}

func testActionsKeepTheFocus(b *browser) {
	b.open("graph", "Learned graph, version 2")
	b.do(chromedp.Focus("[name=version]"), chromedp.KeyEvent(kb.ArrowDown), chromedp.KeyEvent(kb.ArrowDown))
	b.until("the menu to move, and nothing else", "document.activeElement.value === '1' && location.hash === '#graph'")
	b.submit("type", "t1")
	b.await("Learned graph around t1, version 1")
	b.until("the field to keep the focus", "document.activeElement.name === 'type'")

	b.open("user?id=u7&at=last", "simulated futures")
	for _, from := range []string{"next", "forecast"} {
		chosen := b.text(card(from) + " tr:nth-child(2) a")
		if from == "forecast" {
			chosen = b.text(card("next") + " tr:nth-child(3) a")
		}
		b.click(card(from), chosen)
		b.await("Why " + chosen + " has a chance")
		b.until("the answer to be in sight, and the link to keep the focus",
			`(top => top > 0 && top < innerHeight - 100)(document.querySelector("[data-key=why]").getBoundingClientRect().top) && document.activeElement.textContent === %q`, chosen)
	}
}
