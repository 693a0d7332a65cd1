package ingest_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
)

func TestPlainRecords(t *testing.T) {
	d := newDecoder(t, ingest.Options{})
	for _, c := range [][2]string{
		{`{"user":"u17","type":"view","time":"` + noon + `"}`, "u17 view " + noon},
		{"\ufeff {\"User ID\":\" u\\u00e9 \",\"eventName\":\"cafe\\u0301\"}\n", "u\u00e9 caf\u00e9 " + stamp},
		{`{"user":"u","type":"view","time":null}`, "u view " + stamp},
		{`{"user":"u","type":"view","time":"` + noon + `","timestamp":5,"event":"x"}`, "u view " + noon},
		{`{"user":"u","type":"view","id":{"of":"a thing"}}`, "u view " + stamp},
		{`[{"user":"a","type":"x"},{"user":"b","type":"y"}]`, "a x " + stamp + "; b y " + stamp},
		{`{"schema":{},"payload":{"user":"a","type":"x"}}`, "a x " + stamp},
		{`{"user":"u","ts":5,"events":[{"type":"a","time":1},{"type":"b","time":2}]}`, "u a 1; u b 2"},

		{`{"user":9007199254740992,"type":"a","time":1}`, "9007199254740992 a 1"},
		{`{"user":9007199254740993,"type":"a","time":1}`, "9007199254740993 a 1"},
		{`{"user":"9007199254740993","type":"a","time":1}`, "9007199254740993 a 1"},
		{`{"user":123456789012345678901234567890,"type":"a","time":1}`, "123456789012345678901234567890 a 1"},
		{`{"user":0,"type":0,"time":0}`, "0 0 0"},
		{`{"user":1.7e1,"type":3.0,"time":1}`, "17 3 1"},
		{`{"user":"007","type":"1.10","time":1}`, "007 1.10 1"},
		{`{"user":"NA","type":"null","time":1}`, "NA null 1"},

		{``, "skip tombstone"},
		{`{"schema":null,"payload":null}`, "skip tombstone"},
		{`{"batch":[]}`, "skip bookkeeping"},

		{`{"user":"","type":"a"}`, `error: no user: "user" is empty`},
		{`{"user":null,"type":"a"}`, `error: no user`},
		{`{"user":true,"type":"a"}`, `error: "user" is true`},
		{`{"user":{"id":1},"type":"a"}`, `error: not a single value`},
		{`{"device":"ios","type":"a"}`, `error: no user among the fields "device", "type": name it with --user-field`},
		{`{"user":"u","type":" "}`, `error: no type`},
		{`{"user":"u","type":"a","time":"soon"}`, `error: time "soon" is neither`},
		{`{"user":"u","type":"a"`, `error: invalid JSON at byte 22`},
		{`{"user":"u","type":"a"} {}`, `error: invalid JSON`},
		{"{\"user\":\"\xff\",\"type\":\"a\"}", `error: not valid UTF-8`},
		{`"text"`, `error: not a JSON object`},
		{`[{"user":"a","type":"x"},{"type":"y"}]`, "error: element 2: no user"},
		{"\x00\x00\x00\x00\x07\x02a", "error: set input.registry.url"},
		{"\x00\x01", "error: neither text nor"},
		{`{"nextwhen":2,"user":"u"}`, `error: has format "2"`},
	} {
		expect(t, outcome(t, d, value(c[0])), c[1])
	}
}

func TestFieldExpressions(t *testing.T) {
	record := ingest.Record{
		Key:     []byte(`{"id":42}`),
		Headers: headers("kind", "old", "kind", "ping", "who", "h1"),
		Value: []byte(`{"a":{"b":{"id":7},"x.y":"dot","stair":0,"st*r":"star"},"flat.name":"f","gone":null,"cat":"shop","act":"buy","ok":true,
			"tags":["t0","t1"],"props":"{\"in\":\"text\"}","at":3,"page":{"hits":[{"k":"p","n":1},{"k":"q","n":2}]},"rows":[{"k":"r"}]}`),
	}
	for _, c := range []struct{ user, kind, time, want string }{
		{"a.b.id", "cat", "at", "7 shop 3"},
		{"gone,missing,a.b.nothing,flat.name", "cat+gone+act+ok", "at", "f shop:buy:true 3"},
		{`a.x\.y`, "a.st*r", "at", "dot star 3"},
		{"tags.1", "props.in", "at", "t1 text 3"},
		{"@key.id", "@header.kind", "", "42 ping " + stamp},
		{"@header.who", "page.hits[].k", "page.hits[].n", "h1 p 1; h1 q 2"},
		{"cat", "page.hits.#.k", "page.hits[*].n", "shop p 1; shop q 2"},
		{"cat", "rows.k", "at", "shop r 3"},
		{"nobody", "cat", "at", `error: "nobody" is not among the fields`},
	} {
		d := newDecoder(t, ingest.Options{Fields: ingest.Fields{User: c.user, Type: c.kind, Time: c.time}})
		expect(t, outcome(t, d, record), c.want)
	}

	d := newDecoder(t, ingest.Options{Fields: ingest.Fields{User: "@key", Type: "@header.kind"}})
	for key, want := range map[string]string{"k1": "k1 ping " + stamp, `"k1"`: "k1 ping " + stamp, "": "error: no user", "\x00\x00\x00\x00\x00\x00\x00\x09": "error: neither text"} {
		for _, body := range []string{"", "\xff not JSON"} {
			expect(t, outcome(t, d, ingest.Record{Key: []byte(key), Value: []byte(body), Headers: record.Headers}), want)
		}
	}
}

func TestTheCallerMayReuseARecordsMemory(t *testing.T) {
	d := newDecoder(t, ingest.Options{Guess: true})
	for range 3 {
		record := value(`{"customer":"ann","type":"view","time":1}`)
		events, _, err := d.Decode(t.Context(), record)
		if clear(record.Value); err != nil {
			t.Fatal(err)
		}
		expect(t, show(events[0])+" by "+d.Layout().Fields.User, "ann view 1 by customer")
	}
}

func TestTypeRules(t *testing.T) {
	d := newDecoder(t, ingest.Options{Types: ingest.Rules{
		Rename:  []ingest.Rename{{From: "page:*", To: "page"}, {From: "Buy", To: "order_paid"}},
		Include: []string{"page", "order_*"},
		Exclude: []string{"*_test"},
	}})
	for kind, want := range map[string]string{
		"page:/a/b": "u page 1", "Buy": "u order_paid 1", "order_sent": "u order_sent 1", "order_test": "skip filtered", "ping": "skip filtered",
	} {
		expect(t, outcome(t, d, value(`{"user":"u","time":1,"type":"`+kind+`"}`)), want)
	}
	expect(t, outcome(t, d, value(`{"user":"u","time":1,"type":"login","anonymous_id":"a"}`)), "u  1 <a; skip filtered")
	expect(t, outcome(t, d, value(`{"user":"u","events":[{"type":"page","ts":1},{"type":"ping","ts":2}]}`)), "u page 1")
}

func TestBadOptions(t *testing.T) {
	for want, options := range map[string]ingest.Options{
		"unknown preset": {Preset: "segmint"},
		"one list only":  {Fields: ingest.Fields{User: "a[].u", Type: "b[].t"}},
		"date order":     {DateOrder: "ydm"},
		"form a chain":   {Types: ingest.Rules{Rename: []ingest.Rename{{From: "a", To: "b"}, {From: "b", To: "c"}}}},
		"URL must look":  {Registry: ingest.Registry{URL: "registry:8081"}},
	} {
		if _, err := ingest.NewDecoder(options); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error about %q", err, want)
		}
	}
}

func TestEventIDs(t *testing.T) {
	id := func(options ingest.Options, record string) uint32 {
		events, _, err := newDecoder(t, options).Decode(t.Context(), value(`{"user":"u","time":1,`+record+`}`))
		if err != nil {
			t.Fatal(err)
		}
		return events[0].ID
	}
	named, usual := ingest.Options{Fields: ingest.Fields{ID: "ref"}}, ingest.Options{}
	if got := id(named, `"type":"a","ref":17`); got != event.HashID([]byte("17")) {
		t.Errorf("a named id hashes to %d", got)
	}
	if first := id(usual, `"type":"a","id":1`); first == 0 || first != id(usual, `"type":"a","id":"1"`) || first == id(usual, `"type":"b","id":1`) {
		t.Error("an id found by name must match for one type, and only for one")
	}
	if id(usual, `"type":"a","id":"NULL"`) != 0 || id(ingest.Options{Fields: ingest.Fields{ID: "none"}}, `"type":"a","id":1`) != 0 {
		t.Error("an absent id must be 0")
	}
}

func TestLimits(t *testing.T) {
	with := func(extra string) ingest.Record { return value(`{"user":"u","type":"a","time":1,` + extra + `}`) }
	nested := func(depth int) ingest.Record {
		return with(`"x":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1))
	}
	var wide strings.Builder
	for i := range ingest.MaxFields {
		fmt.Fprintf(&wide, `"k%d":0,`, i)
	}
	longest := strings.Repeat("u", ingest.MaxNameBytes)
	d := newDecoder(t, ingest.Options{})
	expect(t, outcome(t, d, nested(ingest.MaxDepth)), "u a 1")
	expect(t, outcome(t, d, with(`"x":"`+strings.Repeat(`[\"`, 500)+`"`)), "u a 1")
	expect(t, outcome(t, d, nested(ingest.MaxDepth+1)), "error: limit of 100 levels")
	expect(t, outcome(t, d, value(strings.Repeat("[", 4<<20))), "error: limit of 100 levels")
	expect(t, outcome(t, d, with(`"x":"`+strings.Repeat("x", ingest.MaxRecordBytes)+`"`)), "error: limit of 16 MiB")
	expect(t, outcome(t, d, with(wide.String()+`"z":0`)), "error: limit of 20000 fields")
	expect(t, outcome(t, d, value(`{"type":"a","time":1,"user":"`+longest+`"}`)), longest+" a 1")
	expect(t, outcome(t, d, value(`{"type":"a","time":1,"user":"`+longest+`u"}`)), "error: limit of 1024 bytes")
	shared := `{"user":"u","x":"` + strings.Repeat("x", 1<<20) + `","events":[` + strings.Repeat(`{"type":"a"},`, 300) + `{"type":"a"}]}`
	expect(t, outcome(t, d, value(shared)), "error: limit of 256 MiB")
	many := `{"user":"u","events":[` + strings.Repeat(`{"type":"a"},`, ingest.MaxRecordEvents) + `{"type":"a"}]}`
	expect(t, outcome(t, d, value(many)), "error: limit of 10000 events")
}

func TestAppendedRecordsReadBackUnderAnySettings(t *testing.T) {
	d := newDecoder(t, ingest.Options{
		Preset: "segment", Fields: ingest.Fields{User: "a.b", Time: "@key"}, TimeUnit: time.Hour, TimeZone: time.FixedZone("", 3600),
	})
	name := rapid.StringN(1, 20, -1)
	rapid.Check(t, func(r *rapid.T) {
		e := ingest.Event{Event: event.Event{
			User: name.Draw(r, "user"), Type: name.Draw(r, "type"), ID: rapid.Uint32().Draw(r, "id"),
			Time: event.Time(rapid.Int64Range(-9e18, 9e18).Draw(r, "time")), Undated: rapid.Bool().Draw(r, "undated"),
		}}
		if e.Anonymous = rapid.SampledFrom([]string{"", e.User, e.User + "a"}).Draw(r, "anonymous"); e.Links() && rapid.Bool().Draw(r, "link only") {
			e.Type = ""
		}
		record := ingest.AppendRecord(nil, e)
		if got, _, err := d.Decode(t.Context(), ingest.Record{Value: record}); err != nil || len(got) != 1 || got[0] != e {
			r.Fatalf("%s gave %v, %v", record, got, err)
		}
	})
}

// Records outlive the program that wrote them, on a topic or in a file.
func TestRecordFormatVersion1(t *testing.T) {
	const record = `{"nextwhen":1,"user":"u","type":"a","time":1700000000.25,"id_hash":7,"anonymous_id":"x"}`
	want := ingest.Event{Event: event.Event{User: "u", Type: "a", Time: 1700000000_250000000, Undated: true, ID: 7}, Anonymous: "x"}
	if got, _, err := newDecoder(t, ingest.Options{}).Decode(t.Context(), value(record)); err != nil || got[0] != want {
		t.Errorf("got %v, %v", got, err)
	}
	expect(t, string(ingest.AppendRecord(nil, want)), record)
}

func TestAPathIsNotTakenForAFieldThatLooksLikeIt(t *testing.T) {
	for _, c := range []struct {
		fields       ingest.Fields
		record, want string
	}{
		{ingest.Fields{User: "device.id"}, `{"device_id":"flat","device":{"id":"nested"},"type":"a"}`, "nested a " + stamp},
		{ingest.Fields{User: "device.id"}, `{"device_id":"flat","type":"a"}`, "flat a " + stamp},
		{ingest.Fields{User: "device.id"}, `{"Device.ID":"dotted","device":{"id":"nested"},"type":"a"}`, "dotted a " + stamp},
		{
			record: `{"op":"c","source":{"table":"copies","ts_ms":1798891200000},"after":{"user_id":7,"source_table":"orders","source_ts_ms":5}}`,
			want:   "7 copies:c " + noon,
		},
	} {
		expect(t, outcome(t, newDecoder(t, ingest.Options{Fields: c.fields}), value(c.record)), c.want)
	}
}
