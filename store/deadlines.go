package store

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/nextwhen/nextwhen/event"
)

// Clock pairs a time of the stream with the wall clock's.
type Clock struct {
	Stream event.Time `json:"stream"`
	Wall   time.Time  `json:"wall"`
}

// A partition's deadlines are a sorted set that only says whom to look at: the
// deadline itself is in the user. Scores are milliseconds, which a float holds exactly.
func deadlineScore(t event.Time) string { return strconv.FormatInt(int64(t/1e6), 10) }

// Scheduled returns the number of users who have a deadline, in so many homes.
func (s *Store) Scheduled(ctx context.Context, homes int) (users int64, err error) {
	pipe, replies := s.client.Pipeline(), make([]*redis.IntCmd, homes)
	for home := range replies {
		replies[home] = pipe.ZCard(ctx, s.partitionKey(home, deadlinesKey))
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return 0, fmt.Errorf("count the deadlines: %w", err)
	}
	for _, reply := range replies {
		users += reply.Val()
	}
	return users, nil
}

var dueScript = redis.NewScript(`
return {{redis.call('GET', KEYS[1]) or ''}, redis.call('ZRANGEBYSCORE', KEYS[2], '-inf', '(' .. ARGV[1], 'LIMIT', 0, ARGV[2])}`)

// Due returns the first few users whose deadlines lie before a time's millisecond.
// It fails with ErrFenced rather than answer from an older state.
func (c *Claim) Due(ctx context.Context, before event.Time, most int) ([]string, error) {
	applied := c.changes.Load()
	keys := []string{c.store.partitionKey(c.partition, ownerKey), c.store.partitionKey(c.partition, deadlinesKey)}
	reply, err := dueScript.Run(ctx, c.store.client, keys, deadlineScore(before), most).Slice()
	if err != nil {
		return nil, c.failure("read the deadlines of", err)
	}
	if err := c.holds(texts(reply[0])[0], applied); err != nil {
		return nil, err
	}
	return texts(reply[1]), nil
}
