package neural

import (
	"github.com/nextwhen/nextwhen/internal/model/attend"
	"github.com/nextwhen/nextwhen/model/bilevel"
)

// Windows numbers the tokens of a batch, history after history.
type Windows struct {
	// Noise names the dropout pattern; 0 is none.
	Noise uint64
	// Sites holds each history's place, with one query for each vocabulary row.
	Sites []attend.Site
	// Tokens counts those of all sites.
	Tokens int
}

// NewWindows returns room for so many histories.
func NewWindows(histories int) Windows { return Windows{Sites: make([]attend.Site, 0, histories)} }

// Reset implements Batch.
func (w *Windows) Reset(noise uint64, _ bilevel.Hidden) {
	*w = Windows{Noise: noise, Sites: w.Sites[:0]}
}

// Open appends a history of so many tokens, and returns its site.
func (w *Windows) Open(tokens, rows int) attend.Site {
	site := attend.Site{Slot: len(w.Sites), First: w.Tokens, Tokens: tokens, Queries: rows}
	w.Sites, w.Tokens = append(w.Sites, site), w.Tokens+tokens
	return site
}
