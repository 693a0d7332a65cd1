package profile_test

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/codec"
	"github.com/nextwhen/nextwhen/internal/profile"
)

// spell writes all that a profile holds.
func spell(p *profile.Profile) string {
	text := fmt.Sprintf("%v %q %q %x %d %d", p.Undated, p.LinkedTo, p.Aliases, p.Alerts, p.Dropped, p.Before)
	for _, e := range p.Entries {
		text += fmt.Sprint(" ", e.Time, ":", e.Type, "#", e.ID)
		for _, a := range e.Attributes.All() {
			text += fmt.Sprintf(",%s %q=%q", a.Kind(), a.Name(), a.Text())
		}
	}
	if s := p.Summary; s != nil && s.Count > 0 {
		text += fmt.Sprintf(" | %v %d", s.Tally, s.First)
		for _, t := range s.Types {
			text += fmt.Sprintf(" %d:%v:%.9g", t.Type, t.Tally, t.Amount)
		}
		for _, a := range s.Attributes {
			text += fmt.Sprintf(" %q=%q@%d:%d:%.9g", a.Name(), a.Text(), a.At, a.Count, a.Sum)
		}
	}
	if s := p.Summary; s != nil && len(s.Seen.Spans) > 0 {
		text += fmt.Sprintf(" | %v", s.Seen)
	}
	return text
}

// packerOf returns a packer for types 0 to 299, of which it lists the first few.
func packerOf(listed int) *profile.Packer {
	table := codec.NewTable()
	for i := range 300 {
		if added := table.Types.Intern(fmt.Sprint("type ", i)); i < listed {
			table.List(added)
		}
	}
	return profile.NewPacker(table)
}

func pack(p *profile.Profile) []byte { return packerOf(100).Pack(nil, p) }

func TestAProfileSurvivesPacking(t *testing.T) {
	packer := packerOf(200)
	var back profile.Profile
	rapid.Check(t, func(t *rapid.T) {
		p := profile.Profile{
			Undated: rapid.Bool().Draw(t, "undated"), LinkedTo: rapid.String().Draw(t, "link"),
			Aliases: rapid.SliceOfN(rapid.String(), 0, 3).Draw(t, "aliases"), Alerts: rapid.SliceOfN(rapid.Byte(), 0, 3).Draw(t, "alerts"),
		}
		unit := rapid.SampledFrom([]int64{1, 1e3, 1e6, 1e9}).Draw(t, "unit")
		for _, at := range rapid.SliceOfN(rapid.Int64(), 0, 30).Draw(t, "times") {
			e := event.Entry{Time: event.Time(at - at%unit), Type: event.Type(rapid.IntRange(0, 299).Draw(t, "type")), ID: rapid.Uint32().Draw(t, "id")}
			all := event.Attributes{event.NewAmount("price", rapid.Float64().Draw(t, "price")), event.NewCategory("plan", rapid.StringN(0, 2, 8).Draw(t, "plan")), event.NewNumber("n", float64(at%100))}
			if some := all[rapid.IntRange(0, 3).Draw(t, "missing"):]; len(some) > 0 {
				e.Attributes = &some
			}
			p.InsertFrom(event.Arrival{Route: uint16(at % 3), Written: event.Time(at % 1000)}, e, event.Limits{Events: 8})
		}
		if err := packer.Unpack(&back, packer.Pack(nil, &p)); err != nil || spell(&p) != spell(&back) {
			t.Fatalf("packed   %s\nunpacked %s, %v", spell(&p), spell(&back), err)
		}
	})
}

func TestPackingOnlyTheNewEventLosesNothing(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		quick, plain, random := packerOf(4), packerOf(4), rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 1))
		limits := event.Limits{Events: rapid.IntRange(1, 12).Draw(t, "events"), Idle: time.Hour}
		attributes, oddity := rapid.IntRange(0, 3).Draw(t, "attributes"), rapid.IntRange(6, 480).Draw(t, "each oddity once in")
		var got, want profile.Profile
		var spliced, whole []byte
		var at event.Time
		for i := range 150 {
			at += event.Time(random.IntN(9)) * 1e9
			e := event.Entry{Time: at, Type: event.Type(random.IntN(4))}
			all := event.Attributes{event.NewCategory("plan", fmt.Sprint(random.IntN(2))), event.NewAmount("price", float64(i)/4), event.NewNumber("n", 7)}
			some := all[:attributes]
			switch random.IntN(oddity) {
			case 0:
				at += []event.Time{1, 1e6, 4000e9}[random.IntN(3)]
			case 1:
				e.Time -= 20e9
			case 2:
				e.Type = 9
			case 3:
				e.ID = uint32(i + 1)
			case 4:
				some = event.Attributes{event.NewCategory("plan", fmt.Sprint(i))}
			case 5:
				limits.Events = 1 + random.IntN(12)
			}
			if len(some) > 0 {
				e.Attributes = &some
			}
			if err := errors.Join(quick.Unpack(&got, spliced), plain.Unpack(&want, whole)); err != nil || spell(&got) != spell(&want) {
				t.Fatalf("got  %s\nwant %s, %v", spell(&got), spell(&want), err)
			}
			want.Insert(e, limits)
			if whole = plain.Pack(nil, &want); got.Insert(e, limits) == event.Appended {
				spliced = quick.PackAppended(nil, &got)
			} else {
				spliced = quick.Pack(nil, &got)
			}
			if got.Count()%32 == 0 && !slices.Equal(spliced, whole) {
				t.Fatalf("after %d events, it is %x and not %x", got.Count(), spliced, whole)
			}
		}
	})
}

// The fixtures were written by hand from the descriptions of the formats.
var fixtures = []struct{ hex, want string }{
	{
		"01" + "1b" + "00" + "01" + "026131" + "02" + "05" + "00ca9a3b00000000" + "e807" + "00" + "01" + "07000000" + "3c" + "02" + "00000000",
		`false "" ["a1"]  5 999999000 1000000000:1#7 61000000000:2#0`,
	},
	{
		"02" + "03" + "01" + "00" + "00ca9a3b00000000" + "00" + "02" + "00" + "05652f302f35" + "0094357700000000" + "0c",
		`false "" [] 0005652f302f3500943577000000000c 0 0 1000000000:2#0`,
	},
	{
		"03" + "00" + "01" + "8b" + "02017000" + "0101630178" + "ff" + "80d0acf30e" + "03" + "02" + "09" + "1e" + "10" +
			"03" + "01" + "9f1f" + "01" + "00" + "00" + "0000803f" + "01" + "02" + "03" + "00" + "00" + "d00f" + "01" + "08" + "0a" + "00" + "01" + "d00f",
		`false "" []  1 1000000000 2000000000:2#0,amount "p"="1.5",category "c"="x" | {1 1000000000 1} 1000000000 1:{1 1000000000 1}:5 "p"="5"@1000000000:1:5`,
	},
}

func TestEveryVersionOpensWholeOrNotAtAll(t *testing.T) {
	for i, fixture := range fixtures {
		stored, _ := hex.DecodeString(fixture.hex)
		packer := packerOf(3)
		var got profile.Profile
		if err := packer.Unpack(&got, stored); err != nil || spell(&got)[:min(len(spell(&got)), len(fixture.want))] != fixture.want {
			t.Errorf("version %d gave %s, %v", i+1, spell(&got), err)
		}
		if i == len(fixtures)-1 && !slices.Equal(pack(&got), stored) {
			t.Errorf("it was packed as %x", pack(&got))
		}
		for cut := 1; cut < len(stored)-len(got.Alerts); cut++ {
			var p profile.Profile
			if err := packer.Unpack(&p, stored[:cut]); !errors.Is(err, profile.ErrDamaged) || p.Count() != 0 {
				t.Errorf("the first %d bytes of version %d gave %s, %v", cut, i+1, spell(&p), err)
			}
		}
		if err := packerOf(2).Unpack(&got, stored); !errors.Is(err, profile.ErrDamaged) {
			t.Errorf("a type beyond the table gave %v", err)
		}
		if stored[0] = 4; !errors.Is(packer.Unpack(&got, stored), profile.ErrDamaged) {
			t.Error("an unknown version was read")
		}
	}
}

// fullProfile has had 1,000 events of 100 types, up to half an hour apart to the millisecond.
func fullProfile(ids bool, attributes int) *profile.Profile {
	p, random, at := &profile.Profile{}, rand.New(rand.NewPCG(1, 1)), event.Time(1.8e18)
	for range 1000 {
		at += event.Time(time.Duration(random.Int64N(int64(30 * time.Minute))).Truncate(time.Millisecond))
		e := event.Entry{Time: at, Type: event.Type(random.IntN(100))}
		if ids {
			e.ID = random.Uint32()
		}
		if some := (event.Attributes{
			event.NewAmount("price", math.Round(random.ExpFloat64()*5000)/100), event.NewCategory("country", "United Kingdom"),
			event.NewNumber("temperature", random.NormFloat64()), event.NewCategory("agent", fmt.Sprint("agent ", random.IntN(8))),
		})[:attributes]; attributes > 0 {
			e.Attributes = &some
		}
		p.InsertFrom(event.Arrival{Route: 1, Written: at + 5e6}, e, event.DefaultLimits())
	}
	return p
}

func TestFullProfilesAreSmall(t *testing.T) {
	// Redis rounds a value and its six bytes of header up to 640, 1,024 or 1,536 bytes, and adds about 120 for its key and expiry.
	for _, test := range []struct {
		ids               bool
		attributes, limit int
	}{{false, 0, 634}, {true, 0, 1018}, {false, 4, 1530}} {
		if size := len(pack(fullProfile(test.ids, test.attributes))); size > test.limit {
			t.Errorf("%+v takes %d bytes", test, size)
		}
	}
}

func FuzzProfile(f *testing.F) {
	for _, fixture := range fixtures {
		stored, _ := hex.DecodeString(fixture.hex)
		f.Add(stored)
	}
	f.Add(pack(fullProfile(true, 4)))
	f.Fuzz(func(t *testing.T, data []byte) {
		var p, again profile.Profile
		packer := packerOf(100)
		if packer.Unpack(&p, data) != nil {
			return
		}
		if len(p.Entries)+len(p.Aliases) > len(data) {
			t.Fatalf("%d bytes gave %d entries and %d aliases", len(data), len(p.Entries), len(p.Aliases))
		}
		p.Insert(event.Entry{ID: 1}, event.Limits{Events: 2})
		if err := packer.Unpack(&again, packer.Pack(nil, &p)); err != nil || again.Count() != p.Count() {
			t.Fatalf("%s came back as %s, %v", spell(&p), spell(&again), err)
		}
	})
}

func BenchmarkUnpackAndPack(b *testing.B) {
	for _, attributes := range []int{0, 4} {
		b.Run(fmt.Sprint("attributes=", attributes), func(b *testing.B) {
			packer := packerOf(100)
			var p profile.Profile
			var next []byte
			for packed := pack(fullProfile(false, attributes)); b.Loop(); next = packer.PackAppended(next[:0], &p) {
				if err := packer.Unpack(&p, packed); err != nil {
					b.Fatal(err)
				}
				p.Insert(p.Last(), event.DefaultLimits())
			}
		})
	}
}
