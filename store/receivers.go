package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"
)

const receiverVersion = 1

// Receiver says how far the alerts topic has been sent to one receiver. It names no user.
type Receiver struct {
	Version int `json:"version"`
	// Cursors hold the place in each log of the topic. Records from before Since are not sent.
	Cursors map[string]Cursor `json:"cursors"`
	Since   time.Time         `json:"since"`
	// Sent counts the records that it took, Refused those that it would not take, and Waiting those that are still to go.
	Sent    int64 `json:"sent"`
	Refused int64 `json:"refused"`
	Waiting int64 `json:"waiting"`
	// Failure, unless empty, is why the last try failed. It holds no secret.
	Failure string `json:"failure,omitempty"`
	// Updated is renewed for as long as a process sends to it.
	Updated time.Time `json:"updated"`
}

func (s *Store) receiversKey() string { return s.namespace + ":{alerts}:receivers" }

var holdReceiver = redis.NewScript(`
if (redis.call('GET', KEYS[2]) or ARGV[1]) ~= ARGV[1] then return false end
if ARGV[2] == '0' then redis.call('DEL', KEYS[2]) else redis.call('SET', KEYS[2], ARGV[1], 'PX', ARGV[2]) end
if ARGV[4] ~= '' then redis.call('HSET', KEYS[1], ARGV[3], ARGV[4]) end
return 1`)

// HoldReceiver takes or renews the sole right to send to a receiver, and stores its state unless that is nil.
// A life of 0 gives the right up. It reports false, and stores nothing, if another holder has it.
func (s *Store) HoldReceiver(ctx context.Context, name string, holder Lease, life time.Duration, state *Receiver) (held bool, err error) {
	var encoded []byte
	if state != nil {
		state.Version = receiverVersion
		if encoded, err = json.Marshal(state); err != nil {
			return false, err
		}
	}
	keys := []string{s.receiversKey(), s.namespace + ":{alerts}:sender:" + name}
	switch err := holdReceiver.Run(ctx, s.client, keys, string(holder), life.Milliseconds(), name, encoded).Err(); {
	case errors.Is(err, redis.Nil):
		return false, nil
	case err != nil:
		return false, fmt.Errorf("store how far %s has been sent alerts: %w", name, err)
	}
	return true, nil
}

// Receivers returns the state of each receiver that has been sent alerts, by name. It leaves out a damaged one.
func (s *Store) Receivers(ctx context.Context) (map[string]Receiver, error) {
	stored, err := s.client.HGetAll(ctx, s.receiversKey()).Result()
	if err != nil {
		return nil, fmt.Errorf("read how far alerts have been sent: %w", err)
	}
	receivers := map[string]Receiver{}
	for name, encoded := range stored {
		var r Receiver
		if err := json.Unmarshal([]byte(encoded), &r); r.Version > receiverVersion {
			return nil, fmt.Errorf("the state of the receiver %s: %w", name, ErrTooNew)
		} else if err == nil {
			receivers[name] = r
		}
	}
	return receivers, nil
}
