package web

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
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
	asked := rendering{shown: shown, format: format}
	if diff != 0 {
		if asked.before, err = s.graphs.read(ctx, s.Store, diff); err != nil {
			return reply{}, err
		}
	}
	body, err := s.graphs.render(asked)
	return reply{http.StatusOK, graphTypes[format], body}, err
}

// rendering is a graph in some format or, if before is not nil, its changes since.
type rendering struct {
	shown, before *graph.Graph
	format        string
}

type rendered struct {
	rendering
	body []byte
}

// render repeats its last answer if it can, as it mostly can for a client that polls.
func (c *graphCache) render(r rendering) ([]byte, error) {
	if last := c.last.Load(); last != nil && last.rendering == r {
		return last.body, nil
	}
	write := r.shown.Write
	if r.before != nil {
		write = graph.Diff(r.before, r.shown).Write
	}
	var body bytes.Buffer
	if err := write(&body, r.format); err != nil {
		return nil, err
	}
	c.last.Store(&rendered{r, body.Bytes()})
	return body.Bytes(), nil
}

// graphCache keeps the graphs last asked for, since decoding a large model takes far longer than drawing it.
type graphCache struct {
	mu     sync.Mutex
	newest [2]cachedGraph
	last   atomic.Pointer[rendered]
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
