package neural

import (
	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model/internal/attend"
	"github.com/nextwhen/nextwhen/model/internal/kernel"
)

// Windows numbers the tokens of a batch: one for each event, newest first, history after history.
type Windows struct {
	// Noise names the dropout pattern; 0 is none.
	Noise uint64
	// Sites holds each history's place, with one query for each vocabulary row.
	Sites []attend.Site
	// Causes holds each token's row, with weight 1.
	Causes []kernel.Term
}

// NewWindows returns room for so many histories and tokens.
func NewWindows(histories, tokens int) Windows {
	return Windows{Sites: make([]attend.Site, 0, histories), Causes: make([]kernel.Term, 0, tokens)}
}

// Reset implements Batch.
func (w *Windows) Reset(noise uint64) { w.Noise, w.Sites, w.Causes = noise, w.Sites[:0], w.Causes[:0] }

// Open appends a history's tokens, and returns its site.
func (w *Windows) Open(h *event.History, typeRows []int32, rows int) attend.Site {
	site := attend.Site{Slot: len(w.Sites), First: len(w.Causes), Tokens: len(h.Entries), Queries: rows}
	w.Sites, w.Causes = append(w.Sites, site), w.Causes[:site.First+site.Tokens]
	causes := w.CausesOf(site)
	for i, e := range h.Entries {
		causes[len(causes)-1-i] = kernel.Term{Row: typeRows[e.Type], Weight: 1}
	}
	return site
}

// CausesOf returns the rows of a site's tokens.
func (w *Windows) CausesOf(site attend.Site) []kernel.Term {
	return w.Causes[site.First:][:site.Tokens]
}
