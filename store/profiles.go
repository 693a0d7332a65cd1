package store

import (
	"context"
	"errors"
	"fmt"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/codec"
	"github.com/nextwhen/nextwhen/internal/profile"
)

// ProfileReader unpacks the profiles of any partitions, with one table of types for all. It belongs to one goroutine.
type ProfileReader struct {
	// Types only grows.
	Types *event.Types
	// Damaged counts the profiles that could not be read.
	Damaged int

	store   *Store
	tables  map[int]*partitionTable
	profile profile.Profile
}

type partitionTable struct {
	*codec.Table
	packer *profile.Packer
}

// NewProfileReader returns a reader that knows no types yet.
func (s *Store) NewProfileReader() *ProfileReader {
	return &ProfileReader{Types: event.NewTypes(), store: s, tables: map[int]*partitionTable{}}
}

// Read visits, in order, those of some keys that hold events. The profile is valid only during the visit.
func (r *ProfileReader) Read(ctx context.Context, keys []UserKey, visit func(UserKey, *profile.Profile) error) error {
	packed, err := r.store.readPacked(ctx, keys)
	if err != nil {
		return err
	}
	for i, key := range keys {
		switch err := r.unpack(ctx, key.Partition, []byte(packed[i])); {
		case errors.Is(err, ErrDamaged):
			r.Damaged++
		case err != nil:
			return err
		case len(r.profile.Entries) > 0:
			if err := visit(key, &r.profile); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *ProfileReader) unpack(ctx context.Context, partition int, data []byte) error {
	table := r.tables[partition]
	if table == nil {
		table = &partitionTable{Table: &codec.Table{Types: r.Types}}
		table.packer, r.tables[partition] = profile.NewPacker(table.Table), table
	}
	if err := table.packer.Unpack(&r.profile, data); !errors.Is(err, ErrDamaged) {
		return err
	}
	// It may hold types that were listed since the last look.
	names, err := r.store.client.LRange(ctx, r.store.partitionKey(partition, typesKey), int64(table.Len()), -1).Result()
	if err != nil {
		return fmt.Errorf("read the names of types: %w", err)
	}
	for _, name := range names {
		table.List(r.Types.Intern(name))
	}
	return table.packer.Unpack(&r.profile, data)
}
