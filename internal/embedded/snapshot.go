package embedded

import (
	"bufio"
	"encoding/gob"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/alicebob/miniredis/v2"
)

// A snapshot is a gob stream: a header, and then that many keys.
const snapshotVersion = 1

type header struct {
	Version int
	Taken   time.Time
	Keys    int
}

type savedKey struct {
	Name, Type string
	// Life is the time left to live, or 0 for ever.
	Life time.Duration
	// Values hold a string, a list, a set, or a hash's fields and values in turn.
	Values []string
	// Scores make Values a sorted set.
	Scores []float64
}

// copyKeys returns the chosen keys of database 0. Its only errors are for keys that are gone meanwhile.
func copyKeys(m *miniredis.Miniredis, chosen func(string) bool) (keys []savedKey) {
	for _, name := range m.Keys() {
		if !chosen(name) {
			continue
		}
		key := savedKey{Name: name, Type: m.Type(name), Life: m.TTL(name)}
		switch key.Type {
		case "string":
			value, _ := m.Get(name)
			key.Values = []string{value}
		case "list":
			values, _ := m.List(name)
			key.Values = append(key.Values, values...)
		case "set":
			key.Values, _ = m.Members(name)
		case "zset":
			scores, _ := m.SortedSet(name)
			for member, score := range scores {
				key.Values, key.Scores = append(key.Values, member), append(key.Scores, score)
			}
		case "hash":
			fields, _ := m.HKeys(name)
			for _, field := range fields {
				key.Values = append(key.Values, field, m.HGet(name, field))
			}
		}
		keys = append(keys, key)
	}
	return keys
}

// saveSnapshot replaces a file whole, or leaves it as it was.
func saveSnapshot(path string, keys []savedKey) error {
	file, err := os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	buffer := bufio.NewWriterSize(file, 1<<20)
	encoder := gob.NewEncoder(buffer)
	err = encoder.Encode(header{Version: snapshotVersion, Taken: time.Now(), Keys: len(keys)})
	for i := 0; i < len(keys) && err == nil; i++ {
		err = encoder.Encode(&keys[i])
	}
	if err := errors.Join(err, buffer.Flush(), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}

func loadSnapshot(m *miniredis.Miniredis, path string) error {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	var head header
	decoder := gob.NewDecoder(bufio.NewReaderSize(file, 1<<20))
	if err = decoder.Decode(&head); err == nil && head.Version != snapshotVersion {
		return fmt.Errorf("%s has format %d, and this nextwhen reads format %d: upgrade it", path, head.Version, snapshotVersion)
	}
	for i := 0; i < head.Keys && err == nil; i++ {
		var key savedKey
		if err = decoder.Decode(&key); err == nil {
			err = key.restore(m, max(0, time.Since(head.Taken)))
		}
	}
	if err != nil {
		return fmt.Errorf("%s is damaged: restore it from a backup, or delete it to rebuild what the broker's records allow: %w", path, err)
	}
	return nil
}

func (key *savedKey) restore(m *miniredis.Miniredis, age time.Duration) (err error) {
	switch {
	case key.Life > 0 && key.Life <= age:
		return nil
	case key.Type == "string" && len(key.Values) == 1:
		err = m.Set(key.Name, key.Values[0])
	case key.Type == "list":
		_, err = m.Push(key.Name, key.Values...)
	case key.Type == "set":
		_, err = m.SetAdd(key.Name, key.Values...)
	case key.Type == "zset" && len(key.Scores) == len(key.Values):
		for i := 0; i < len(key.Values) && err == nil; i++ {
			_, err = m.ZAdd(key.Name, key.Scores[i], key.Values[i])
		}
	case key.Type == "hash" && len(key.Values)%2 == 0:
		m.HSet(key.Name, key.Values...)
	}
	if key.Life > 0 {
		m.SetTTL(key.Name, key.Life-age)
	}
	return err
}
