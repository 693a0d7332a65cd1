package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"

	"github.com/redis/go-redis/v9"

	"github.com/nextwhen/nextwhen/event"
)

// A partition's training log is two lists of chunks. Its owner appends to the
// tail; a rewrite folds the tail into the base, and drops what the rule no longer keeps.
const (
	logMeta = iota
	logTail
	logBase
)

func (s *Store) logKeys(partition int) []string {
	return []string{s.partitionKey(partition, "log:meta"), s.partitionKey(partition, "log"), s.partitionKey(partition, "log:base")}
}

// tailLimit is the size in bytes at which a tail that nobody rewrites loses its older half.
func tailLimit(partitions int) int { return max(16<<20, 128<<20/max(1, partitions)) }

// appendLogLua defines append_log, which takes logKeys and a chunk's args. The
// base goes with the tail's older half, since a hole would look like silence.
const appendLogLua = `
local function append_log(meta, tail, base, chunk, counts, limit)
  if chunk == '' then return end
  local entries, forgets = string.match(counts, '(%d+) (%d+)')
  local chunks = redis.call('RPUSH', tail, chunk)
  local bytes = redis.call('HINCRBY', meta, 'bytes', #chunk)
  local held = redis.call('HINCRBY', meta, 'tail', entries)
  redis.call('HINCRBY', meta, 'added', entries)
  if forgets ~= '0' then redis.call('HINCRBY', meta, 'forgets', forgets) end
  if bytes > tonumber(limit) then
    redis.call('LTRIM', tail, math.floor(chunks / 2), -1)
    redis.call('DEL', base)
    redis.call('HSET', meta, 'bytes', math.floor(bytes / 2), 'tail', math.floor(held / 2), 'base', 0)
    redis.call('HINCRBY', meta, 'generation', 1)
  end
end
`

func (c *LogChunk) args(partitions int) []any {
	return []any{c.encode(), fmt.Sprint(c.entries, bit(c.forgets)), tailLimit(partitions)}
}

// rewriteLog replaces the base and the chunks of the tail that were read, unless they have changed.
var rewriteLog = redis.NewScript(`
local meta, tail, base, read = KEYS[1], KEYS[2], KEYS[3], tonumber(ARGV[2])
if (redis.call('HGET', meta, 'generation') or '0') ~= ARGV[1] then return 0 end
if read > 0 and redis.call('LINDEX', tail, read - 1) ~= ARGV[3] then return 0 end
redis.call('DEL', base)
for i = 9, #ARGV do redis.call('RPUSH', base, ARGV[i]) end
redis.call('LTRIM', tail, read, -1)
redis.call('HINCRBY', meta, 'generation', 1)
redis.call('HINCRBY', meta, 'bytes', ARGV[4])
redis.call('HINCRBY', meta, 'tail', ARGV[5])
redis.call('HINCRBY', meta, 'forgets', ARGV[6])
redis.call('HSET', meta, 'base', ARGV[7], 'rule', ARGV[8])
return 1`)

// ErrLogChanged says that someone else rewrote the training log in the meantime. Read it again.
var ErrLogChanged = errors.New("the training log was rewritten meanwhile")

// logHead is a partition's log at one instant.
type logHead struct {
	Generation  int    `redis:"generation"`
	Bytes       int    `redis:"bytes"`
	TailEntries int    `redis:"tail"`
	BaseEntries int    `redis:"base"`
	Added       int64  `redis:"added"`
	Forgets     int    `redis:"forgets"`
	Rule        string `redis:"rule"`

	tailChunks, baseChunks int
}

// logHeads reads every partition in one round trip, so that their ends are as close in time as can be.
func (s *Store) logHeads(ctx context.Context, partitions int) ([]logHead, error) {
	type replies struct {
		meta       *redis.MapStringStringCmd
		tail, base *redis.IntCmd
	}
	heads, each := make([]logHead, partitions), make([]replies, partitions)
	_, err := s.client.Pipelined(ctx, func(pipe redis.Pipeliner) error {
		for p := range each {
			keys := s.logKeys(p)
			each[p] = replies{pipe.HGetAll(ctx, keys[logMeta]), pipe.LLen(ctx, keys[logTail]), pipe.LLen(ctx, keys[logBase])}
		}
		return nil
	})
	for p, r := range each {
		if err == nil {
			heads[p].tailChunks, heads[p].baseChunks, err = int(r.tail.Val()), int(r.base.Val()), r.meta.Scan(&heads[p])
		}
	}
	if err != nil {
		return nil, fmt.Errorf("read the training log: %w", err)
	}
	return heads, nil
}

// LogSize describes the training log of all partitions.
type LogSize struct {
	// Entries counts the stored events, context included; Fresh, those added since the last rewrite.
	Entries, Fresh int
	// Added counts every entry that was ever added.
	Added int64
	// Forgotten reports that a user waits to be erased; Crowded, that a tail nears its limit.
	Forgotten, Crowded bool
}

// LogSize returns the size of the training log, without reading it.
func (s *Store) LogSize(ctx context.Context, partitions int) (LogSize, error) {
	heads, err := s.logHeads(ctx, partitions)
	return sizeOf(heads), err
}

func sizeOf(heads []logHead) (size LogSize) {
	for _, head := range heads {
		size.Entries += head.BaseEntries + head.TailEntries
		size.Fresh += head.TailEntries
		size.Added += head.Added
		size.Forgotten = size.Forgotten || head.Forgets > 0
		size.Crowded = size.Crowded || head.Bytes > tailLimit(len(heads))/4
	}
	return size
}

// TrainingLog is the training log as it was read.
type TrainingLog struct {
	event.Log
	Size LogSize
	// Share is the share of users whose new events are logged.
	Share float64
	// Damaged counts the chunks that could not be read. Each is left out with all that
	// its partition had logged before, and a rewrite drops them for good.
	Damaged int

	limits  event.Limits
	partial []bool // by sequence
	parts   []logPart
}

// logPart is what a rewrite must know of a partition.
type logPart struct {
	logHead
	rule       LogRule
	first, end int // its sequences
	lastChunk  string
}

// usersPerStep is about a millisecond's work on the log.
const usersPerStep = 1024

// ReadLog returns the training log, for histories within the given limits.
func (s *Store) ReadLog(ctx context.Context, partitions int, limits event.Limits) (*TrainingLog, error) {
	for {
		if log, err := s.readLog(ctx, partitions, limits); !errors.Is(err, ErrLogChanged) {
			return log, err
		}
	}
}

func (s *Store) readLog(ctx context.Context, partitions int, limits event.Limits) (*TrainingLog, error) {
	heads, err := s.logHeads(ctx, partitions)
	if err != nil {
		return nil, err
	}
	log := &TrainingLog{Log: event.Log{Types: event.NewTypes()}, Size: sizeOf(heads), Share: 1, limits: limits}
	undatedLead := 0
	for partition, head := range heads {
		part, folder := logPart{logHead: head, rule: parseLogRule(head.Rule), first: len(log.Sequences)}, logFolder{types: log.Types, index: map[string]int{}}
		if err := s.foldPartition(ctx, partition, &part, &folder); err != nil {
			return nil, fmt.Errorf("read the training log of partition %d: %w", partition, err)
		}
		for i, u := range folder.users {
			if i%usersPerStep == 0 {
				s.giveWay()
			}
			if u.sort(); u.trim(part.rule, limits) {
				log.Sequences, log.partial = append(log.Sequences, u.Sequence), append(log.partial, u.partial)
			}
		}
		part.end, log.Damaged = len(log.Sequences), log.Damaged+folder.damaged
		log.parts, undatedLead, log.Share = append(log.parts, part), undatedLead+folder.undatedLead, min(log.Share, part.rule.Share())
	}
	log.Undated = undatedLead > 0 // so that one stray time of 0 does not cost every later model its calendar
	return log, nil
}

func (s *Store) foldPartition(ctx context.Context, partition int, part *logPart, folder *logFolder) error {
	keys := s.logKeys(partition)
	for _, list := range []struct{ key, chunks, page int }{{logBase, part.baseChunks, 4}, {logTail, part.tailChunks, 500}} {
		for at := 0; at < list.chunks; at += list.page {
			chunks, err := s.client.LRange(ctx, keys[list.key], int64(at), int64(min(at+list.page, list.chunks)-1)).Result()
			if err != nil {
				return err
			}
			for _, chunk := range chunks {
				folder.fold([]byte(chunk))
				part.lastChunk = chunk
				s.giveWay()
			}
		}
	}
	generation, err := s.client.HGet(ctx, keys[logMeta], "generation").Int()
	if err != nil && !errors.Is(err, redis.Nil) {
		return err
	}
	if generation != part.Generation {
		return ErrLogChanged
	}
	return nil
}

// RewriteLog stores a log that was read under a changed rule, which erases all
// that the rule leaves out and every forgotten user. Events added since stay.
func (s *Store) RewriteLog(ctx context.Context, log *TrainingLog, change func(LogRule) LogRule) error {
	for partition, part := range log.parts {
		rule := change(part.rule)
		stored, err := json.Marshal(rule)
		if err != nil {
			return err
		}
		chunks, entries := log.encode(part, rule, s.giveWay)
		args := append([]any{strconv.Itoa(part.Generation), part.tailChunks, part.lastChunk, -part.Bytes, -part.TailEntries, -part.Forgets, entries, stored}, chunks...)
		done, err := rewriteLog.Run(ctx, s.client, s.logKeys(partition), args...).Bool()
		if err != nil {
			return fmt.Errorf("rewrite the training log: %w", err)
		}
		if !done {
			return ErrLogChanged
		}
	}
	return nil
}

func (l *TrainingLog) encode(part logPart, rule LogRule, giveWay func()) (chunks []any, entries int) {
	const chunkSize = 1 << 20
	var chunk LogChunk
	for i := part.first; i < part.end; i++ {
		if i%usersPerStep == 0 {
			giveWay()
		}
		if u := (loggedUser{l.Sequences[i], l.partial[i]}); u.trim(rule, l.limits) {
			chunk.sequence(u.User, &u.History, u.partial, l.Undated, l.Types)
		}
		if size := len(chunk.records); size >= chunkSize || size > 0 && i == part.end-1 {
			chunks, entries = append(chunks, chunk.encode()), entries+chunk.entries
			chunk = chunk.Emptied()
		}
	}
	return chunks, entries
}
