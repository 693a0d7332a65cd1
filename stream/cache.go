package stream

import (
	"maps"
	"strings"
)

// cache holds packed users. Only a home's owner writes them, so they cannot go stale.
type cache struct {
	users        map[string]*cached
	size, budget int
	// oldest and newest are the ends of the queue to be dropped.
	oldest, newest *cached
	dropped        int
	warmed         byte // keeps the compiler from dropping warm's reads
}

type cached struct {
	id     string
	packed []byte
	// batch is the number of the last batch that changed it. Until that is applied, Redis is behind.
	batch int64
	next  *cached
	// visitor is what the profile said of itself when it was last changed.
	visitor bool
}

// cachedOverhead is the memory of an entry and its place in the map.
const cachedOverhead = 136

// add makes an empty entry.
func (c *cache) add(id string) *cached {
	entry := &cached{id: strings.Clone(id)} // it may be a slice of a larger buffer
	c.users[entry.id] = entry
	c.enqueue(entry)
	c.size += len(id) + cachedOverhead
	return entry
}

// find appends the entry of each item's addressee, or nil for an item that needs none here. It also returns the entries that it had to add.
func (c *cache) find(users []*cached, chunks []*chunk) (_, added []*cached) {
	for _, each := range chunks {
		for i := range each.items {
			var user *cached
			if it := &each.items[i]; it.to == here && it.Addressee() != "" {
				if user = c.users[it.Addressee()]; user == nil {
					user = c.add(it.Addressee())
					added = append(added, user)
				}
			}
			users = append(users, user)
		}
	}
	return users, added
}

// warm reads some users' memory at once, so that the waits for it overlap.
func (c *cache) warm(users []*cached) {
	const line = 64
	var sum byte
	for _, user := range users {
		if user == nil || len(user.packed) == 0 || user.id == "" {
			continue
		}
		for at := 0; at < len(user.packed); at += line {
			sum += user.packed[at]
		}
		sum += user.packed[len(user.packed)-1] + user.id[0]
	}
	c.warmed = sum
}

func (c *cache) set(entry *cached, packed []byte) {
	c.size += cap(packed) - cap(entry.packed)
	entry.packed = packed
}

func (c *cache) enqueue(entry *cached) {
	if c.oldest == nil {
		c.oldest = entry
	} else {
		c.newest.next = entry
	}
	c.newest = entry
}

// trim drops the oldest entries down to the budget, but none newer than the last applied batch.
func (c *cache) trim(applied int64) {
	for left := len(c.users); left > 0 && c.size > c.budget; left-- {
		entry := c.oldest
		c.oldest, entry.next = entry.next, nil
		if entry.batch > applied {
			c.enqueue(entry)
			continue
		}
		c.size -= len(entry.id) + cap(entry.packed) + cachedOverhead
		delete(c.users, entry.id)
		c.dropped++
	}
	// A map keeps the room of what was deleted, and grows under a steady turnover.
	if turnover := len(c.users) / 8; c.dropped > turnover {
		fresh := make(map[string]*cached, len(c.users)+turnover)
		maps.Copy(fresh, c.users)
		c.users, c.dropped = fresh, 0
	}
}
