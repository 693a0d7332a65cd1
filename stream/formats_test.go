package stream

import (
	"encoding/base64"
	"errors"
	"math"
	"reflect"
	"strconv"
	"testing"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/codec"
	"github.com/nextwhen/nextwhen/internal/profile"
	"github.com/nextwhen/nextwhen/store"
)

// The fixtures here were written by hand from the descriptions of the formats.

const firstEnvelope = "nw\x01e" + "\x03i/0" +
	"\x00" + "\x00\x05\x00" + "\x01u\x01a\x00" + "\x09\x00\x00\x00\x00\x00\x00\x00" + "\x07\x00\x00\x00" +
	"\x3e" + "\x00\x06\x01" + "\x03e/2\x01\x04\x00" + "\x03" + "\x08\x00\x00\x00\x00\x00\x00\x00" + "\x01u\x00\x01d" + "\x0a\x00\x00\x00\x00\x00\x00\x00" + "\x00\x00\x00\x00"

func open(value string) ([]item, error) {
	record, err := openInternal([]byte(value))
	if err != nil {
		return nil, err
	}
	return record.appendItems(nil, new(codec.Reader))
}

func firstItems() []item {
	first := logPosition{"i/0", store.Position{Offset: 5}}
	return []item{
		{Message: profile.Message{Message: event.Message{Event: event.Event{User: "u", Type: "a", Time: 9, ID: 7}}}, origin: first, hop: first, to: here},
		{
			Message: profile.Message{
				Message: event.Message{Event: event.Event{User: "u", Time: 10, Undated: true}, Anonymous: "d"}, Moved: true, Resolved: true,
				Handover: &profile.Handover{History: event.History{Dropped: 3, Before: 8}},
			},
			origin: logPosition{"e/2", store.Position{Epoch: 1, Offset: 4}}, hop: logPosition{"i/0", store.Position{Offset: 6, Index: 1}}, to: here,
		},
	}
}

func TestEnvelopeOfVersion1Opens(t *testing.T) {
	if got, err := open(firstEnvelope); err != nil || !reflect.DeepEqual(got, firstItems()) {
		t.Errorf("got %+v, %v", got, err)
	}
	if _, err := open("nw\x03e"); !errors.Is(err, store.ErrTooNew) {
		t.Errorf("a later version gave %v", err)
	}
}

const secondEnvelope = "nw\x02e" + "\x09\x00\x00\x00" + "\x03i/0" +
	"\x00" + "\x00\x05\x00" + "\x0c\x01u\x12\x00\x01a" + "\x07\x00\x00\x00" + "\x01\x02\x02\x01p\x00\xc6\x01" + "\x03\x04" +
	"\x36" + "\x00\x06\x01" + "\x03e/2\x01\x04\x00" + "\x00" + "\x30\x01u\x01d\x02\x00\x00" + "\x00\x01\x03\x02\x10" + "\x01\x01x"

func TestEnvelopeOfVersion2Opens(t *testing.T) {
	want := firstItems()
	want[0].Attributes, want[0].Arrival = &event.Attributes{event.NewAmount("p", 0.99)}, event.Arrival{Route: 3, Written: 4e6}
	want[1].Handover.Types, want[1].Handover.Aliases = event.NewTypes(), []string{"x"}
	if got, err := open(secondEnvelope); err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	out := outbox{group: 9}
	for i := range want {
		out.add(0, want[i].hop, &want[i])
	}
	if got := string(out.messages[0].Value); got != secondEnvelope {
		t.Errorf("wrote %q", got)
	}
}

func TestForgettingOfVersion1Opens(t *testing.T) {
	record, _ := openInternal([]byte("nw\x01f" + `{"user":"u","ends":{"e/0":{"epoch":1,"offset":5,"index":0}},"made":"2020-01-01T00:00:00Z"}`))
	items, err := record.appendForgetRequest(nil, store.Position{})
	if err != nil || items[0].User != "u" {
		t.Fatalf("got %+v, %v", items, err)
	}
	for at, want := range map[logPosition]bool{
		{"e/0", store.Position{Offset: 99}}: true, {"e/0", store.Position{Epoch: 1, Offset: 4, Index: 3}}: true,
		{"e/0", store.Position{Epoch: 1, Offset: 5}}: false, {"e/1", store.Position{}}: false,
	} {
		if got := items[0].forget.covers(&item{origin: at}); got != want {
			t.Errorf("%+v is covered: %v", at, got)
		}
	}
}

func FuzzEnvelope(f *testing.F) {
	f.Add(firstEnvelope)
	f.Add(secondEnvelope)
	f.Fuzz(func(t *testing.T, content string) {
		if items, err := open(content); len(items) > len(content) || err != nil && len(items) > 0 {
			t.Fatalf("%d bytes gave %d items and %v", len(content), len(items), err)
		}
	})
}

func TestCheckpointsOfEveryVersionOpen(t *testing.T) {
	const fields = "\x04" + "\x43\xbe\xb7\xe8" + "\x01\x02\x09\x01" + "\x07\x00\x00\x00"
	note := "nextwhen1:" + base64.RawStdEncoding.EncodeToString([]byte(fields))
	got, err := parseCheckpoint(note)
	if err != nil || got.homes != 4 || got.cursors[logKey("a")] != (store.Cursor{Epoch: 1, Start: 2, Next: 9, Last: 8, Sum: 7}) {
		t.Errorf("got %+v, %v", got, err)
	}
	second := "nextwhen2:" + base64.RawStdEncoding.EncodeToString([]byte("\x05\x00\x00\x00"+fields))
	got.namespace = 5
	if again, err := parseCheckpoint(second); err != nil || !reflect.DeepEqual(again, got) || got.note() != second {
		t.Errorf("version 2 gave %+v, %v", again, err)
	}
	if _, err := parseCheckpoint("nextwhen3:"); !errors.Is(err, store.ErrTooNew) {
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
