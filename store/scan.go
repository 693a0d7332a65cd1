package store

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"
)

// scanPage is the number of keys that one command of a scan looks at: a fraction of a millisecond of Redis's time.
const scanPage = 256

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`)

// UserKey says where a profile is stored.
type UserKey struct {
	Partition int
	ID        string
}

// ScanKeys visits the keys of the profiles whose ids start with a prefix, a page at a time, with about the share of the scan that is done.
// It meets every profile that is stored throughout. Like Redis's SCAN, it may meet one twice.
func (s *Store) ScanKeys(ctx context.Context, prefix string, visit func(page []UserKey, done float64) error) error {
	pattern := globEscaper.Replace(s.namespace) + ":{[0-9]*}:" + userPrefix + globEscaper.Replace(prefix) + "*"
	total, err := s.client.DBSize(ctx).Result()
	if err != nil {
		return fmt.Errorf("count the users: %w", err)
	}
	var turn sync.Mutex
	looked := 0
	return s.eachPrimary(ctx, func(ctx context.Context, server *redis.Client) error {
		turn.Lock()
		defer turn.Unlock()
		for cursor := uint64(0); ; {
			keys, next, err := server.Scan(ctx, cursor, pattern, scanPage).Result()
			if err != nil {
				return fmt.Errorf("list the users: %w", err)
			}
			// A server may give more than it was asked for, and the embedded one gives all.
			for found := s.userKeys(keys, prefix); ; {
				page := found[:min(len(found), 2*scanPage)]
				found, looked = found[len(page):], looked+max(len(page), scanPage)
				if err := visit(page, min(1, float64(looked)/float64(max(1, total)))); err != nil {
					return err
				}
				if len(found) == 0 {
					break
				}
			}
			if cursor = next; next == 0 {
				return nil
			}
		}
	})
}

func (s *Store) userKeys(keys []string, prefix string) []UserKey {
	users := make([]UserKey, 0, len(keys))
	for _, key := range keys {
		number, id, _ := strings.Cut(key[len(s.namespace)+2:], "}:"+userPrefix)
		if partition, err := strconv.Atoi(number); err == nil && strings.HasPrefix(id, prefix) {
			users = append(users, UserKey{partition, id})
		}
	}
	return users
}

// ScanUsers is ScanKeys for packed profiles, a few of one partition at a time.
func (s *Store) ScanUsers(ctx context.Context, prefix string, visit func(partition int, users []Write) error) error {
	return s.ScanKeys(ctx, prefix, func(page []UserKey, _ float64) error {
		packed, err := s.readPacked(ctx, page)
		if err != nil {
			return err
		}
		byPartition := map[int][]Write{}
		for i, key := range page {
			if packed[i] != "" {
				byPartition[key.Partition] = append(byPartition[key.Partition], Write{Name: key.ID, Value: []byte(packed[i])})
			}
		}
		for partition, users := range byPartition {
			if err := visit(partition, users); err != nil {
				return err
			}
		}
		return nil
	})
}

// readPacked returns what is stored under each key, or "". A cluster takes one command for each partition.
func (s *Store) readPacked(ctx context.Context, keys []UserKey) ([]string, error) {
	names := map[int][]string{}
	for _, key := range keys {
		names[key.Partition] = append(names[key.Partition], s.partitionKey(key.Partition, userPrefix+key.ID))
	}
	pipe, replies := s.client.Pipeline(), map[int]*redis.SliceCmd{}
	for partition := range names {
		replies[partition] = pipe.MGet(ctx, names[partition]...)
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, fmt.Errorf("read the users: %w", err)
	}
	packed, taken := make([]string, len(keys)), map[int]int{}
	for i, key := range keys {
		packed[i], _ = replies[key.Partition].Val()[taken[key.Partition]].(string)
		taken[key.Partition]++
	}
	return packed, nil
}

// eachPrimary calls do for each server that takes writes, all at once.
func (s *Store) eachPrimary(ctx context.Context, do func(context.Context, *redis.Client) error) error {
	if cluster, ok := s.client.(*redis.ClusterClient); ok {
		return cluster.ForEachMaster(ctx, do)
	}
	return do(ctx, s.client.(*redis.Client))
}
