package store_test

import (
	"encoding/hex"
	"errors"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/store"
)

func sameUser(a, b store.User) bool {
	equal := slices.Equal(a.Entries, b.Entries) && slices.Equal(a.Aliases, b.Aliases)
	equal = equal && slices.Equal(a.Alerts.Watches, b.Alerts.Watches) && slices.Equal(a.Alerts.Prediction, b.Alerts.Prediction)
	a.Entries, b.Entries, a.Aliases, b.Aliases = nil, nil, nil, nil
	a.Alerts.Watches, b.Alerts.Watches, a.Alerts.Prediction, b.Alerts.Prediction = nil, nil, nil, nil
	return equal && reflect.DeepEqual(a, b)
}

func TestUserSurvivesPacking(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		u := store.User{Undated: rapid.Bool().Draw(t, "undated"), LinkedTo: rapid.String().Draw(t, "link"), Aliases: rapid.SliceOfN(rapid.String(), 0, 3).Draw(t, "aliases")}
		unit := rapid.SampledFrom([]int64{1, 1e3, 1e6, 1e9}).Draw(t, "unit")
		for _, at := range rapid.SliceOfN(rapid.Int64(), 0, 12).Draw(t, "times") {
			entry := event.Entry{Time: event.Time(at - at%unit), Type: event.Type(rapid.IntRange(0, 299).Draw(t, "type")), ID: rapid.Uint32().Draw(t, "id")}
			u.Insert(entry, event.Limits{Events: 8})
		}
		var back store.User
		if err := back.Unpack(u.Pack(nil), 300); err != nil || !sameUser(u, back) {
			t.Fatalf("packed %+v, unpacked %+v, %v", u, back, err)
		}
	})
}

func TestPackingAnAppendedEventKeepsTheUser(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var u, back store.User
		var packed []byte
		var at event.Time
		for range rapid.IntRange(1, 20).Draw(t, "events") {
			at += rapid.SampledFrom([]event.Time{0, 1e9, 1e9, 7e9, 3e6, 1, 100e9}).Draw(t, "gap")
			entry := event.Entry{Time: at, Type: event.Type(rapid.IntRange(0, 299).Draw(t, "type")), ID: rapid.SampledFrom([]uint32{0, 0, 0, 1, 2}).Draw(t, "id")}
			if u.Insert(entry, event.Limits{Events: rapid.IntRange(1, 8).Draw(t, "limit"), Idle: time.Minute}) != event.Appended {
				continue
			}
			u.Undated = rapid.IntRange(0, 9).Draw(t, "undated") == 9
			if packed = u.PackAppended(nil, packed); back.Unpack(packed, 300) != nil || !sameUser(u, back) {
				t.Fatalf("packed %+v, unpacked %+v", u, back)
			}
		}
	})
}

// firstFormat was written by hand from the description of version 1.
const firstFormat = "01" + "1b" + "00" + "01" + "026131" + "02" + "05" + "00ca9a3b00000000" + "e807" + "00" + "01" + "07000000" + "3c" + "02" + "00000000"

func TestUserOfVersion1Opens(t *testing.T) {
	want := store.User{Aliases: []string{"a1"}, History: event.History{
		Dropped: 5, Before: 1e9 - 1000, Entries: []event.Entry{{Time: 1e9, Type: 1, ID: 7}, {Time: 61e9, Type: 2}},
	}}
	stored, _ := hex.DecodeString(firstFormat)
	var got store.User
	if err := got.Unpack(stored, 3); err != nil || !sameUser(got, want) {
		t.Errorf("got %+v, %v", got, err)
	}
	if packed := want.Pack(nil); !slices.Equal(packed, stored) {
		t.Errorf("packed as %x", packed)
	}
	for cut := 1; cut < len(stored); cut++ {
		if err := got.Unpack(stored[:cut], 3); !errors.Is(err, store.ErrDamaged) || got.Count() != 0 {
			t.Errorf("the first %d bytes gave %+v, %v", cut, got, err)
		}
	}
	if err := got.Unpack(stored, 2); !errors.Is(err, store.ErrDamaged) {
		t.Errorf("a type beyond the table gave %v", err)
	}
	if stored[0] = 3; !errors.Is(got.Unpack(stored, 3), store.ErrTooNew) {
		t.Error("a later version was not refused as such")
	}
}

// secondFormat was written by hand from the description of version 2.
const secondFormat = "02" + "03" + "01" + "00" + "00ca9a3b00000000" + "00" + "01" +
	"01" + "07000000" + "0900000000000000" + "01" + "05652f302f35" + "0094357700000000" + "0c"

func TestUserOfVersion2Opens(t *testing.T) {
	want := store.User{History: event.History{Entries: []event.Entry{{Time: 1e9, Type: 1}}}, Alerts: store.AlertState{
		Watches: []store.WatchState{{Key: 7, At: 9, Above: true}}, Prediction: []byte("e/0/5"), Due: 2e9, Model: 12,
	}}
	stored, _ := hex.DecodeString(secondFormat)
	var got store.User
	if err := got.Unpack(stored, 3); err != nil || !sameUser(got, want) || !slices.Equal(want.Pack(nil), stored) {
		t.Errorf("got %+v, %v, and packed %x", got, err, want.Pack(nil))
	}
	for cut := 1; cut < len(stored); cut++ {
		if err := got.Unpack(stored[:cut], 3); !errors.Is(err, store.ErrDamaged) || !sameUser(got, store.User{}) {
			t.Errorf("the first %d bytes gave %+v, %v", cut, got, err)
		}
	}
}

// fullUser has 64 events of 100 types, up to an hour apart.
func fullUser(tick time.Duration, ids bool) *store.User {
	u, random, at := &store.User{}, rand.New(rand.NewPCG(1, 1)), event.Time(1.8e18)
	for range 100 {
		at += event.Time(time.Duration(random.Int64N(int64(time.Hour))).Truncate(tick))
		entry := event.Entry{Time: at, Type: event.Type(random.IntN(100))}
		if ids {
			entry.ID = random.Uint32()
		}
		u.Insert(entry, event.DefaultLimits())
	}
	return u
}

func TestFullHistoriesAreSmall(t *testing.T) {
	// Redis rounds a value up to 512 or 768 bytes, and adds about 150 for its key and expiry.
	for ids, limit := range map[bool]int{false: 500, true: 756} {
		if size := len(fullUser(time.Nanosecond, ids).Pack(nil)); size > limit {
			t.Errorf("with ids %v, a history takes %d bytes", ids, size)
		}
	}
}

func FuzzUser(f *testing.F) {
	for _, format := range []string{firstFormat, secondFormat} {
		stored, _ := hex.DecodeString(format)
		f.Add(stored)
	}
	f.Add(fullUser(time.Millisecond, false).Pack(nil))
	f.Fuzz(func(t *testing.T, data []byte) {
		var u, again store.User
		if u.Unpack(data, 100) != nil {
			return
		}
		if len(u.Entries)+len(u.Aliases) > len(data) {
			t.Fatalf("%d bytes gave %d entries and %d aliases", len(data), len(u.Entries), len(u.Aliases))
		}
		if err := again.Unpack(u.Pack(nil), 100); err != nil || !sameUser(u, again) {
			t.Fatalf("%+v came back as %+v, %v", u, again, err)
		}
	})
}

func BenchmarkUnpackAndPack(b *testing.B) {
	packed := fullUser(time.Millisecond, false).Pack(nil)
	var u store.User
	for b.Loop() {
		if err := u.Unpack(packed, 100); err != nil {
			b.Fatal(err)
		}
		packed = u.Pack(packed[:0])
	}
}
