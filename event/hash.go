package event

import "hash/fnv"

// HashUser returns a uniform hash of a user and a number; different salts give
// independent hashes. Stored logs and models depend on it, so it must never change.
func HashUser(salt, user string, number uint64) uint64 {
	name := fnv.New64a()
	name.Write([]byte(salt))
	name.Write([]byte(user))
	return mix(mix(name.Sum64()) + number)
}

// mix is SplitMix64's finalizer: FNV alone leaves names that differ in their last byte close together.
func mix(x uint64) uint64 {
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	return x ^ x>>31
}
