package store

import "strconv"

// Keys that change together share a hash tag, so that one script may write them on a Cluster.

// modelKey names a key of the registry: nextwhen:{model}:current.
func (s *Store) modelKey(name string) string { return s.namespace + ":{model}:" + name }

// partitionKey names a key of a home partition: nextwhen:{3}:meta.
func (s *Store) partitionKey(partition int, name string) string {
	return s.namespace + ":{" + strconv.Itoa(partition) + "}:" + name
}

// The names of a partition's keys, apart from its training log.
const (
	ownerKey     = "owner"     // a string: the owner's token, a colon, and the number of changes so far
	stateKey     = "meta"      // a string: PartitionState as JSON
	typesKey     = "types"     // a list of type names, which only grows
	forgottenKey = "forgotten" // a hash: the requests to forget, by a digest of the user
	highWaterKey = "marks"     // a hash: the last Position taken from each sender on the internal topic
	deadlinesKey = "deadlines" // a sorted set: users, by when their silence is overdue
	userPrefix   = "user:"     // strings: packed Users, which expire
)

// RegistryKeys returns the start of every key of a namespace's model registry, and the
// keys of which one changes whenever a model, the pin or a span that is left out does, or a run starts or ends.
func RegistryKeys(namespace string) (prefix string, witnesses []string) {
	s := Store{namespace: namespace}
	return s.modelKey(""), []string{s.modelKey("revision"), s.modelKey("running"), s.modelKey(leftOutChangesKey)}
}
