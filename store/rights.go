package store

import (
	"context"
	"fmt"
)

// Rights returns the rules that an ACL user needs. Redis applies them in order: the categories also hold
// commands that no key pattern limits, such as FLUSHALL, CLIENT KILL and FUNCTION FLUSH, so those are taken away again.
func (s *Store) Rights() string {
	return "~" + s.namespace + ":* +@read +@write +@transaction +@connection -@dangerous -@scripting " +
		"+eval +evalsha +script|load +time +info +cluster|slots +cluster|shards"
}

// rightsProbe reads and writes as a processor does, on a key that never exists.
const rightsProbe = `redis.call('GET', KEYS[1]) return redis.call('DEL', KEYS[1])`

// CheckRights returns an error unless this user may run scripts that read and
// write the namespace's keys. It changes nothing.
func (s *Store) CheckRights(ctx context.Context) error {
	if err := s.client.Eval(ctx, rightsProbe, []string{s.namespace + ":{model}:probe"}).Err(); err != nil {
		return fmt.Errorf("write to %s: it must be a primary, and give the rights %s: %w", s.address, s.Rights(), err)
	}
	return nil
}
