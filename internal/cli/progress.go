package cli

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
)

const (
	progressSteps = 1000
	// Work that ends within barDelay shows no bar, and a log gets a line every lineEvery.
	barDelay  = 300 * time.Millisecond
	lineEvery = 10 * time.Second
)

// progress shows how far some work has come: as a bar on a terminal, and as an
// occasional plain line elsewhere. It is safe for concurrent use.
type progress struct {
	mu    sync.Mutex
	label string
	out   io.Writer
	bar   *progressbar.ProgressBar
	next  time.Time
	over  bool
}

// progress starts to show work on stderr. The caller must call done.
func (a *app) progress(label string) *progress {
	p := &progress{label: label, out: a.stderr, next: time.Now().Add(lineEvery)}
	if isTerminal(a.stderr) {
		p.next = time.Now().Add(barDelay)
		p.bar = progressbar.NewOptions(progressSteps,
			progressbar.OptionSetWriter(a.stderr), progressbar.OptionSetDescription(label), progressbar.OptionSetWidth(30),
			progressbar.OptionThrottle(100*time.Millisecond), progressbar.OptionClearOnFinish())
		if results, ok := a.stdout.(*screen); ok {
			results.bar.Store(p)
		}
	}
	return p
}

// set takes the share of the work that is done, from 0 to 1.
func (p *progress) set(share float64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch now := time.Now(); {
	case p.over || now.Before(p.next):
	case p.bar != nil:
		_ = p.bar.Set(min(progressSteps-1, int(share*progressSteps))) // a broken terminal must not stop the work
	default:
		fmt.Fprintf(p.out, "%s: %.0f%%\n", p.label, 100*share)
		p.next = now.Add(lineEvery)
	}
}

// done clears the bar.
func (p *progress) done() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bar != nil && !p.over {
		_ = p.bar.Clear()
	}
	p.over = true
}
