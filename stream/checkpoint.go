package stream

import (
	"context"
	"encoding/base64"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"maps"
	"slices"
	"strings"

	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/internal/wire"
	"github.com/nextwhen/nextwhen/store"
)

// checkpoint says up to where a home's outputs are out. It is the note on the
// group's commit in the home's internal log, so it outlives the loss of Redis, and
// the deletion of an input topic with its own commits.
type checkpoint struct {
	homes int
	// namespace is the checksum of the one in Redis that it was made for, or 0 in version 1.
	namespace uint32
	// cursors are by the checksum of a log's name, since a note is short.
	cursors map[uint32]store.Cursor
}

// maxLogs is the most logs that one home reads. So many always fit in a note.
const maxLogs = 80

// A note is this prefix, then in base64: the namespace's checksum (4 bytes; not in version 1), homes,
// and for each log its key (4 bytes), epoch, start, next, next − last (varints) and sum (4 bytes).
const checkpointPrefix, checkpointPrefix1 = "nextwhen2:", "nextwhen1:"

func logKey(log string) uint32 { return crc32.ChecksumIEEE([]byte(log)) }

func (c checkpoint) note() string {
	data := binary.AppendUvarint(binary.LittleEndian.AppendUint32(nil, c.namespace), uint64(c.homes))
	for _, key := range slices.Sorted(maps.Keys(c.cursors)) {
		cursor := c.cursors[key]
		data = binary.LittleEndian.AppendUint32(data, key)
		for _, n := range []int64{int64(cursor.Epoch), cursor.Start, cursor.Next, cursor.Next - cursor.Last} {
			data = binary.AppendUvarint(data, uint64(n))
		}
		data = binary.LittleEndian.AppendUint32(data, cursor.Sum)
	}
	return checkpointPrefix + base64.RawStdEncoding.EncodeToString(data)
}

// parseCheckpoint takes another program's note, such as that of an offset reset, as no checkpoint.
func parseCheckpoint(note string) (checkpoint, error) {
	c := checkpoint{cursors: map[uint32]store.Cursor{}}
	if !strings.HasPrefix(note, "nextwhen") {
		return c, nil
	}
	encoded, current := strings.CutPrefix(note, checkpointPrefix)
	encoded, first := strings.CutPrefix(encoded, checkpointPrefix1)
	data, err := base64.RawStdEncoding.DecodeString(encoded)
	r := wire.NewReader(data)
	if current {
		c.namespace = r.Uint32()
	}
	for c.homes = int(r.Uvarint()); r.More(); {
		key, cursor := r.Uint32(), store.Cursor{Epoch: int(r.Uvarint()), Start: int64(r.Uvarint()), Next: int64(r.Uvarint())}
		cursor.Last, cursor.Sum = cursor.Next-int64(r.Uvarint()), r.Uint32()
		c.cursors[key] = cursor
	}
	if !current && !first || err != nil || r.Failed() {
		return c, fmt.Errorf("the group's commit has an unknown format: %w", store.ErrTooNew)
	}
	return c, nil
}

func (l *Layout) checkpoint(ctx context.Context, client *kafka.Client, home int) (checkpoint, error) {
	note, err := client.Note(ctx, l.Group, l.internalLog(home))
	if err != nil {
		return checkpoint{}, err
	}
	return parseCheckpoint(note)
}

// advance takes a cursor unless it lies behind, as while state is being rebuilt.
func (c checkpoint) advance(log string, cursor store.Cursor) store.Cursor {
	key := logKey(log)
	if held, ok := c.cursors[key]; ok && !held.Position().Before(cursor.Position()) {
		return held
	}
	c.cursors[key] = cursor
	return cursor
}

// resume returns where to read a log from, and false if neither Redis nor the checkpoint knows it.
func (c checkpoint) resume(log string, stored map[string]store.Cursor, stateLost bool) (store.Cursor, bool) {
	cursor, inRedis := stored[log]
	committed, inKafka := c.cursors[logKey(log)]
	if inKafka && !inRedis && stateLost { // the histories are there, so reading from the start would double them
		return committed, true
	}
	if inKafka && (!inRedis || cursor.Epoch < committed.Epoch) {
		return store.Cursor{Epoch: committed.Epoch, Start: committed.Start, Next: committed.Start}, true
	}
	return cursor, inRedis
}
