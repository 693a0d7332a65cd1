package web

import (
	"context"
	"net/http"
	"strconv"

	"github.com/nextwhen/nextwhen/internal/query"
)

// subject finds the user that a request names, as of its moment, unless a parameter was wrong.
// The id may be in the query string too, since no URL has a path segment of ".", ".." or "/".
func (s *server) subject(ctx context.Context, p *params) (*query.Subject, error) {
	if p.err != nil {
		return nil, p.err
	}
	subject, err := s.live.Subject(ctx, p.text("id"))
	if err != nil {
		return nil, err
	}
	return subject, subject.MoveTo(p.text("at"), s.Input)
}

func (s *server) show(ctx context.Context, p *params) (reply, error) {
	curves := parsed(p, "curves", false, strconv.ParseBool)
	subject, err := s.subject(ctx, p)
	if err != nil {
		return reply{}, err
	}
	return asJSON(s.viewer.Show(subject, curves), nil)
}

// user sends requests for curves to the heavy lane: they cost a prediction for each event.
func (s *server) user() http.HandlerFunc {
	plain, traced := s.lookups.answer(s.show, "id", "at", "curves"), s.heavy.answer(s.show, "id", "at", "curves")
	return func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Query().Has("curves") {
			traced(w, r)
		} else {
			plain(w, r)
		}
	}
}

func (s *server) explain(ctx context.Context, p *params) (reply, error) {
	subject, err := s.subject(ctx, p)
	if err != nil {
		return reply{}, err
	}
	return asJSON(subject.Explain(ctx, p.text("type")))
}

func (s *server) forecast(ctx context.Context, p *params) (reply, error) {
	question := query.ForecastQuestion{
		Types: p.Values["type"], Within: p.seconds("within"),
		Rollouts: parsed(p, "rollouts", 0, strconv.Atoi), Seed: parsed(p, "seed", 1, parseSeed),
	}
	subject, err := s.subject(ctx, p)
	if err != nil {
		return reply{}, err
	}
	return asJSON(subject.Forecast(ctx, question))
}

func parseSeed(text string) (uint64, error) { return strconv.ParseUint(text, 10, 64) }
