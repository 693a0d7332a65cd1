package web

import (
	"cmp"
	"context"

	"github.com/nextwhen/nextwhen/internal/forecast"
)

func (s *server) totals(ctx context.Context, p *params) (reply, error) {
	question := forecast.Question{Within: p.seconds("within"), Types: p.Values["type"]}
	if _, err := question.Horizons(); p.err != nil || err != nil {
		return reply{}, cmp.Or(p.err, err)
	}
	events, err := s.Totals.Events(ctx, p.text("by"))
	if err != nil {
		return reply{}, err
	}
	at, err := events.Moment(p.text("at"), s.Input)
	if err != nil {
		return reply{}, err
	}
	return asJSON(events.Forecast(ctx, at, question))
}
