package web

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"golang.org/x/time/rate"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/query"
)

// The limits of one POST. Its bytes count after decompression too.
const (
	maxBodyBytes = 4 << 20
	maxEvents    = 10_000
)

var (
	errTooLarge  = problem{http.StatusRequestEntityTooLarge, fmt.Errorf("a request takes at most %d MiB and %d events: send less at a time", maxBodyBytes>>20, maxEvents)}
	errCrossSite = problem{http.StatusForbidden, errors.New("a page of another site may not post here: send from a server")}
	errNoIntake  = problem{http.StatusNotImplemented, errors.New("this process only learns: post events to one whose role is all or predict")}
)

func (s *server) routePosts() {
	s.post("/v1/events", newPostLane().answer(s.events))
	s.post("/v1/predict", newPostLane().answer(s.predict, append([]string{"user", "at"}, questionParams...)...))
}

// post adds a route with a rate limit, the guard, and protection from cross-site request forgery.
// Without that, another site's page could post with the browser's saved password, or to a loopback port.
func (s *server) post(route string, handler http.Handler) {
	var origins http.CrossOriginProtection
	origins.SetDenyHandler(failure(errCrossSite))
	allowance := rate.NewLimiter(rate.Limit(s.PostRate), s.PostRate)
	tooOften := failure(problem{http.StatusTooManyRequests, fmt.Errorf("over http.post_rate, %d requests a second: send more events in each", s.PostRate)})
	s.routes.Handle("POST "+route, origins.Handler(s.guard.protect(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if allowance.Allow() {
			handler.ServeHTTP(w, r)
		} else {
			tooOften.ServeHTTP(w, r)
		}
	}))))
}

func badBody(format string, args ...any) error {
	return problem{http.StatusBadRequest, fmt.Errorf(format, args...)}
}

func readBody(r *http.Request) (body []byte, err error) {
	var in io.Reader = r.Body
	switch encoding := strings.ToLower(r.Header.Get("Content-Encoding")); {
	case r.ContentLength > maxBodyBytes:
		return nil, errTooLarge
	case encoding == "gzip":
		if in, err = gzip.NewReader(in); err != nil {
			return nil, badBody("the body is not gzip: %w", err)
		}
	case encoding != "" && encoding != "identity":
		return nil, problem{http.StatusUnsupportedMediaType, fmt.Errorf("the Content-Encoding is %.100q: send gzip, or none", encoding)}
	}
	if body, err = io.ReadAll(io.LimitReader(in, maxBodyBytes+1)); err != nil {
		return nil, badBody("read the body: %w", err)
	} else if len(body) > maxBodyBytes {
		return nil, errTooLarge
	}
	return body, nil
}

// recordsIn yields the lines of a body of JSON Lines, without the blank ones. Any other body is one record.
func recordsIn(body []byte) iter.Seq[[]byte] {
	text := bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff")))
	first, _, several := bytes.Cut(text, []byte("\n"))
	// A line with NaN in it is not valid JSON, but the decoder reads it.
	looksLikeObject := bytes.HasPrefix(first, []byte("{")) && bytes.HasSuffix(bytes.TrimSpace(first), []byte("}"))
	if isLines := several && (json.Valid(first) || looksLikeObject && !json.Valid(text)); !isLines {
		return slices.Values([][]byte{body})
	}
	return func(yield func([]byte) bool) {
		for line := range bytes.Lines(text) {
			if line = bytes.TrimSpace(line); len(line) > 0 && !yield(line) {
				return
			}
		}
	}
}

// recordHeaders names a request's headers as a Kafka record would: in lower case, and those of CloudEvents with ce_.
// CloudEvents percent-encodes its values in HTTP, but not in Kafka.
func recordHeaders(header http.Header) (headers []ingest.Header) {
	for name, values := range header {
		value := values[0]
		if name = strings.ToLower(name); name == "authorization" || name == "cookie" {
			continue
		} else if rest, ok := strings.CutPrefix(name, "ce-"); ok {
			name = "ce_" + rest
			if decoded, err := url.PathUnescape(value); err == nil {
				value = decoded
			}
		}
		headers = append(headers, ingest.Header{Key: name, Value: []byte(value)})
	}
	return headers
}

// posted is what a body held.
type posted struct {
	events []ingest.Event
	// Events counts those that go in a history, Links those that only link ids, and Skipped the records that hold none, by kind.
	Events  int                 `json:"events"`
	Links   int                 `json:"links"`
	Skipped map[ingest.Skip]int `json:"skipped,omitempty"`
	// Unread says why some values of attributes count as missing.
	Unread []string `json:"unread,omitempty"`
}

// decodeBody reads a request's events as the stream reads a topic's. One bad record refuses all, so that they can be mended and sent again.
func decodeBody(ctx context.Context, body []byte, header http.Header, options ingest.Options, key []byte) (*posted, error) {
	decoder, err := ingest.NewDecoder(options)
	if err != nil {
		return nil, err
	}
	found := &posted{Skipped: map[ingest.Skip]int{}}
	record := ingest.Record{Key: key, Headers: recordHeaders(header), Time: time.Now()}
	number := 0
	for value := range recordsIn(body) {
		number, record.Value = number+1, value
		events, skip, err := decoder.Decode(ctx, record)
		switch {
		case errors.Is(err, ingest.ErrUnavailable):
			return nil, err
		case err != nil:
			return nil, badBody("record %d: %w", number, err)
		case skip == ingest.Tombstone && len(value) == 0:
			return nil, badBody("the body is empty")
		case len(found.events)+len(events) > maxEvents:
			return nil, errTooLarge
		}
		for i := range events {
			events[i].Stamped = events[i].Stamped || events[i].Time == event.FromTime(record.Time)
		}
		found.add(events, skip, decoder.Unread())
	}
	return found, nil
}

func (p *posted) add(events []ingest.Event, skip ingest.Skip, unread []ingest.Unread) {
	const mostReasons = 10
	for _, e := range events {
		if p.events = append(p.events, e); e.LinkOnly() {
			p.Links++
		} else {
			p.Events++
		}
	}
	if skip != "" && len(events) == 0 {
		p.Skipped[skip]++
	}
	for _, value := range unread {
		if len(p.Unread) < mostReasons && !slices.Contains(p.Unread, value.Error()) {
			p.Unread = append(p.Unread, value.Error())
		}
	}
}

func (s *server) events(ctx context.Context, p *params) (reply, error) {
	if s.Intake == nil {
		return reply{}, errNoIntake
	}
	body, err := readBody(p.request)
	if err != nil {
		return reply{}, err
	}
	found, err := decodeBody(ctx, body, p.request.Header, s.Input, nil)
	if err != nil {
		return reply{}, err
	}
	return asJSON(found, s.Intake.Send(ctx, found.events))
}

func (s *server) predict(ctx context.Context, p *params) (reply, error) {
	viewer := &s.viewer
	if slices.ContainsFunc(questionParams, p.Has) {
		viewer = &query.Viewer{Query: p.question(s.Query)}
	}
	if p.err != nil {
		return reply{}, p.err
	}
	subject, err := s.suppose(ctx, p)
	if err == nil && subject.Snapshot != nil && viewer != &s.viewer {
		err = query.BadQuestion(subject.Snapshot.CheckQuery(viewer.Query))
	}
	if err != nil {
		return reply{}, err
	}
	return asJSON(viewer.Show(subject, false), nil)
}

// suppose builds a user from the posted events, as of the time in the parameter at.
func (s *server) suppose(ctx context.Context, p *params) (*query.Subject, error) {
	body, err := readBody(p.request)
	if err != nil {
		return nil, err
	}
	options := s.Input
	found, err := decodeBody(ctx, body, p.request.Header, options, nil)
	if err != nil { // the events of one history need not name their user
		options.Fields.User, options.Fields.Anonymous = cmp.Or(options.Fields.User, "user,user_id,userId")+",@key", "none"
		found, err = decodeBody(ctx, body, p.request.Header, options, []byte(cmp.Or(p.text("user"), "-")))
	}
	if err != nil {
		return nil, err
	}
	subject, err := s.live.Suppose(ctx, p.text("user"), found.events, s.Limits, options.Debounce)
	if err != nil {
		return nil, err
	}
	return subject, subject.MoveTo(p.text("at"), s.Input)
}
