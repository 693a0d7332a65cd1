package store

import (
	"context"
	"encoding/json"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

// Batch is all that some records change in a partition.
type Batch struct {
	State PartitionState
	// Types are the names added to the type table, in order.
	Types []string
	// Users get new values, which expire after Lifetime unless that is 0.
	Users    []Write
	Lifetime time.Duration
	// Forgotten changes Claim.Forgotten.
	Forgotten []Write
	Log       LogChunk
}

// Write is a new value for a name. An empty one deletes it.
type Write struct {
	Name  string
	Value []byte
}

// A script that fails keeps what it wrote. So this one starts with a write that
// changes nothing, but that a full or read-only server refuses; Redis then lets
// it finish. Histories and offsets come last, and need only that same command.
var applyScript = redis.NewScript(appendLogLua + `
local call, owner = redis.call, redis.call('GET', KEYS[1])
local before, after, lifetime, types, forgotten = ARGV[1], ARGV[2], ARGV[4], tonumber(ARGV[5]), tonumber(ARGV[6])
if owner == after then return 1 end
if owner ~= before then return 0 end
call('SET', KEYS[1], before)
for i = 10, 9 + types do call('RPUSH', KEYS[3], ARGV[i]) end
for i = 10 + types, 9 + types + 2 * forgotten, 2 do
  if ARGV[i + 1] == '' then call('HDEL', KEYS[4], ARGV[i]) else call('HSET', KEYS[4], ARGV[i], ARGV[i + 1]) end
end
append_log(KEYS[5], KEYS[6], KEYS[7], ARGV[7], ARGV[8], ARGV[9])
local shift = #ARGV - #KEYS
for i = 8, #KEYS do
  if ARGV[i + shift] == '' then call('DEL', KEYS[i]) end
end
for i = 8, #KEYS do
  local value = ARGV[i + shift]
  if value ~= '' then
    if lifetime == '0' then call('SET', KEYS[i], value) else call('SET', KEYS[i], value, 'PX', lifetime) end
  end
end
call('SET', KEYS[2], ARGV[3])
call('SET', KEYS[1], after)
return 1
`)

// Apply stores a batch whole, or returns ErrFenced and stores none of it. After
// any other error it must be called again with the same batch, which is safe.
func (c *Claim) Apply(ctx context.Context, b *Batch) error {
	state, err := json.Marshal(b.State)
	if err != nil {
		return err
	}
	changes := c.changes.Load()
	keys := append(append(make([]string, 0, 7+len(b.Users)), c.keys()...), c.store.logKeys(c.partition)...)
	args := append(make([]any, 0, 9+len(b.Users)), c.stamp(changes), c.stamp(changes+1), state, b.Lifetime.Milliseconds(), len(b.Types), len(b.Forgotten))
	args = append(args, b.Log.args(b.State.Homes)...)
	for _, name := range b.Types {
		args = append(args, name)
	}
	for _, w := range b.Forgotten {
		args = append(args, w.Name, w.Value)
	}
	for _, w := range b.Users {
		keys, args = append(keys, c.users+w.Name), append(args, w.Value)
	}
	applied, err := applyScript.Run(ctx, c.store.client, keys, args...).Bool()
	if err != nil {
		return c.failure("write", err)
	}
	if !applied {
		return ErrFenced
	}
	c.changes.Store(changes + 1)
	return nil
}

func (c *Claim) stamp(changes int64) string { return c.token + ":" + strconv.FormatInt(changes, 10) }
