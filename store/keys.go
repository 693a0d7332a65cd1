package store

import "strconv"

// Keys that change together share a hash tag, so that one script may write them on a Cluster.

// modelKey names a key of the registry: nextwhen:{model}:current.
func (s *Store) modelKey(name string) string { return s.namespace + ":{model}:" + name }

// partitionKey names a key of a home partition: nextwhen:{3}:meta.
func (s *Store) partitionKey(partition int, name string) string {
	return s.namespace + ":{" + strconv.Itoa(partition) + "}:" + name
}
