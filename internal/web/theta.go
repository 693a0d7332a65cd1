package web

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/nextwhen/nextwhen/internal/graph"
	"github.com/nextwhen/nextwhen/internal/overview"
	"github.com/nextwhen/nextwhen/online"
	"github.com/nextwhen/nextwhen/store"
)

var graphTypes = map[string]string{
	"json": jsonType, "table": textType, "csv": "text/csv; charset=utf-8", "dot": "text/vnd.graphviz; charset=utf-8", "svg": "image/svg+xml",
}

func (s *server) theta(ctx context.Context, p *params) (reply, error) {
	version, diff, format := p.version("version"), p.version("diff"), cmp.Or(p.text("format"), "json")
	formats := graph.Formats()
	if diff != 0 {
		formats = graph.DiffFormats()
	}
	if !slices.Contains(formats, format) {
		p.refuse("format is %.100q: choose from %s", format, strings.Join(formats, ", "))
	}
	if p.err != nil {
		return reply{}, p.err
	}
	shown, err := s.graphs.read(ctx, s.Store, version)
	if err != nil {
		return reply{}, err
	}
	write := shown.Write
	if diff != 0 {
		before, err := s.graphs.read(ctx, s.Store, diff)
		if err != nil {
			return reply{}, err
		}
		write = graph.Diff(before, shown).Write
	}
	var body bytes.Buffer
	err = write(&body, format)
	return reply{http.StatusOK, graphTypes[format], body.Bytes()}, err
}

// graphCache keeps the graphs last asked for, since decoding a large model takes far longer than drawing it.
type graphCache struct {
	mu     sync.Mutex
	newest [2]cachedGraph
}

// cachedGraph has its version's time of creation, because numbers start again if Redis is emptied.
type cachedGraph struct {
	*graph.Graph
	created time.Time
}

func (c *graphCache) read(ctx context.Context, st *store.Store, version int) (*graph.Graph, error) {
	info, err := online.Describe(ctx, st, version)
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	holds := func(g cachedGraph) bool {
		return g.Graph != nil && g.Version == info.Version && g.created.Equal(info.Created)
	}
	if !holds(c.newest[0]) {
		if !holds(c.newest[1]) {
			g, err := overview.ReadGraph(ctx, st, info.Version)
			if err != nil {
				return nil, err
			}
			c.newest[1] = cachedGraph{g, info.Created}
		}
		slices.Reverse(c.newest[:])
	}
	return c.newest[0].Graph, nil
}
