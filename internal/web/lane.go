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
	// scanTimeout bounds the work of a request that reads every user.
	scanTimeout = 30 * time.Minute
	// readTimeout bounds the upload of a request.
	readTimeout = 10 * time.Second
	// writeTimeout bounds the sending of an answer, or of each part of a long one.
	writeTimeout = time.Minute
	// maxWaiting is the number of requests that a lane holds before it refuses more.
	maxWaiting = 256
)

var errBusy = problem{http.StatusTooManyRequests, errors.New("too many queries are under way: try again shortly")}

// lane bounds the requests that work at once, so that they leave the stream its cores and its connections to Redis.
type lane struct {
	turns   chan struct{}
	held    atomic.Int32
	timeout time.Duration
}

func newLane(width int) *lane {
	return &lane{turns: make(chan struct{}, width), timeout: requestTimeout}
}

func newScanLane() *lane { return &lane{turns: make(chan struct{}, 2), timeout: scanTimeout} }

// newPostLane is wide, since a body is read during its turn, and a slow sender must not hold up the others.
func newPostLane() *lane {
	return &lane{turns: make(chan struct{}, 32), timeout: readTimeout + requestTimeout}
}

// endpoint works out the answer to a request.
type endpoint func(ctx context.Context, p *params) (reply, error)

// answer returns the handler of an endpoint that takes the named parameters.
// The reply is sent after the turn ends, so a slow reader holds up nobody.
func (l *lane) answer(work endpoint, names ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var answer reply
		if err := l.run(r, names, func(ctx context.Context, p *params) (err error) {
			answer, err = work(ctx, p)
			return err
		}); err != nil {
			answer = failure(err)
		}
		answer.ServeHTTP(patientWriter{w}, r)
	}
}

// stream returns the handler of work that writes its own response. The work may return an error only before its first write.
func (l *lane) stream(work func(context.Context, *params, http.ResponseWriter) error, names ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := l.run(r, names, func(ctx context.Context, p *params) error { return work(ctx, p, w) }); err != nil {
			failure(err).ServeHTTP(patientWriter{w}, r)
		}
	}
}

func (l *lane) run(r *http.Request, names []string, work func(context.Context, *params) error) error {
	p, err := parseParams(r, names)
	if err != nil {
		return err
	}
	defer l.held.Add(-1)
	if l.held.Add(1) > maxWaiting {
		return errBusy
	}
	select {
	case l.turns <- struct{}{}:
		defer func() { <-l.turns }()
	case <-time.After(requestTimeout):
		return errBusy
	case <-r.Context().Done():
		return errBusy
	}
	ctx, cancel := context.WithTimeout(r.Context(), l.timeout)
	defer cancel()
	if err = work(ctx, p); errors.Is(err, context.DeadlineExceeded) {
		err = fmt.Errorf("no answer within %s: %w", l.timeout, err)
	}
	return err
}

// patientWriter counts writeTimeout from each write, and not from the request's start.
type patientWriter struct{ http.ResponseWriter }

func (w patientWriter) Write(part []byte) (int, error) {
	_ = http.NewResponseController(w.ResponseWriter).SetWriteDeadline(time.Now().Add(writeTimeout)) // if it fails, so does the write
	return w.ResponseWriter.Write(part)
}
