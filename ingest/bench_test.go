package ingest_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
)

const (
	plainRecord   = `{"user":"u17","type":"add_to_cart","time":"2027-01-02T10:15:00Z"}`
	segmentRecord = `{"anonymousId":"507f191e-810c-4972-9de8-60ea1c2b3d4e","channel":"browser","context":{"ip":"192.0.2.17",` +
		`"library":{"name":"analytics.js","version":"4.1.0"},"locale":"en-GB","campaign":{"name":"winter","source":"newsletter","medium":"email"},` +
		`"page":{"path":"/products/boots","referrer":"https://shop.example/search?q=boots","search":"","title":"Walking boots",` +
		`"url":"https://shop.example/products/boots"},"screen":{"width":1920,"height":1080},"timezone":"Europe/London",` +
		`"userAgent":"Mozilla/5.0 (Macintosh; Intel Mac OS X 10_15_7) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/120.0 Safari/537.36"},` +
		`"event":"Product Added","integrations":{"All":true},"messageId":"ajs-f8ca1e4de5024d9430b3928bd8ac6b96",` +
		`"originalTimestamp":"2027-01-02T10:14:59.870Z","properties":{"product_id":"b-1042","sku":"BOOT-42","category":"Shoes",` +
		`"name":"Walking boots","price":89.5,"quantity":1},"receivedAt":"2027-01-02T10:15:00.311Z","sentAt":"2027-01-02T10:15:00.058Z",` +
		`"timestamp":"2027-01-02T10:15:00.123Z","type":"track","userId":"u17","version":2}`
)

// BenchmarkDecode times each encoding, and the first example of each envelope.
func BenchmarkDecode(b *testing.B) {
	decode := func(name, text string, options ingest.Options) {
		b.Run(name, func(b *testing.B) {
			d, ctx, record := newDecoder(b, options), b.Context(), value(text)
			record.Time = stampTime
			b.ReportAllocs()
			for b.Loop() {
				if _, _, err := d.Decode(ctx, record); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
	registry := newFakeRegistry(b).options()
	decode("json", plainRecord, ingest.Options{})
	decode("avro", framed(1, avroPayload(b, map[string]any{"id": int64(17)})), registry)
	decode("protobuf", framed(2, protoPayload()), registry)
	decode("segment-1KB", segmentRecord, ingest.Options{})
	for i, envelope := range envelopes {
		if i == 0 || envelope[0] != envelopes[i-1][0] {
			decode(envelope[0], envelope[1], ingest.Options{})
		}
	}
	b.Run("json-by-the-standard-library", func(b *testing.B) { // a yardstick
		record := []byte(plainRecord)
		for b.Loop() {
			var fields struct{ User, Type, Time string }
			if err := json.Unmarshal(record, &fields); err != nil {
				b.Fatal(err)
			}
		}
	})
}

// benchFiles returns the same unsorted events in each format.
func benchFiles(b *testing.B, events int) map[string]string {
	table, lines, xes := []byte("user,type,time\n"), []byte(nil), []byte("<log>")
	var columns []flatRow
	for i := range events {
		user, kind, at := fmt.Sprint("user", i/25), fmt.Sprint("type", i%22), stampTime.Add(time.Duration(i*104729%events)*time.Second)
		date := at.Format(time.RFC3339)
		table = fmt.Appendf(table, "%s,%s,%s\n", user, kind, date)
		lines = fmt.Appendf(lines, `{"user":%q,"type":%q,"time":%q}`+"\n", user, kind, date)
		columns = append(columns, flatRow{User: &user, Type: kind, Time: at.UnixMicro()})
		if i%25 == 0 {
			xes = fmt.Appendf(xes, `<trace><string key="concept:name" value=%q/>`, user)
		}
		xes = fmt.Appendf(xes, `<event><string key="concept:name" value=%q/><date key="time:timestamp" value=%q/></event>`, kind, date)
		if i%25 == 24 {
			xes = append(xes, "</trace>\n"...)
		}
	}
	return map[string]string{
		"csv": string(table), "csv.gz": gzipped(string(table)), "csv.zst": zstdPacked(string(table)),
		"jsonl": string(lines), "json": "[" + strings.ReplaceAll(strings.TrimSpace(string(lines)), "\n", ",") + "]",
		"parquet": parquetOf(b, columns...), "xes": string(xes) + "</log>",
	}
}

// BenchmarkFiles times the loading of each format into a log.
func BenchmarkFiles(b *testing.B) {
	for _, events := range []int{20_000, 200_000} {
		contents := benchFiles(b, events)
		for _, format := range slices.Sorted(maps.Keys(contents)) {
			b.Run(fmt.Sprintf("%s/%d", format, events), func(b *testing.B) {
				files := &ingest.Files{Paths: []string{writeFile(b, contents[format])}}
				for b.Loop() {
					if _, _, err := files.Log(b.Context(), &event.Types{}); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(events*b.N), "ns/event")
			})
		}
	}
}
