package store

import (
	"context"
	"encoding/json"
	"fmt"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/nextwhen/nextwhen/event"
)

// Batch is all that some records change in a partition.
type Batch struct {
	State PartitionState
	// Types are the names added to the type table, in order.
	Types []string
	// Users and Visitors get new values, which expire as Retention says.
	Users, Visitors []Write
	Retention       Retention
	// HighWater and Forgotten change those of the Claim.
	HighWater map[string]Position
	Forgotten []Write
	Log       LogChunk
	// Deadlines are when users are next to be given by Due, or nil for never.
	Deadlines map[string]*event.Time
}

// Retention says how long Redis keeps a profile after its last change. 0 is for ever.
type Retention struct {
	// Visitors is for those who came on one day only, and Users for all others.
	Users, Visitors time.Duration
}

// Write is a new value for a name. An empty one deletes it.
type Write struct {
	Name  string
	Value []byte
}

// value goes to the client by pointer, which unlike a slice becomes an argument with no allocation.
type value []byte

func (v *value) MarshalBinary() ([]byte, error) { return *v, nil }

// A script that fails keeps what it wrote. So this one starts with a write that
// changes nothing, but that a full or read-only server refuses; Redis then lets
// it finish. Histories and offsets come last, by commands that the claim has tried.
var applyScript = redis.NewScript(appendLogLua + `
local call, owner, at = redis.call, redis.call('GET', KEYS[1]), 0
local function arg() at = at + 1 return ARGV[at] end
local function many(command, key)
  local last = tonumber(arg()) + at
  for from = at + 1, last, 2000 do call(command, key, unpack(ARGV, from, math.min(last, from + 1999))) end
  local any = last > at
  at = last
  return any
end
local before, after, state, lifetime, short, visitors = arg(), arg(), arg(), arg(), arg(), tonumber(arg())
if owner == after then return 1 end
if owner ~= before then return 0 end
call('SET', KEYS[1], before)
many('RPUSH', KEYS[3])
for _ = 1, tonumber(arg()) do
  local name, value = arg(), arg()
  if value == '' then call('HDEL', KEYS[4], name) else call('HSET', KEYS[4], name, value) end
end
append_log(KEYS[6], KEYS[7], KEYS[8], arg(), arg(), arg())
many('ZREM', KEYS[9])
if many('ZADD', KEYS[9]) then
  if lifetime == '0' then call('PERSIST', KEYS[9]) else call('PEXPIRE', KEYS[9], lifetime) end
end
local shift = #ARGV - #KEYS
for i = 10, #KEYS do
  if ARGV[i + shift] == '' then call('DEL', KEYS[i]) end
end
for i = 10, #KEYS do
  local value = ARGV[i + shift]
  if i > #KEYS - visitors then lifetime = short end
  if value ~= '' then
    if lifetime == '0' then call('SET', KEYS[i], value) else call('SET', KEYS[i], value, 'PX', lifetime) end
  end
end
for _ = 1, tonumber(arg()) do call('HSET', KEYS[5], arg(), arg()) end
call('SET', KEYS[2], state)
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
	keys := append(append(make([]string, 0, 9+len(b.Users)+len(b.Visitors)), c.keys()...), c.store.logKeys(c.partition)...)
	keys = append(keys, c.store.partitionKey(c.partition, deadlinesKey))
	args := append(make([]any, 0, 32+len(b.Users)+len(b.Visitors)), c.stamp(changes), c.stamp(changes+1), state,
		b.Retention.Users.Milliseconds(), b.Retention.Visitors.Milliseconds(), len(b.Visitors), len(b.Types))
	for _, name := range b.Types {
		args = append(args, name)
	}
	args = append(args, len(b.Forgotten))
	for _, w := range b.Forgotten {
		args = append(args, w.Name, w.Value)
	}
	args = append(b.deadlineArgs(append(args, b.Log.args(b.State.Homes)...)), len(b.HighWater))
	for sender, m := range b.HighWater {
		args = append(args, sender, fmt.Sprintf(positionFormat, m.Epoch, m.Offset, m.Index))
	}
	for _, writes := range [][]Write{b.Users, b.Visitors} {
		keys = c.appendUserKeys(keys, len(writes), func(i int) string { return writes[i].Name })
		for i := range writes {
			args = append(args, (*value)(&writes[i].Value))
		}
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
