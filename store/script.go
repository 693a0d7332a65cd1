package store

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/redis/go-redis/v9"
)

// The places of a partition's keys among the script's. The training log's three come after highWaterAt, and users' last.
const (
	stateAt, typesAt, forgottenAt, highWaterAt, deadlinesAt = 2, 3, 4, 5, 9

	replyApplied, replyEvicted = 1, 2

	// maxArguments bounds a call's keys and arguments. ElastiCache Serverless takes 3,999.
	maxArguments = 3900
)

// applyScript runs commands if the owner's key is as expected, and then changes that. Each command is its
// name, its key's place, the number of its arguments, and those. The first write changes nothing, but
// a full or read-only server refuses it; once it is done, Redis lets the script finish.
var applyScript = redis.NewScript(appendLogLua + `
local call, owner = redis.call, redis.call('GET', KEYS[1])
local before, after, done, sizes = ARGV[1], ARGV[2], ARGV[3], ARGV[4]
if owner == done then return 1 end
if owner ~= before then return 0 end
if sizes ~= '' and sizes ~= call('LLEN', KEYS[3]) .. ' ' .. call('HLEN', KEYS[4]) .. ' ' .. call('HLEN', KEYS[5]) then return 2 end
call('SET', KEYS[1], before)
local at, user = 5, 9
while at < #ARGV do
  local name, key, first = ARGV[at], ARGV[at + 1], at + 3
  at = first + tonumber(ARGV[at + 2])
  if name == 'users' then
    for i = first, at - 1 do
      user = user + 1
      if ARGV[i] == '' then call('DEL', KEYS[user])
      elseif key == '0' then call('SET', KEYS[user], ARGV[i])
      else call('SET', KEYS[user], ARGV[i], 'PX', key) end
    end
  elseif name == 'log' then append_log(KEYS[6], KEYS[7], KEYS[8], unpack(ARGV, first, at - 1))
  else call(name, KEYS[tonumber(key)], unpack(ARGV, first, at - 1)) end
end
call('SET', KEYS[1], after)
return 1
`)

// script gathers the commands of one change. If they are too many for one call, they
// become several in one transaction, of which each runs only if the one before it did.
type script struct {
	claim   *Claim
	changes int64
	room    int
	calls   []scriptCall
	// last is the command that more arguments may join, and count the place of their number.
	last  scriptCommand
	count int
}

type scriptCall struct {
	keys []string
	args []any
}

type scriptCommand struct {
	name string
	key  int64
}

func newScript(c *Claim, changes int64, users int) *script {
	s := &script{claim: c, changes: changes, room: min(users, maxArguments/2) + 32}
	s.openCall()
	return s
}

func (s *script) openCall() {
	c := s.claim
	keys := append(append(make([]string, 0, s.room), c.keys()...), c.store.logKeys(c.partition)...)
	args := append(make([]any, 0, s.room), "", "", c.stamp(s.changes+1), "")
	s.calls, s.last = append(s.calls, scriptCall{append(keys, c.store.partitionKey(c.partition, deadlinesKey)), args}), scriptCommand{}
}

// expect makes the script end with replyEvicted unless the tables have these sizes.
func (s *script) expect(types, forgotten, highWater int) {
	s.calls[0].args[3] = strconv.Itoa(types) + " " + strconv.Itoa(forgotten) + " " + strconv.Itoa(highWater)
}

func (s *script) left() int {
	call := &s.calls[len(s.calls)-1]
	return maxArguments - len(call.keys) - len(call.args)
}

// command adds a command, or more arguments to the same one just before it.
func (s *script) command(name string, key int, args ...any) {
	s.add(scriptCommand{name, int64(key)}, args)
}

func (s *script) add(command scriptCommand, args []any) {
	if s.left() < len(args) {
		s.openCall()
	}
	call := &s.calls[len(s.calls)-1]
	if command != s.last {
		call.args = append(call.args, command.name, command.key, 0)
		s.last, s.count = command, len(call.args)-1
	}
	call.args = append(call.args, args...)
	call.args[s.count] = len(call.args) - 1 - s.count
}

// value goes to the client by pointer, which unlike a slice becomes an argument with no allocation.
type value []byte

func (v *value) MarshalBinary() ([]byte, error) { return *v, nil }

func (s *script) users(writes []Write, life time.Duration) {
	for len(writes) > 0 {
		if s.left() < 2 {
			s.openCall()
		}
		some := writes[:min(len(writes), s.left()/2)]
		values := make([]any, len(some))
		for i := range some {
			values[i] = (*value)(&some[i].Value)
		}
		s.add(scriptCommand{"users", life.Milliseconds()}, values)
		call := &s.calls[len(s.calls)-1]
		call.keys = s.claim.appendUserKeys(call.keys, len(some), func(i int) string { return some[i].Name })
		writes = writes[len(some):]
	}
}

// run returns the script's reply.
func (s *script) run(ctx context.Context) (int, error) {
	client, stamp := s.claim.store.client, s.claim.stamp(s.changes)
	for i, call := range s.calls {
		call.args[0], call.args[1] = stamp, call.args[2]
		if stamp = "part " + strconv.Itoa(i) + " of " + s.claim.stamp(s.changes); i < len(s.calls)-1 {
			call.args[1] = stamp
		}
	}
	if len(s.calls) == 1 {
		return applyScript.Run(ctx, client, s.calls[0].keys, s.calls[0].args...).Int()
	}
	replies, err := client.TxPipelined(ctx, func(pipe redis.Pipeliner) error {
		for _, call := range s.calls {
			applyScript.Eval(ctx, pipe, call.keys, call.args...)
		}
		return nil
	})
	if err != nil {
		return 0, err
	}
	// The first that did not run says why.
	return replies[max(0, slices.IndexFunc(replies, func(reply redis.Cmder) bool { return reply.(*redis.Cmd).Val() != int64(replyApplied) }))].(*redis.Cmd).Int()
}
