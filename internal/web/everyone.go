package web

import (
	"context"
	"errors"
	"net/http"
	"strconv"

	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/roster"
	"github.com/nextwhen/nextwhen/internal/worklist"
	"github.com/nextwhen/nextwhen/model"
)

// questionParams change what the server's own query asks.
var questionParams = []string{"watch", "deadline", "end", "within", "top"}

func (s *server) routeEveryone() {
	s.protect("/v1/users", newScanLane().answer(s.users, "prefix", "order", "limit", "cursor"))
	s.protect("/v1/worklist", newScanLane().stream(s.worklist,
		append([]string{"by", "limit", "all", "where", "silent_for", "seen_within", "at", "format"}, questionParams...)...))
}

// question returns the server's query, with what the parameters replace.
func (p *params) question(q model.Query) model.Query {
	if p.Has("watch") || p.Has("deadline") {
		var err error
		if q.Watch, q.Deadlines, err = config.ParseWatches(p.Values["watch"], p.Values["deadline"]); err != nil {
			p.refuse("%w", err)
		}
	}
	if p.Has("end") {
		q.End = p.Values["end"]
	}
	if p.Has("within") {
		q.Within, q.Longer = p.seconds("within"), false
	}
	q.Top = parsed(p, "top", q.Top, strconv.Atoi)
	if err := config.CheckQuery(q); err != nil {
		p.refuse("%w", err)
	}
	return q
}

func (s *server) users(ctx context.Context, p *params) (reply, error) {
	search := roster.Search{Prefix: p.text("prefix"), Cursor: p.text("cursor"), Limit: parsed(p, "limit", roster.DefaultPage, strconv.Atoi)}
	search.Recent = parsed(p, "order", false, func(order string) (bool, error) {
		if order != "id" && order != "recent" {
			return false, errors.New("choose from id, recent")
		}
		return order == "recent", nil
	})
	if p.err != nil {
		return reply{}, p.err
	}
	return asJSON(roster.Find(ctx, s.Store, search))
}

var worklistTypes = map[worklist.Format]string{
	worklist.JSON: "application/x-ndjson", worklist.CSV: "text/csv; charset=utf-8", worklist.Parquet: "application/vnd.apache.parquet",
}

func (s *server) worklist(ctx context.Context, p *params, w http.ResponseWriter) error {
	format := parsed(p, "format", worklist.JSON, worklist.ParseFormat)
	question := roster.Question{Query: p.question(s.Query), At: p.text("at"), Input: s.Input, Choice: worklist.Choice{
		By: p.text("by"), Limit: parsed(p, "limit", 0, strconv.Atoi), All: parsed(p, "all", false, strconv.ParseBool),
		SilentFor: parsed(p, "silent_for", 0, config.ParseDuration), SeenWithin: parsed(p, "seen_within", 0, config.ParseDuration),
	}}
	var err error
	if question.Where, err = worklist.ParseConditions(p.Values["where"]); err != nil {
		p.refuse("where: %w", err)
	}
	if p.err != nil {
		return p.err
	}
	list, err := roster.Rank(ctx, s.Store, s.live, question)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", worklistTypes[format])
	w.Header().Set("Nextwhen-Stored", strconv.Itoa(list.Stored))
	if err := list.Write(ctx, patientWriter{w}, format, 1); err != nil {
		s.Log.Warn("a worklist was cut short", "error", err)
		panic(http.ErrAbortHandler) // so that half a list does not pass for a whole one
	}
	return nil
}
