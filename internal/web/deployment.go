package web

import (
	"context"
	"math"
	"net/http"
	"strings"

	"github.com/nextwhen/nextwhen/internal/overview"
	"github.com/nextwhen/nextwhen/online"
)

func (s *server) ready(ctx context.Context, _ *params) (reply, error) {
	if problems := s.Process.Problems(ctx); len(problems) > 0 {
		return text(http.StatusServiceUnavailable, strings.Join(problems, "\n")), nil
	}
	return text(http.StatusOK, "ready"), nil
}

func (s *server) status(ctx context.Context, _ *params) (reply, error) {
	return asJSON(s.Process.Status(ctx))
}

func (s *server) models(ctx context.Context, _ *params) (reply, error) {
	return asJSON(overview.Models(ctx, s.Store))
}

func (s *server) model(ctx context.Context, p *params) (reply, error) {
	version := p.version("version")
	if p.err != nil {
		return reply{}, p.err
	}
	return asJSON(overview.ReadModel(ctx, s.Store, version))
}

func (s *server) runs(ctx context.Context, _ *params) (reply, error) {
	return asJSON(online.Runs(ctx, s.Store, math.MaxInt32))
}
