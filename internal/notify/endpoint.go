package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strings"
	"syscall"
	"time"
	"unicode"
)

const (
	requestTimeout = 30 * time.Second
	maxReplyBytes  = 64 << 10
)

// errRefused marks an answer that blames the request's content.
var errRefused = errors.New("it refuses the content")

// Endpoint is a URL to post JSON to. Any part of the URL may be a secret, so its errors quote neither that nor a reply.
type Endpoint struct {
	url    *url.URL
	token  string
	client *http.Client
}

// NewEndpoint returns an endpoint that is sent the URL's user and password, or else the bearer token if there is one. config may be nil.
func NewEndpoint(address, token string, config *tls.Config) (*Endpoint, error) {
	location, err := url.Parse(address)
	// An unescaped / ? or # in a password ends the host early, and a part of the password would be looked up as a name.
	if err != nil || location.Hostname() == "" || location.Scheme != "http" && location.Scheme != "https" || strings.HasSuffix(location.Host, ":") {
		return nil, errors.New("the URL must look like https://host:port/path, with any special characters of a password escaped")
	}
	if strings.ContainsFunc(token, unicode.IsControl) {
		return nil, errors.New("the token must be one line of text")
	}
	return &Endpoint{url: location, token: token, client: &http.Client{
		Timeout: requestTimeout,
		// A redirect would take alerts and secrets to a place that the settings do not name.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
		Transport: &http.Transport{
			Proxy: http.ProxyFromEnvironment, TLSClientConfig: config, IdleConnTimeout: time.Minute,
			MaxResponseHeaderBytes: maxReplyBytes, DisableCompression: true,
		},
	}}, nil
}

func (e *Endpoint) post(ctx context.Context, to *url.URL, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, to.String(), bytes.NewReader(body))
	if err != nil {
		return withoutSecrets(err)
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("User-Agent", "nextwhen")
	if e.token != "" && to.User == nil {
		request.Header.Set("Authorization", "Bearer "+e.token)
	}
	reply, err := e.client.Do(request)
	if err != nil {
		return withoutSecrets(err)
	}
	defer reply.Body.Close()
	_, _ = io.CopyN(io.Discard, reply.Body, maxReplyBytes) // a reply that is read to its end leaves the connection open
	switch code, status := reply.StatusCode, fmt.Sprint(reply.StatusCode, " ", http.StatusText(reply.StatusCode)); {
	case code/100 == 2:
		return nil
	case code/100 == 3:
		return fmt.Errorf("it answers %s, and redirects are not followed: set the final URL", status)
	case code == http.StatusBadRequest || code == http.StatusRequestEntityTooLarge || code == http.StatusUnprocessableEntity:
		return fmt.Errorf("%w with %s", errRefused, status)
	default:
		return fmt.Errorf("it answers %s", status)
	}
}

// withoutSecrets says what kind of failure an error is. Its own text may quote the URL, or at least the host.
func withoutSecrets(err error) error {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("its host name cannot be looked up")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errors.New("its certificate is not trusted, has expired, or is for another name: check its tls settings")
	}
	if request, ok := errors.AsType[*url.Error](err); ok && request.Timeout() {
		return fmt.Errorf("it gave no answer within %v", requestTimeout)
	}
	if cause, ok := errors.AsType[syscall.Errno](err); ok {
		return cause
	}
	return errors.New("it gave no valid HTTP answer: check the URL's scheme and port")
}
