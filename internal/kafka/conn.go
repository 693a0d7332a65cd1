package kafka

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	kafkago "github.com/segmentio/kafka-go"
	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/apiversions"
	"github.com/segmentio/kafka-go/protocol/saslauthenticate"
	"github.com/segmentio/kafka-go/protocol/saslhandshake"
	"github.com/segmentio/kafka-go/sasl"
)

// dialTimeout is how long a broker has to take a connection and answer its first request.
const dialTimeout = 5 * time.Second

// conn is a connection to a broker. It carries one request at a time.
type conn struct {
	*protocol.Conn
	socket net.Conn
	closed bool
	// expires is shortly before the end of its SASL session, and zero if that has none.
	expires time.Time
	// freeFrom is when it became idle, or when the broker will read from it again after throttling it.
	freeFrom time.Time
}

// dialer opens connections. Either of its fields may be nil.
type dialer struct {
	tls  *tls.Config
	sasl sasl.Mechanism
}

func (d dialer) dial(ctx context.Context, address string) (*conn, error) {
	greeting, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	socket, err := new(net.Dialer).DialContext(greeting, "tcp", address)
	if err != nil {
		return nil, err
	}
	stream := socket
	if d.tls != nil {
		config := d.tls.Clone()
		if config.ServerName == "" {
			config.ServerName, _, _ = net.SplitHostPort(address) // it has just been dialled
		}
		stream = tls.Client(socket, config)
	}
	c := &conn{Conn: protocol.NewConn(stream, clientID), socket: socket}
	if err = c.agreeOnVersions(greeting); err == nil && d.sasl != nil {
		err = c.signIn(ctx, d.sasl)
	}
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

// close goes past TLS, whose farewell could wait on a broker that hangs.
func (c *conn) close() {
	c.closed = true
	c.socket.Close()
}

// exchange sends a request and reads its reply. A failure, or the end of ctx, closes the connection.
func (c *conn) exchange(ctx context.Context, request protocol.Message) (protocol.Message, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { c.socket.Close() })
	reply, err := c.RoundTrip(request)
	if interrupted := !stop(); interrupted || err != nil {
		c.close()
	}
	switch {
	case err == nil:
		return reply, nil
	case errors.Is(ctx.Err(), context.DeadlineExceeded):
		return nil, fmt.Errorf("the broker at %s does not answer: %w", c.RemoteAddr(), ctx.Err())
	case ctx.Err() != nil:
		return nil, ctx.Err()
	}
	return nil, err
}

func (c *conn) agreeOnVersions(ctx context.Context) error {
	response, err := as[*apiversions.Response](c.exchange(ctx, new(apiversions.Request)))
	if err != nil {
		return err
	}
	versions := map[protocol.ApiKey]int16{}
	for _, api := range response.ApiKeys {
		key := protocol.ApiKey(api.ApiKey)
		versions[key] = key.SelectVersion(api.MinVersion, api.MaxVersion)
	}
	c.SetVersions(versions)
	return codeError(response.ErrorCode)
}

func (c *conn) signIn(ctx context.Context, mechanism sasl.Mechanism) error {
	handshake, err := as[*saslhandshake.Response](c.exchange(ctx, &saslhandshake.Request{Mechanism: mechanism.Name()}))
	if err != nil {
		return err
	} else if handshake.ErrorCode != 0 {
		return codeError(handshake.ErrorCode)
	}
	session, message, err := mechanism.Start(ctx)
	for done := false; !done && err == nil; {
		var challenge []byte
		if challenge, err = c.authenticate(ctx, message); err == nil {
			done, message, err = session.Next(ctx, challenge)
		}
	}
	return err
}

func (c *conn) authenticate(ctx context.Context, message []byte) (challenge []byte, err error) {
	sent := time.Now()
	response, err := as[*saslauthenticate.Response](c.exchange(ctx, &saslauthenticate.Request{AuthBytes: message}))
	switch {
	case errors.Is(err, io.EOF): // how a broker before 1.0 refuses
		return nil, kafkago.SASLAuthenticationFailed
	case err != nil:
		return nil, err
	case response.ErrorCode != 0:
		return nil, fmt.Errorf("%w: %s", codeError(response.ErrorCode), response.ErrorMessage)
	case response.SessionLifetimeMs > 0: // the broker hangs up on the first request after it
		c.expires = sent.Add(milliseconds(response.SessionLifetimeMs) / 4 * 3)
	}
	return response.AuthBytes, nil
}

// milliseconds converts one of the protocol's durations. It stops at a year, so as never to overflow.
func milliseconds[N int32 | int64](n N) time.Duration {
	return time.Duration(min(int64(n), 365*24*3600e3)) * time.Millisecond
}
