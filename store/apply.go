package store

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"time"

	"github.com/nextwhen/nextwhen/event"
)

// Batch is all that some records change in a partition.
type Batch struct {
	State PartitionState
	// Types are the names added to the list of types, in order.
	Types []string
	// Users and Visitors get new values, which expire as Retention says.
	Users, Visitors []Write
	Retention       Retention
	// HighWater and Forgotten change those of the Claim.
	HighWater map[string]Position
	Forgotten map[string]string
	Log       LogChunk
	// Deadlines are when users are next to be given by Due, or nil for never.
	Deadlines map[string]*event.Time
}

// Retention says how long Redis keeps a profile after its last change. 0 is for ever.
type Retention struct {
	// Visitors is for those who came on one day only, and Users for all others.
	Users, Visitors time.Duration
}

// Write is a new value for a user. An empty one deletes it.
type Write struct {
	Name  string
	Value []byte
}

// Apply stores a batch whole, or returns ErrFenced and stores none of it. After
// any other error it must be called again with the same batch, which is safe.
func (c *Claim) Apply(ctx context.Context, b *Batch) error {
	state, err := json.Marshal(b.State)
	if err != nil {
		return err
	}
	changes := c.changes.Load()
	var reply int
	for _, restoring := range []bool{false, true} {
		s := newScript(c, changes, len(b.Users)+len(b.Visitors))
		if restoring {
			c.stored.restore(s)
		} else {
			s.expect(len(c.stored.types), len(c.stored.forgotten), len(c.stored.highWater))
		}
		b.queue(s, state)
		if reply, err = s.run(ctx); err != nil {
			return c.failure("write", err)
		}
		if reply != replyEvicted {
			break
		}
	}
	if reply != replyApplied {
		return ErrFenced
	}
	c.stored.add(b)
	c.changes.Store(changes + 1)
	return nil
}

// queue puts histories and offsets last, since a script that fails keeps what it wrote.
func (b *Batch) queue(s *script, state []byte) {
	s.queueTables(b.Types, b.Forgotten, nil)
	s.command("log", 0, b.Log.args(b.State.Homes)...)
	for user, due := range b.Deadlines {
		if due == nil {
			s.command("ZREM", deadlinesAt, user)
		}
	}
	for user, due := range b.Deadlines {
		if due != nil {
			s.command("ZADD", deadlinesAt, deadlineScore(*due), user)
		}
	}
	if len(b.Deadlines) > 0 && b.Retention.Users > 0 {
		s.command("PEXPIRE", deadlinesAt, b.Retention.Users.Milliseconds())
	} else if len(b.Deadlines) > 0 {
		s.command("PERSIST", deadlinesAt)
	}
	s.users(b.Users, b.Retention.Users)
	s.users(b.Visitors, b.Retention.Visitors)
	s.queueTables(nil, nil, b.HighWater)
	s.command("SET", stateAt, state)
}

// tables are the keys that only a claim reads. A Redis that evicts takes those first,
// and every history depends on them, so the owner keeps a copy to put back.
type tables struct {
	types     []string
	forgotten map[string]string
	highWater map[string]Position
}

func (t *tables) add(b *Batch) {
	t.types = append(t.types, b.Types...)
	maps.Copy(t.forgotten, b.Forgotten)
	maps.Copy(t.highWater, b.HighWater)
}

func (t *tables) restore(s *script) {
	for _, key := range []int{typesAt, forgottenAt, highWaterAt} {
		s.command("DEL", key)
	}
	s.queueTables(t.types, t.forgotten, t.highWater)
}

func (s *script) queueTables(types []string, forgotten map[string]string, highWater map[string]Position) {
	for _, name := range types {
		s.command("RPUSH", typesAt, name)
	}
	for name, request := range forgotten {
		s.command("HSET", forgottenAt, name, request)
	}
	for sender, p := range highWater {
		s.command("HSET", highWaterAt, sender, fmt.Sprintf(positionFormat, p.Epoch, p.Offset, p.Index))
	}
}

func (c *Claim) stamp(changes int64) string { return c.token + ":" + strconv.FormatInt(changes, 10) }
