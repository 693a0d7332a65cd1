package web

import (
	"encoding/json"
	"errors"
	"net/http"
	"strconv"

	"github.com/nextwhen/nextwhen/internal/forecast"
	"github.com/nextwhen/nextwhen/internal/overview"
	"github.com/nextwhen/nextwhen/internal/query"
	"github.com/nextwhen/nextwhen/online"
	"github.com/nextwhen/nextwhen/store"
	"github.com/nextwhen/nextwhen/stream"
)

const (
	jsonType = "application/json"
	textType = "text/plain; charset=utf-8"
)

// reply is a whole answer.
type reply struct {
	code        int
	contentType string
	body        []byte
}

func (a reply) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", a.contentType)
	w.Header().Set("Content-Length", strconv.Itoa(len(a.body)))
	if a.code == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "1")
	}
	w.WriteHeader(a.code)
	_, _ = w.Write(a.body) // it fails only if the client has gone
}

func text(code int, line string) reply { return reply{code, textType, []byte(line + "\n")} }

// asJSON takes the results of the call that made a value.
func asJSON[T any](value T, err error) (reply, error) {
	if err != nil {
		return reply{}, err
	}
	body, err := json.Marshal(value)
	if err != nil {
		return reply{}, problem{http.StatusInternalServerError, err}
	}
	return reply{http.StatusOK, jsonType, append(body, '\n')}, nil
}

// problem is an error that knows its status code.
type problem struct {
	code int
	error
}

var codes = map[error]int{
	query.ErrBadQuestion: http.StatusBadRequest,
	stream.ErrRefused:    http.StatusBadRequest,
	query.ErrUnknownUser: http.StatusNotFound,
	online.ErrNoModel:    http.StatusNotFound,
	store.ErrNoVersion:   http.StatusNotFound,
	overview.ErrNoGraph:  http.StatusNotFound,
	forecast.ErrNoEvents: http.StatusConflict,
	query.ErrNoModel:     http.StatusConflict,
}

// codeOf takes an error of no known kind for a failure of Kafka or Redis.
func codeOf(err error) int {
	if p, ok := errors.AsType[problem](err); ok {
		return p.code
	}
	for kind, code := range codes {
		if errors.Is(err, kind) {
			return code
		}
	}
	return http.StatusServiceUnavailable
}

func failure(err error) reply {
	answer, _ := asJSON(map[string]string{"error": err.Error()}, nil) // strings always encode
	answer.code = codeOf(err)
	return answer
}
