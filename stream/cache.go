package stream

import "strings"

// cache holds packed users. Only a home's owner writes them, so they cannot go stale.
type cache struct {
	users        map[string]*cached
	size, budget int
}

type cached struct {
	id     string
	packed []byte
	// batch is the number of the last batch that changed it. Until that is applied, Redis is behind.
	batch int64
}

// cachedOverhead is the memory of an entry and its place in the map.
const cachedOverhead = 112

// add makes an empty entry.
func (c *cache) add(id string) *cached {
	entry := &cached{id: strings.Clone(id)} // it may be a slice of a larger buffer
	c.users[entry.id] = entry
	c.size += len(id) + cachedOverhead
	return entry
}

func (c *cache) set(entry *cached, packed []byte) {
	c.size += cap(packed) - cap(entry.packed)
	entry.packed = packed
}

// trim drops entries at random down to the budget, but none newer than the last applied batch.
func (c *cache) trim(applied int64) {
	for id, entry := range c.users {
		if c.size <= c.budget {
			return
		}
		if entry.batch <= applied {
			c.size -= len(id) + cap(entry.packed) + cachedOverhead
			delete(c.users, id)
		}
	}
}
