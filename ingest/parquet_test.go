package ingest_test

import (
	"bytes"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"

	"github.com/nextwhen/nextwhen/ingest"
)

func parquetOf[Row any](t testing.TB, rows ...Row) string {
	t.Helper()
	var b bytes.Buffer
	if err := parquet.Write(&b, rows, parquet.MaxRowsPerRowGroup(1000)); err != nil {
		t.Fatal(err)
	}
	return b.String()
}

type (
	flatRow struct {
		User  *string  `parquet:"user_id,optional,dict"`
		Type  string   `parquet:"event_type,zstd"`
		Time  int64    `parquet:"event_time,timestamp(microsecond),delta"`
		Items []hitRow `parquet:"items,list"`
	}
	hitRow struct {
		Type string  `parquet:"type,snappy"`
		TS   float64 `parquet:"ts"`
	}
	sessionRow struct {
		Session uint64   `parquet:"session"`
		Events  []hitRow `parquet:"events,list"`
	}
	typedRow struct {
		Who struct {
			UUID    [16]byte `parquet:"uuid,uuid"`
			Decimal int64    `parquet:"decimal,decimal(2:18)"`
		} `parquet:"who"`
		Type  int32            `parquet:"type"`
		Spark deprecated.Int96 `parquet:"spark"`
		Local int64            `parquet:"local,timestamp(millisecond:local)"`
		Day   int32            `parquet:"day,date"`
	}
)

func flatParquet(t testing.TB) string {
	return parquetOf(t,
		flatRow{new("1"), "caf\u00e9", 1798891200000000, []hitRow{{"shoe", 1}, {"hat", 2}}},
		flatRow{new("NA"), "pay, later", stampTime.UnixMicro(), nil})
}

func nestedParquet(t testing.TB) string {
	return parquetOf(t, sessionRow{1<<64 - 1, []hitRow{{"a", 1.5}, {"b", 2}}}, sessionRow{2, nil}, sessionRow{3, []hitRow{{"c", 3}}})
}

func TestParquet(t *testing.T) {
	flat := flatParquet(t)
	expect(t, readAll(t, &ingest.Files{Paths: []string{writeFile(t, flat)}}), twoEvents)
	expect(t, readAll(t, stdin(gzipped(flat))), twoEvents)
	expect(t, readAll(t, stdin(nestedParquet(t))), "18446744073709551615 a 1.5; 18446744073709551615 b 2; 3 c 3")
	expect(t, readAll(t, stdin(flat[:len(flat)-20])), "error: the Parquet file is damaged")
	expect(t, readAll(t, stdin(parquetOf(t, flatRow{new("u"), "a", 1, nil}, flatRow{nil, "a", 1, nil}))), "error: :2: no user")
}

func TestParquetTypes(t *testing.T) {
	const nanoseconds = 12 * uint64(time.Hour)
	row := typedRow{Type: 7, Spark: deprecated.Int96{uint32(nanoseconds % (1 << 32)), uint32(nanoseconds >> 32), 2461408}, Local: 1798891200000, Day: 20820}
	row.Who.UUID[15], row.Who.Decimal = 1, 1700
	for fields, want := range map[ingest.Fields]string{
		{User: "who.uuid", Time: "spark"}:    "00000000-0000-0000-0000-000000000001 7 " + noon,
		{User: "who.decimal", Time: "local"}: "17 7 2027-01-02T11:00:00Z",
		{User: "who.decimal", Time: "day"}:   "17 7 2027-01-01T23:00:00Z",
	} {
		files := stdin(parquetOf(t, row))
		files.Options = ingest.Options{Fields: fields, TimeZone: time.FixedZone("", 3600)}
		expect(t, readAll(t, files), want)
	}
}

func TestParquetListsSpanBuffersAndRowGroups(t *testing.T) {
	var rows []sessionRow
	var want []string
	for session := range 2500 {
		row := sessionRow{Session: uint64(session)}
		for i := range session % 4 {
			row.Events = append(row.Events, hitRow{fmt.Sprint("t", session+i), float64(i)})
			want = append(want, fmt.Sprintf("%d t%d %d", session, session+i, i))
		}
		rows = append(rows, row)
	}
	expect(t, readAll(t, stdin(parquetOf(t, rows...))), strings.Join(want, "; "))
}
