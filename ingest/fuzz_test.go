package ingest_test

import (
	"errors"
	"runtime/metrics"
	"testing"
	"unicode/utf8"

	"github.com/nextwhen/nextwhen/ingest"
)

// fuzzOptions are chosen by a byte of the input.
func fuzzOptions(registry ingest.Options) []ingest.Options {
	all := []ingest.Options{
		{}, registry, {Amount: "n*price", Attributes: []ingest.Attribute{{Field: "type"}, {Field: "properties.time"}}},
		{Fields: ingest.Fields{User: "@key.id,a.b,user", Type: "@header.ce_type+events[].type", Time: "events[].ts"}},
		{DayNumbers: ingest.Spreadsheet, DateOrder: ingest.MonthFirst, Types: ingest.Rules{Exclude: []string{"*a?*"}}},
	}
	for _, preset := range ingest.Presets() {
		all = append(all, ingest.Options{Preset: preset})
	}
	return all
}

// limitAllocation returns a check that little has been allocated since the call.
func limitAllocation(t *testing.T) func() {
	allocated := func() uint64 {
		sample := []metrics.Sample{{Name: "/gc/heap/allocs:bytes"}}
		metrics.Read(sample)
		return sample[0].Value.Uint64()
	}
	before := allocated()
	return func() {
		if used := allocated() - before; used > 512<<20 {
			t.Errorf("allocated %d MiB", used>>20)
		}
	}
}

// checkEvent makes sure that an accepted event is sound, and survives replay.
func checkEvent(t *testing.T, replayed *ingest.Decoder, e ingest.Event) {
	if e.User == "" || e.LinkOnly() && !e.Links() || !utf8.ValidString(e.User+" "+e.Type) || len(e.User) > ingest.MaxNameBytes {
		t.Fatalf("accepted %+v", e)
	}
	record := ingest.AppendRecord(nil, e)
	if again, _, err := replayed.Decode(t.Context(), ingest.Record{Value: record}); err != nil || len(again) != 1 || show(again[0]) != show(e) || again[0].ID != e.ID {
		t.Fatalf("%+v was written as %s, and read as %+v, %v", e, record, again, err)
	}
}

func FuzzDecode(f *testing.F) {
	var decoders []*ingest.Decoder
	for _, options := range fuzzOptions(newFakeRegistry(f).options()) {
		decoders = append(decoders, newDecoder(f, options))
	}
	for _, c := range envelopes {
		f.Add(byte(0), []byte(c[1]), []byte("k"), "", "")
	}
	for _, time := range []string{`1.5e9`, `"31/Jan/2027:03:15:00 -0700"`, `"Sun, January 31, 27 1:15 PM CET"`} {
		f.Add(byte(4), []byte(`{"user":1,"type":"x","time":`+time+`}`), []byte(nil), "", "")
	}
	f.Add(byte(0), []byte(`{"nextwhen":1,"user":"u","type":"a","time":1,"id_hash":7}`), []byte(nil), "", "")
	f.Add(byte(3), []byte(`{"events":[{"type":"a","ts":1}]}`), []byte(`{"id":1}`), "ce_type", "buy")
	f.Add(byte(1), []byte(framed(1, avroPayload(f, nil))), []byte(framed(4, "\x04k1")), "", "")
	f.Add(byte(1), []byte(framed(5, avroPayload(f, map[string]any{"id": int64(1)}))), []byte(nil), "", "")
	f.Add(byte(1), []byte(framed(2, protoPayload())), []byte(nil), "", "")
	f.Add(byte(1), []byte(avroPayload(f, nil)), []byte("k"), "__value_schema_id", "\x01"+guid)
	replayed := newDecoder(f, ingest.Options{})
	f.Fuzz(func(t *testing.T, choice byte, value, key []byte, header, headerValue string) {
		defer limitAllocation(t)()
		record := ingest.Record{Key: key, Value: value, Headers: headers(header, headerValue), Time: stampTime}
		events, skip, err := decoders[int(choice)%len(decoders)].Decode(t.Context(), record)
		if errors.Is(err, ingest.ErrUnavailable) || err == nil && skip == "" && len(events) == 0 {
			t.Fatalf("the record is neither read, skipped nor rejected: %v", err)
		}
		for _, e := range events {
			checkEvent(t, replayed, e)
		}
	})
}

func FuzzFiles(f *testing.F) {
	for _, content := range sameFiles() {
		f.Add(byte(0), []byte(content))
	}
	for _, content := range []string{
		flatParquet(f), nestedParquet(f), workbookOf(f, [][]any{{"user", "type", "time"}, {"u", "a", stampTime}}),
		"InvoiceNo,InvoiceDate,CustomerID,n,price\n1,27/01/31,5,-1,\"1,5\"\n1,27/01/31,5,2,3", `{"user":"u","type":["a"],"time":[1]}`, "u a 1\n",
		snowplowLine("u", "a"),
		"user;type;time\nu;a;01/02/2027\nu;a;1/13/27 1:00 PM", `{"session":0,"events":[{"ts":1,"type":"a"}]}`,
	} {
		f.Add(byte(0), []byte(content))
		f.Add(byte(4), []byte(content))
	}
	options, replayed := fuzzOptions(ingest.Options{}), newDecoder(f, ingest.Options{})
	f.Fuzz(func(t *testing.T, choice byte, content []byte) {
		defer limitAllocation(t)()
		files := stdin(string(content))
		files.Options, files.SkipBad = options[int(choice/2)%len(options)], choice%2 == 0
		visited := 0
		summary, err := files.InTimeOrder(t.Context(), func(e ingest.Event, _ ingest.Position) error {
			if checkEvent(t, replayed, e); !e.LinkOnly() {
				visited++
			}
			return nil
		})
		if err == nil && visited != summary.Events {
			t.Fatalf("read %d events, and visited %d", summary.Events, visited)
		}
	})
}
