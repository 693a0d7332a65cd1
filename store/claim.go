package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"github.com/redis/go-redis/v9"
)

// ErrFenced means that a claim is over: another process has the partition, or
// Redis went back in time. Whatever its holder has cached is void.
var ErrFenced = errors.New("another owner has the partition, or Redis has lost its latest changes")

// LostType names the events of a type whose name Redis has evicted.
const LostType = "(lost)"

// Claim is the sole right to change a partition, with its content as of claiming.
// One goroutine may Read while another Applies.
type Claim struct {
	State PartitionState
	// StateLost is set if Redis has the partition's histories, but no sound State.
	StateLost bool
	// Types are those that profiles name by position.
	Types []string
	// HighWater hold the last thing taken from each sender on the internal topic.
	HighWater map[string]Position
	// Forgotten holds the requests to forget, by a digest of the user.
	Forgotten map[string]string

	store     *Store
	partition int
	token     string
	users     string // the start of every user's key
	changes   atomic.Int64
	stored    tables
}

// The count of changes outlives owners, so that no late or resent call can match a
// later state. The idle HSET makes a missing right fail here, and not halfway through a batch.
var claimScript = redis.NewScript(`
local changes = string.match(redis.call('GET', KEYS[1]) or '', ':(%d+)$') or '0'
redis.call('HSET', KEYS[5], '', '')
redis.call('HDEL', KEYS[5], '')
redis.call('SET', KEYS[1], ARGV[1] .. ':' .. changes)
return {{changes, redis.call('GET', KEYS[2]) or ''}, redis.call('LRANGE', KEYS[3], 0, -1), redis.call('HGETALL', KEYS[4]), redis.call('HGETALL', KEYS[5])}
`)

// Claim takes a partition from whoever had it.
func (s *Store) Claim(ctx context.Context, partition int) (*Claim, error) {
	c := &Claim{store: s, partition: partition, token: rand.Text(), users: s.partitionKey(partition, userPrefix)}
	reply, err := claimScript.Run(ctx, s.client, c.keys(), c.token).Slice()
	if err != nil {
		return nil, c.failure("claim", err)
	}
	head := texts(reply[0])
	changes, err := strconv.ParseInt(head[0], 10, 64)
	if err != nil {
		return nil, c.failure("claim", err)
	}
	c.changes.Store(changes)
	c.Types, c.Forgotten, c.HighWater = texts(reply[1]), fields(reply[2]), map[string]Position{}
	for sender, stored := range fields(reply[3]) {
		if c.HighWater[sender], err = parsePosition(stored); err != nil {
			return nil, c.failure("claim", err)
		}
	}
	c.State, err = decodeState(partition, head[1])
	if errors.Is(err, ErrTooNew) {
		return nil, err
	}
	if c.StateLost = err != nil || head[1] == "" && changes+int64(len(c.Types)) > 0; c.StateLost {
		c.State, _ = decodeState(partition, "")
		c.State.Counts.Evicted++
	}
	// Positions that Redis has lost must not go to other types. The next Apply stores this.
	if lost := c.State.Types - len(c.Types); lost > 0 {
		c.Types = append(c.Types, slices.Repeat([]string{LostType}, lost)...)
		c.State.Counts.Evicted++
	}
	c.State.Version = stateVersion
	c.stored = tables{types: slices.Clone(c.Types), forgotten: maps.Clone(c.Forgotten), highWater: maps.Clone(c.HighWater)}
	return c, nil
}

// texts converts an array reply. A missing value is the empty string.
func texts(reply any) []string {
	values, _ := reply.([]any)
	converted := make([]string, len(values))
	for i, value := range values {
		converted[i], _ = value.(string)
	}
	return converted
}

// fields converts the reply to HGETALL.
func fields(reply any) map[string]string {
	hash := map[string]string{}
	for pair := range slices.Chunk(texts(reply), 2) {
		hash[pair[0]] = pair[1]
	}
	return hash
}

func (c *Claim) keys() []string {
	var keys []string
	for _, name := range []string{ownerKey, stateKey, typesKey, forgottenKey, highWaterKey} {
		keys = append(keys, c.store.partitionKey(c.partition, name))
	}
	return keys
}

func (c *Claim) failure(action string, err error) error {
	return c.store.failure(fmt.Sprintf("%s partition %d", action, c.partition), err)
}

// failure says what to do about a refused write.
func (s *Store) failure(action string, err error) error {
	switch text := err.Error(); {
	case strings.Contains(text, "OOM "):
		return fmt.Errorf("%s: Redis is full, so nothing is processed until maxmemory is raised: %w", action, err)
	case strings.Contains(text, "NOPERM"), strings.Contains(text, "ACL "), strings.Contains(text, "user executing the script"):
		return fmt.Errorf("%s: ask for the Redis rights %s: %w", action, s.Rights(), err)
	}
	return fmt.Errorf("%s in Redis at %s: %w", action, s.address, err)
}

// Read returns the packed form of each user, which is empty for one never seen.
// It fails with ErrFenced rather than answer from an older state.
func (c *Claim) Read(ctx context.Context, users []string) ([][]byte, error) {
	packed := make([][]byte, 0, len(users))
	for some := range slices.Chunk(users, maxArguments) {
		keys := append(make([]string, 0, 1+len(some)), c.store.partitionKey(c.partition, ownerKey))
		keys = c.appendUserKeys(keys, len(some), func(i int) string { return some[i] })
		applied := c.changes.Load()
		reply, err := c.store.client.MGet(ctx, keys...).Result()
		if err != nil {
			return nil, c.failure("read", err)
		}
		values := texts(reply)
		if err := c.holds(values[0], applied); err != nil {
			return nil, err
		}
		for _, value := range values[1:] {
			packed = append(packed, []byte(value))
		}
	}
	return packed, nil
}

// appendUserKeys appends the keys of so many users, which share one allocation.
func (c *Claim) appendUserKeys(keys []string, users int, name func(i int) string) []string {
	var all strings.Builder
	size := users * len(c.users)
	for i := range users {
		size += len(name(i))
	}
	all.Grow(size)
	for i := range users {
		start := all.Len()
		all.WriteString(c.users)
		all.WriteString(name(i))
		keys = append(keys, all.String()[start:])
	}
	return keys
}

// holds returns ErrFenced unless the owner's key is this claim's, with at least the given changes.
func (c *Claim) holds(owner string, applied int64) error {
	token, count, _ := strings.Cut(owner, ":")
	if changes, _ := strconv.ParseInt(count, 10, 64); token != c.token || changes < applied {
		return ErrFenced
	}
	return nil
}
