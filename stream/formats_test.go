package stream

import (
	"encoding/base64"
	"errors"
	"math"
	"reflect"
	"strconv"
	"testing"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/store"
)

// The fixtures here were written by hand from the descriptions of version 1.

const firstEnvelope = "nw\x01e" + "\x03i/0" +
	"\x00" + "\x00\x05\x00" + "\x01u\x01a\x00" + "\x09\x00\x00\x00\x00\x00\x00\x00" + "\x07\x00\x00\x00" +
	"\x3e" + "\x00\x06\x01" + "\x03e/2\x01\x04\x00" + "\x03" + "\x08\x00\x00\x00\x00\x00\x00\x00" + "\x01u\x00\x01d" + "\x0a\x00\x00\x00\x00\x00\x00\x00" + "\x00\x00\x00\x00"

func TestEnvelopeOfVersion1Opens(t *testing.T) {
	first, second := position{"i/0", store.Mark{Offset: 5}}, position{"i/0", store.Mark{Offset: 6, Index: 1}}
	want := []item{
		{Event: ingest.Event{Event: event.Event{User: "u", Type: "a", Time: 9, ID: 7}}, origin: first, hop: first, to: here},
		{
			Event: ingest.Event{Event: event.Event{User: "u", Time: 10, Undated: true}, Anonymous: "d"}, flags: moved | resolved,
			origin: position{"e/2", store.Mark{Epoch: 1, Offset: 4}}, hop: second, to: here, dropped: &event.History{Dropped: 3, Before: 8},
		},
	}
	_, content, _ := openInternal([]byte(firstEnvelope))
	if got, err := openEnvelope(nil, content); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	var bag mailbag
	for i := range want {
		bag.add(0, want[i].hop, &want[i])
	}
	if got := string(bag.messages[0].Value); got != firstEnvelope {
		t.Errorf("wrote %q", got)
	}
	if _, _, err := openInternal([]byte("nw\x02e")); !errors.Is(err, store.ErrTooNew) {
		t.Errorf("a later version gave %v", err)
	}
}

func TestForgettingOfVersion1Opens(t *testing.T) {
	_, content, _ := openInternal([]byte("nw\x01f" + `{"user":"u","ends":{"e/0":{"epoch":1,"offset":5,"index":0}},"made":"2020-01-01T00:00:00Z"}`))
	items, err := openForgetting(nil, content, store.Mark{})
	if err != nil || items[0].User != "u" {
		t.Fatalf("got %+v, %v", items, err)
	}
	for at, want := range map[position]bool{
		{"e/0", store.Mark{Offset: 99}}: true, {"e/0", store.Mark{Epoch: 1, Offset: 4, Index: 3}}: true,
		{"e/0", store.Mark{Epoch: 1, Offset: 5}}: false, {"e/1", store.Mark{}}: false,
	} {
		if got := items[0].forget.covers(&item{origin: at}); got != want {
			t.Errorf("%+v is covered: %v", at, got)
		}
	}
}

func FuzzEnvelope(f *testing.F) {
	f.Add([]byte(firstEnvelope[4:]))
	f.Fuzz(func(t *testing.T, content []byte) {
		if items, err := openEnvelope(nil, content); len(items) > len(content) || err != nil && len(items) > 0 {
			t.Fatalf("%d bytes gave %d items and %v", len(content), len(items), err)
		}
	})
}

func TestCheckpointOfVersion1Opens(t *testing.T) {
	note := "nextwhen1:" + base64.RawStdEncoding.EncodeToString([]byte("\x04"+"\x43\xbe\xb7\xe8"+"\x01\x02\x09\x01"+"\x07\x00\x00\x00"))
	got, err := parseCheckpoint(note)
	if err != nil || got.homes != 4 || got.cursors[logKey("a")] != (store.Cursor{Epoch: 1, Start: 2, Next: 9, Last: 8, Sum: 7}) || got.note() != note {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := parseCheckpoint("nextwhen2:"); !errors.Is(err, store.ErrTooNew) {
		t.Errorf("a later version gave %v", err)
	}
}

func TestTheLargestCheckpointFitsInANote(t *testing.T) {
	c := checkpoint{homes: math.MaxInt32, cursors: map[uint32]store.Cursor{}}
	for i := range maxLogs {
		c.advance(strconv.Itoa(i), store.Cursor{Epoch: 1000, Start: 1 << 55, Next: 1 << 55})
	}
	if size := len(c.note()); size > 4096 {
		t.Errorf("the note has %d bytes", size)
	}
}
