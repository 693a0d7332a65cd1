package store

import (
	"context"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"github.com/redis/go-redis/v9"
)

// scanPage is the number of keys that one step of a scan looks at: about a millisecond of Redis's time.
const scanPage = 1000

var globEscaper = strings.NewReplacer(`\`, `\\`, `*`, `\*`, `?`, `\?`, `[`, `\[`, `]`, `\]`)

// ScanUsers visits the packed profiles whose ids start with a prefix, a few of one partition at a time, and one call at a time.
// It meets every profile that is stored throughout. Like Redis's SCAN, it may meet one twice.
func (s *Store) ScanUsers(ctx context.Context, prefix string, visit func(partition int, users []Write) error) error {
	pattern := globEscaper.Replace(s.namespace) + ":{[0-9]*}:" + userPrefix + globEscaper.Replace(prefix) + "*"
	var turn sync.Mutex
	return s.eachPrimary(ctx, func(ctx context.Context, server *redis.Client) error {
		turn.Lock()
		defer turn.Unlock()
		for cursor := uint64(0); ; {
			keys, next, err := server.Scan(ctx, cursor, pattern, scanPage).Result()
			if err != nil {
				return fmt.Errorf("list the users: %w", err)
			}
			if err := s.visitKeys(ctx, keys, prefix, visit); err != nil || next == 0 {
				return err
			}
			cursor = next
		}
	})
}

func (s *Store) visitKeys(ctx context.Context, keys []string, prefix string, visit func(int, []Write) error) error {
	byPartition := map[int][]string{}
	for _, key := range keys {
		number, id, _ := strings.Cut(key[len(s.namespace)+2:], "}:"+userPrefix)
		if partition, err := strconv.Atoi(number); err == nil && strings.HasPrefix(id, prefix) {
			byPartition[partition] = append(byPartition[partition], key)
		}
	}
	for partition, keys := range byPartition {
		values, err := s.client.MGet(ctx, keys...).Result()
		if err != nil {
			return fmt.Errorf("read the users: %w", err)
		}
		users, start := make([]Write, 0, len(keys)), len(s.partitionKey(partition, userPrefix))
		for i, packed := range texts(values) {
			if packed != "" {
				users = append(users, Write{Name: keys[i][start:], Value: []byte(packed)})
			}
		}
		if err := visit(partition, users); err != nil {
			return err
		}
	}
	return nil
}

// eachPrimary calls do for each server that takes writes, all at once.
func (s *Store) eachPrimary(ctx context.Context, do func(context.Context, *redis.Client) error) error {
	if cluster, ok := s.client.(*redis.ClusterClient); ok {
		return cluster.ForEachMaster(ctx, do)
	}
	return do(ctx, s.client.(*redis.Client))
}
