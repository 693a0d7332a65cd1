package web

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"
)

const (
	// requestTimeout bounds a request's wait for its turn, and then its work.
	requestTimeout = 5 * time.Second
	// maxWaiting is the number of requests that a lane holds before it refuses more.
	maxWaiting = 256
)

var errBusy = problem{http.StatusTooManyRequests, errors.New("too many queries are under way: try again shortly")}

// lane bounds the requests that work at once, so that they leave the stream its cores and its connections to Redis.
type lane struct {
	turns chan struct{}
	held  atomic.Int32
}

func newLane(width int) *lane { return &lane{turns: make(chan struct{}, width)} }

// endpoint works out the answer to a request.
type endpoint func(ctx context.Context, p *params) (reply, error)

// answer returns the handler of an endpoint that takes the named parameters.
// The reply is sent after the turn ends, so a slow reader holds up nobody.
func (l *lane) answer(work endpoint, names ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		answer, err := l.run(r, work, names)
		if err != nil {
			answer = failure(err)
		}
		answer.ServeHTTP(w, r)
	}
}

func (l *lane) run(r *http.Request, work endpoint, names []string) (reply, error) {
	p, err := parseParams(r, names)
	if err != nil {
		return reply{}, err
	}
	defer l.held.Add(-1)
	if l.held.Add(1) > maxWaiting {
		return reply{}, errBusy
	}
	select {
	case l.turns <- struct{}{}:
		defer func() { <-l.turns }()
	case <-time.After(requestTimeout):
		return reply{}, errBusy
	case <-r.Context().Done():
		return reply{}, errBusy
	}
	ctx, cancel := context.WithTimeout(r.Context(), requestTimeout)
	defer cancel()
	answer, err := work(ctx, p)
	if errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("no answer within %s: %w", requestTimeout, err)
	}
	return answer, err
}
