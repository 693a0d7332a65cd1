package store

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/redis/go-redis/v9"
)

// Warnings returns the ways in which Redis's memory settings put histories at
// risk, each with its fix. A server that does not tell its settings gives none.
func (s *Store) Warnings(ctx context.Context) []string {
	var mu sync.Mutex
	var warnings []string
	ask := func(ctx context.Context, server *redis.Client) error {
		info := server.InfoMap(ctx)
		mu.Lock()
		defer mu.Unlock()
		warnings = append(warnings, memoryWarnings(info)...)
		return nil
	}
	_ = s.eachPrimary(ctx, ask) // an outage is reported by whoever needs the data
	slices.Sort(warnings)
	return slices.Compact(warnings)
}

func memoryWarnings(info *redis.InfoCmd) (warnings []string) {
	number := func(section, key string) float64 {
		n, _ := strconv.ParseFloat(info.Item(section, key), 64)
		return n
	}
	if policy := info.Item("Memory", "maxmemory_policy"); policy != "" && policy != "noeviction" {
		warnings = append(warnings, fmt.Sprintf("Redis has maxmemory-policy %s, so it deletes histories when it is full: set it to noeviction", policy))
	}
	if evicted := number("Stats", "evicted_keys"); evicted > 0 {
		warnings = append(warnings, fmt.Sprintf("Redis has evicted %.0f keys, which may have been histories: give it more memory, then run 'nextwhen rebuild'", evicted))
	}
	if used, limit := number("Memory", "used_memory"), number("Memory", "maxmemory"); limit > 0 && used > 0.9*limit {
		warnings = append(warnings, fmt.Sprintf("Redis uses %.0f%% of its maxmemory: raise that, or lower history.keep_visitors", 100*used/limit))
	}
	return warnings
}
