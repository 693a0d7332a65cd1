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

	"github.com/chromedp/chromedp"

	"github.com/nextwhen/nextwhen/internal/testbed"
)

const wide, narrow = 1280, 390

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
	ctx, closeTab := chromedp.NewContext(ctx)
	console, heard := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(heard)
		for message, err := range console {
			if err != nil {
				return
			}
			// The page shows a refusal from the API as text; a broken policy or script has no other sign.
			if !strings.Contains(message.URL, "/v1/users/") {
				t.Errorf("the console says: %s (%s)", message.Text, message.URL)
			}
		}
	}()
	t.Cleanup(func() {
		closeTab()
		stop()
		<-heard
	})
	b := &browser{t: t, ctx: ctx, base: base}
	b.do(chromedp.EmulateViewport(wide, 800), chromedp.Navigate(base))
	return b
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
	var page string
	defer func() {
		if b.t.Failed() {
			b.t.Logf("the page shows:\n%.3000s", page)
		}
	}()
	for _, text := range texts {
		testbed.Eventually(b.t, "the page to show "+text, func() bool {
			page = evaluate[string](b, "document.body.textContent")
			return strings.Contains(page, text) && !strings.Contains(page, "Working…")
		})
	}
}

// click follows the first link with a text, under a selector.
func (b *browser) click(selector, text string) {
	b.t.Helper()
	evaluate[bool](b, "[...document.querySelectorAll(%q)].find(a => a.textContent === %q).click(), true", selector+" a", text)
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
		if extra := evaluate[int](b, "document.documentElement.scrollWidth - innerWidth"); extra > 0 {
			b.t.Errorf("%s is %d pixels too wide for %d", name, extra, width)
		}
		if directory := os.Getenv("TEST_SCREENSHOTS"); directory != "" {
			picture := must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100)))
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
