package kafka

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"

	"github.com/segmentio/kafka-go/sasl"
	"github.com/segmentio/kafka-go/sasl/plain"
	"github.com/segmentio/kafka-go/sasl/scram"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"
)

// SASL says how to sign in. The zero value does not.
type SASL struct {
	// Mechanism is plain, scram-sha-256, scram-sha-512 or oauthbearer, in any case.
	Mechanism          string
	Username, Password string
	// For oauthbearer, a token is read from TokenFile for each connection, or else
	// got from TokenURL with Username and Password as the client's credentials.
	TokenFile, TokenURL string
	Scopes              []string
	// Extensions are key=value pairs that are sent with the token.
	Extensions []string
}

func (s SASL) mechanism() (sasl.Mechanism, error) {
	switch strings.ToLower(s.Mechanism) {
	case "":
		return nil, nil
	case "plain":
		return plain.Mechanism{Username: s.Username, Password: s.Password}, nil
	case "scram-sha-256":
		return s.scram(scram.SHA256)
	case "scram-sha-512":
		return s.scram(scram.SHA512)
	case "oauthbearer":
		return s.bearer()
	}
	return nil, fmt.Errorf("kafka.sasl.mechanism is %q: choose from plain, scram-sha-256, scram-sha-512 and oauthbearer", s.Mechanism)
}

func (s SASL) scram(hash scram.Algorithm) (sasl.Mechanism, error) {
	mechanism, err := scram.Mechanism(hash, s.Username, s.Password)
	if err != nil { // it quotes the password
		return nil, errors.New("the SASL user name or password holds a character that SCRAM forbids")
	}
	return mechanism, nil
}

func (s SASL) bearer() (sasl.Mechanism, error) {
	switch {
	case s.TokenFile != "":
		return &bearer{extensions: s.Extensions, token: func() (string, error) {
			token, err := os.ReadFile(s.TokenFile)
			return strings.TrimSpace(string(token)), err
		}}, nil
	case s.TokenURL == "":
		return nil, errors.New("oauthbearer needs kafka.sasl.token_file or kafka.sasl.token_url")
	}
	grant := clientcredentials.Config{ClientID: s.Username, ClientSecret: s.Password, TokenURL: s.TokenURL, Scopes: s.Scopes}
	source := grant.TokenSource(context.WithValue(context.Background(), oauth2.HTTPClient, &http.Client{Timeout: requestTimeout}))
	return &bearer{extensions: s.Extensions, token: func() (string, error) {
		token, err := source.Token()
		if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok { // its body may echo the request
			return "", fmt.Errorf("kafka.sasl.token_url answered %s %s", refusal.Response.Status, refusal.ErrorCode)
		} else if err != nil {
			return "", err
		}
		return token.AccessToken, nil
	}}, nil
}

// bearer is the OAUTHBEARER mechanism of RFC 7628.
type bearer struct {
	token      func() (string, error)
	extensions []string
}

func (*bearer) Name() string { return "OAUTHBEARER" }

func (b *bearer) Start(context.Context) (sasl.StateMachine, []byte, error) {
	token, err := b.token()
	if err != nil {
		return nil, nil, fmt.Errorf("get an OAuth token: %w", err)
	}
	pairs := append([]string{"n,,", "auth=Bearer " + token}, b.extensions...)
	return b, []byte(strings.Join(pairs, "\x01") + "\x01\x01"), nil
}

func (*bearer) Next(_ context.Context, challenge []byte) (done bool, response []byte, err error) {
	if len(challenge) > 0 {
		return false, nil, fmt.Errorf("the broker refused the OAuth token: %q", challenge)
	}
	return true, nil, nil
}
