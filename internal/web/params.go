package web

import (
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/nextwhen/nextwhen/internal/config"
)

// params are the parameters of a request. The first that is wrong sets err.
type params struct {
	request *http.Request
	url.Values
	err error
}

// parseParams refuses unknown names, since a mistyped one would silently change the question.
func parseParams(r *http.Request, known []string) (*params, error) {
	p := &params{request: r}
	var err error
	if p.Values, err = url.ParseQuery(r.URL.RawQuery); err != nil {
		p.refuse("the query string is malformed: %w", err)
	}
	for name := range p.Values {
		if known != nil && !slices.Contains(known, name) {
			p.refuse("unknown parameter %.100q%s", name, config.Suggest(name[:min(len(name), 100)], known))
		}
	}
	return p, p.err
}

func (p *params) refuse(format string, args ...any) {
	if p.err == nil {
		p.err = problem{http.StatusBadRequest, fmt.Errorf(format, args...)}
	}
}

// text returns a parameter of the query string, or else of the path.
func (p *params) text(name string) string { return cmp.Or(p.Get(name), p.request.PathValue(name)) }

// parsed returns a parameter's value, or byDefault if it is not given.
func parsed[T any](p *params, name string, byDefault T, parse func(string) (T, error)) T {
	given := p.text(name)
	if given == "" {
		return byDefault
	}
	value, err := parse(given)
	if err != nil {
		p.refuse("%s cannot be %.100q: %w", name, given, cmp.Or(errors.Unwrap(err), err))
	}
	return value
}

// version returns the number of a model version, or 0 if none is given.
func (p *params) version(name string) int {
	return parsed(p, name, 0, func(text string) (int, error) {
		if n, err := strconv.Atoi(text); err == nil && n >= 1 {
			return n, nil
		}
		return 0, errors.New("versions are numbered from 1")
	})
}

// seconds returns durations that are repeated, or joined by commas.
func (p *params) seconds(name string) (all []float64) {
	for _, list := range p.Values[name] {
		for text := range strings.SplitSeq(list, ",") {
			d, err := config.ParseDuration(strings.TrimSpace(text))
			if err != nil {
				p.refuse("%s: %w", name, err)
			}
			all = append(all, d.Seconds())
		}
	}
	return all
}
