package ingest_test

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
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

// BenchmarkDecode also times encoding/json on the same bytes, as a yardstick.
func BenchmarkDecode(b *testing.B) {
	for _, c := range [][2]string{{"plain", plainRecord}, {"segment", segmentRecord}} {
		record := value(c[1])
		b.Run(c[0]+"/nextwhen", func(b *testing.B) {
			d, ctx := newDecoder(b, ingest.Options{}), b.Context()
			b.SetBytes(int64(len(record.Value)))
			b.ReportAllocs()
			for b.Loop() {
				if _, _, err := d.Decode(ctx, record); err != nil {
					b.Fatal(err)
				}
			}
		})
		b.Run(c[0]+"/encoding-json", func(b *testing.B) {
			for b.Loop() {
				var fields struct{ User, UserID, Type, Event, Time, Timestamp string }
				if err := json.Unmarshal(record.Value, &fields); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkFiles(b *testing.B) {
	const rows = 500_000
	table, lines := []byte("user,type,time\n"), []byte(nil)
	var columns []flatRow
	for i := range rows {
		user, kind, at := fmt.Sprint("user", i*7919%20_000), fmt.Sprint("type", i%22), stampTime.Add(time.Duration(i*104729%rows)*time.Second)
		table = fmt.Appendf(table, "%s,%s,%s\n", user, kind, at.Format(time.RFC3339))
		lines = fmt.Appendf(lines, `{"user":%q,"type":%q,"time":%q}`+"\n", user, kind, at.Format(time.RFC3339))
		columns = append(columns, flatRow{User: &user, Type: kind, Time: at.UnixMicro()})
	}
	csvFile := &ingest.Files{Paths: []string{writeFile(b, string(table))}}
	load := func(files *ingest.Files) func() error {
		return func() error {
			_, _, err := files.Log(b.Context(), &event.Types{})
			return err
		}
	}
	for _, c := range []struct {
		name string
		read func() error
	}{
		{"csv/log", load(csvFile)},
		{"csv/time-order", func() error {
			_, err := csvFile.InTimeOrder(b.Context(), func(ingest.Event, ingest.Position) error { return nil })
			return err
		}},
		{"csv/encoding-csv", func() error {
			_, err := csv.NewReader(strings.NewReader(string(table))).ReadAll()
			return err
		}},
		{"jsonl/log", load(&ingest.Files{Paths: []string{writeFile(b, string(lines))}})},
		{"parquet/log", load(&ingest.Files{Paths: []string{writeFile(b, parquetOf(b, columns...))}})},
	} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				if err := c.read(); err != nil {
					b.Fatal(err)
				}
			}
			b.ReportMetric(float64(rows*b.N)/b.Elapsed().Seconds(), "rows/s")
		})
	}
}
