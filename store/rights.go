package store

import (
	"context"
	"fmt"
)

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
