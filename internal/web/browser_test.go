//go:build unix

package web_test

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
)

const (
	wide, narrow = 1280, 390
	// zone is 5:45 ahead of UTC.
	zone = "Asia/Katmandu"
	// patience bounds every wait for the page.
	patience = 3 * time.Minute
)

// browser is a tab of headless Chromium. Any complaint in its console fails the test.
type browser struct {
	t    *testing.T
	ctx  context.Context
	base string
}

func browse(t *testing.T, base string) *browser {
	chromium, err := exec.LookPath("chromium")
	check(t, err)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(chromium), chromedp.DisableGPU, chromedp.StartTimeout(time.Minute),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	return (&browser{t: t, ctx: ctx, base: base}).newTab(wide)
}

// newTab opens the page again, in a zone that is not UTC. Every tab behaves as if it were in front.
func (b *browser) newTab(width int64) *browser {
	ctx, closeTab := chromedp.NewContext(b.ctx)
	console, heard := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(heard)
		for message, err := range console {
			if err != nil {
				return
			}
			// The page shows a failed question as text; a broken policy or script has no other sign.
			if !strings.HasPrefix(message.Text, "Failed to load resource") || !strings.Contains(message.URL, "?") {
				b.t.Errorf("the console says: %s (%s)", message.Text, message.URL)
			}
		}
	}()
	b.t.Cleanup(func() {
		closeTab()
		<-heard
	})
	tab := &browser{t: b.t, ctx: ctx, base: b.base}
	tab.do(chromedp.EmulateViewport(width, 800))
	must(chromedp.Call(ctx, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: zone}))
	must(chromedp.Call(ctx, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true}))
	tab.do(chromedp.Navigate(b.base))
	return tab
}

func (b *browser) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	check(b.t, chromedp.Do(b.ctx, steps...))
}

func evaluate[T any](b *browser, format string, args ...any) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...), chromedp.EvalAwaitPromise))
	check(b.t, err)
	return value
}

// open goes to a view, and waits until it shows some texts.
func (b *browser) open(view string, texts ...string) {
	b.t.Helper()
	evaluate[string](b, "location.hash = %q", view)
	b.await(texts...)
}

func (b *browser) await(texts ...string) {
	b.t.Helper()
	for _, text := range texts {
		b.until("the page to show "+text, "document.body.textContent.includes(%q)", text)
	}
}

// until waits for the page to have all its answers, and for an expression to hold.
func (b *browser) until(what, format string, args ...any) {
	b.t.Helper()
	b.eventually(func() error {
		if evaluate[bool](b, "new Promise(done => setTimeout(() => done(!document.querySelector('[aria-busy]') && !!("+format+")), 20))", args...) {
			return nil
		}
		return fmt.Errorf("gave up waiting for %s", what)
	})
}

// eventually fails with what the page shows, if a check never passes.
func (b *browser) eventually(passes func() error) {
	b.t.Helper()
	deadline := time.Now().Add(patience)
	for err := passes(); err != nil; err = passes() {
		if time.Sleep(100 * time.Millisecond); time.Now().After(deadline) {
			b.t.Fatalf("%v\nthe page shows:\n%.4000s", err, evaluate[string](b, "document.body.innerText"))
		}
	}
}

// submit types into fields, given as pairs of name and text, and presses Enter in the last.
func (b *browser) submit(fields ...string) {
	b.t.Helper()
	for i := 0; i < len(fields); i += 2 {
		evaluate[bool](b, "(field => (field.focus(), field.value = %q, true))(document.querySelector('label [name=%s]'))", fields[i+1], fields[i])
	}
	b.do(chromedp.KeyEvent(kb.Enter))
}

func card(key string) string { return "[data-key=" + key + "]" }

func (b *browser) text(selector string) string {
	return evaluate[string](b, "document.querySelector(%q)?.textContent ?? ''", selector)
}

// click follows the first link with a text, under a selector.
func (b *browser) click(selector, text string) {
	b.t.Helper()
	evaluate[bool](b, "(a => (a.focus(), a.click(), true))([...document.querySelectorAll(%q)].find(a => a.textContent === %q))", selector+" a", text)
}

func (b *browser) count(selector string) int {
	return evaluate[int](b, "document.querySelectorAll(%q).length", selector)
}

// inspect checks the view at both widths. If TEST_SCREENSHOTS names a directory, it saves pictures there.
func (b *browser) inspect(name string) {
	b.t.Helper()
	for _, width := range []int64{narrow, wide} {
		b.do(chromedp.EmulateViewport(width, 800))
		evaluate[bool](b, "new Promise(done => requestAnimationFrame(() => requestAnimationFrame(() => done(true))))")
		b.await("")
		if smallest := evaluate[float64](b, "Math.min(99, ...[...document.querySelectorAll('svg text')].map(t => parseFloat(getComputedStyle(t).fontSize) * Math.hypot(t.getScreenCTM().a, t.getScreenCTM().b)))"); smallest < 10 {
			b.t.Errorf("%s has labels of %.1f pixels at %d", name, smallest, width)
		}
		if cut := evaluate[int](b, "[...document.querySelectorAll('.name, [data-key=arrows] .drawing')].filter(e => e.scrollWidth > e.clientWidth + 1).length"); cut > 0 {
			b.t.Errorf("%s cuts off %d names or graphs at %d", name, cut, width)
		}
		if extra := evaluate[int](b, "document.documentElement.scrollWidth - innerWidth"); extra > 0 {
			b.t.Errorf("%s is %d pixels too wide for %d", name, extra, width)
		}
		if directory := os.Getenv("TEST_SCREENSHOTS"); directory != "" {
			b.do(chromedp.EmulateViewport(width, evaluate[int64](b, "document.body.scrollHeight + 20")))
			picture := must(chromedp.Run(b.ctx, chromedp.CaptureScreenshot()))
			b.do(chromedp.EmulateViewport(width, 800))
			check(b.t, os.WriteFile(filepath.Join(directory, fmt.Sprintf("%s-%d.png", name, width)), picture, 0o600))
		}
	}
	if flaw := evaluate[string](b, `document.body.innerHTML.match(/.{0,80}(NaN|undefined|Infinity|\bnull\b|\[object).{0,40}/)?.[0] ?? ""`); flaw != "" {
		b.t.Errorf("%s shows %s", name, flaw)
	}
	if injected := b.count("body script, main img, [onerror]"); injected > 0 {
		b.t.Errorf("%s has %d elements made from users' text", name, injected)
	}
	if outside := evaluate[[]string](b, "performance.getEntriesByType('resource').map(r => r.name).filter(url => new URL(url).origin !== location.origin)"); len(outside) > 0 {
		b.t.Errorf("%s asked for %q", name, outside)
	}
}
