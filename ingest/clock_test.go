package ingest_test

import (
	"math/big"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"pgregory.net/rapid"

	"github.com/nextwhen/nextwhen/ingest"
)

func parsed(text string, options ingest.Options) string {
	t, undated, err := ingest.ParseTime(text, options)
	if err != nil {
		return "error: " + err.Error()
	}
	return string(ingest.AppendTime(nil, t, undated))
}

func zone(t *testing.T, name string) *time.Location {
	t.Helper()
	location, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return location
}

func TestOneInstantInEverySpelling(t *testing.T) {
	local := time.Local
	t.Cleanup(func() { time.Local = local })
	time.Local = zone(t, "Pacific/Auckland")
	for _, text := range []string{
		"1801390500", "1801390500000", "1801390500000000", "1801390500000000000", "1801390500.000", "1.8013905e9", "1.8013905E+12",
		"2027-01-31T10:15:00Z", "2027-01-31t10:15:00z", "2027-01-31T11:15:00+01:00", "2027-01-31T04:45:00-0530", "2027-01-31 12:15:00+02",
		"2027-01-31T10:15:00", "2027-01-31 10:15", "2027/01/31 10:15:00.000", "2027-1-31 10:15:00,0", "2027-01-31 10:15:00 UTC",
		"2027-01-31T10:15:00.000000000000Z", "2027-01-31:10:15:00", "20270131T101500Z", "20270131101500",
		"2027-01-31 11:15:00 +0100 CET", "2027-01-31T11:15+01:00[Europe/Paris]", "Sun Jan 31 2027 11:15:00 GMT+0100 (Central European Time)",
		"31/01/2027 10:15", "31.01.2027 10:15:00", "31-01-2027 10:15", "1/31/2027 10:15 AM", "1/31/27, 10:15:00\u202fam",
		"31 Jan 2027 10:15", "31-JAN-27 10.15.00", "January 31, 2027, 10:15 AM", "Sun, 31 Jan 2027 10:15:00 GMT", "31/Jan/2027:03:15:00 -0700",
	} {
		t.Run(text, func(t *testing.T) { expect(t, parsed(text, ingest.Options{}), "2027-01-31T10:15:00Z") })
	}
	d := newDecoder(t, ingest.Options{})
	for _, spelled := range []string{`1801390500000`, `"1801390500000"`} {
		expect(t, outcome(t, d, value(`{"user":"u","type":"a","time":`+spelled+`}`)), "u a 2027-01-31T10:15:00Z")
	}
}

func TestTimes(t *testing.T) {
	paris := ingest.Options{TimeZone: zone(t, "Europe/Paris")}
	for _, c := range []struct {
		text    string
		options ingest.Options
		want    string
	}{
		{text: "1801390500.123456789", want: "2027-01-31T10:15:00.123456789Z"},
		{text: "0.07888888888888888", want: "0.078888889"},
		{text: "-2.5e-3", want: "-0.0025"},
		{text: "99999999", want: "99999999"},
		{text: "2027-01-31", want: "2027-01-31T00:00:00Z"},
		{text: "1/1/2027 12:00 AM", want: "2027-01-01T00:00:00Z"},
		{text: "1/1/69 12:30 pm", want: "1969-01-01T12:30:00Z"},
		{"2027-07-01 12:00", paris, "2027-07-01T10:00:00Z"},
		{"2027-07-01 12:00Z", paris, "2027-07-01T12:00:00Z"},
		{"1801390500", paris, "2027-01-31T10:15:00Z"},
		{"2027-10-31 02:30 CEST", paris, "2027-10-31T00:30:00Z"},
		{"2027-10-31 02:30 CET", paris, "2027-10-31T01:30:00Z"},
		{"1.5", ingest.Options{TimeUnit: time.Hour}, "5400"},
		{"5000", ingest.Options{TimeUnit: 24 * time.Hour}, "432000000"},
		{"1801390500", ingest.Options{TimeUnit: time.Millisecond}, "1801390.5"},
		{"1801390500", ingest.Options{Undated: true}, "1801390500"},
		{"46418.42708333", ingest.Options{DayNumbers: ingest.Spreadsheet}, "2027-01-31T10:15:00Z"},
		{"20270131", ingest.Options{DayNumbers: ingest.Compact}, "2027-01-31T00:00:00Z"},
		{"202601021530", paris, "2026-01-02T14:30:00Z"},
		{"202601021530", ingest.Options{TimeUnit: time.Millisecond}, "1976-06-02T22:03:41.53Z"},
		{"202601021530", ingest.Options{TimeUnit: time.Millisecond, Undated: true}, "202601021.53"},
		{text: "202601021560", want: "1976-06-02T22:03:41.56Z"},
		{text: "2027013110", want: "2034-03-26T19:11:50Z"},
		{"01/02/2027", ingest.Options{DateOrder: ingest.DayFirst}, "2027-02-01T00:00:00Z"},
		{"01/02/2027", ingest.Options{DateOrder: ingest.MonthFirst}, "2027-01-02T00:00:00Z"},

		{"13/02/2027", ingest.Options{DateOrder: ingest.MonthFirst}, "error: does not exist in the order mdy"},
		{"1801390500000", ingest.Options{TimeUnit: time.Second}, "error: out of range"},
		{text: "01/02/2027", want: "error: give --date-order"},
		{text: "2027-02-29", want: "error: does not exist"},
		{text: "2027-01-31 25:00", want: "error: does not exist"},
		{text: "0001-01-01T00:00:00Z", want: "error: outside the years"},
		{text: "2027-01-31 10:15 EST", want: "error: --time-zone"},
		{text: "10:15:00", want: "error: has no date"},
		{text: "1e400", want: "error: out of range"},
	} {
		t.Run(c.text, func(t *testing.T) { expect(t, parsed(c.text, c.options), c.want) })
	}
	for _, text := range []string{"", "NaN", "Inf", "-", "1,234", "0x10", "27-01-31", "2027-01", "2027-01-31 10", "2027-01-31 10:1", "2027-01-31T10:15:00+", "2027-01-31 13:00 PM", "5 days"} {
		t.Run(text, func(t *testing.T) { expect(t, parsed(text, ingest.Options{}), "error: ") })
	}
}

func TestDecimalsAreExact(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		text := rapid.StringMatching(`[0-9]{1,4}\.[0-9]{1,14}(e-[0-9])?`).Draw(r, "text")
		unit := rapid.SampledFrom([]time.Duration{1, time.Millisecond, time.Second, time.Hour, 24 * time.Hour}).Draw(r, "unit")
		exact, _ := new(big.Rat).SetString(text)
		want, _ := new(big.Int).SetString(exact.Mul(exact, big.NewRat(int64(unit), 1)).FloatString(0), 10)
		if got, _, err := ingest.ParseTime(text, ingest.Options{TimeUnit: unit}); err != nil || int64(got) != want.Int64() {
			r.Fatalf("got %d, %v; want %d", got, err, want)
		}
	})
}

func TestDatesMatchTheStandardLibrary(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		offset := time.FixedZone("", 900*rapid.IntRange(-48, 56).Draw(r, "offset"))
		layout := rapid.SampledFrom([]string{time.RFC3339Nano, time.RFC1123Z, "Jan 2, 2006 3:04:05 PM -07:00", "20060102T150405-0700"}).Draw(r, "layout")
		text := time.Unix(0, rapid.Int64Range(-9e18, 9e18).Draw(r, "time")).In(offset).Format(layout)
		want, _ := time.Parse(layout, text)
		if got, _, err := ingest.ParseTime(text, ingest.Options{}); err != nil || int64(got) != want.UnixNano() {
			r.Fatalf("%s gave %v, %v", text, got.UTC(), err)
		}
	})
}

func TestAFileSettlesItsTimes(t *testing.T) {
	for _, c := range [][2]string{
		{"01/02/2027 03/03/2027 13/02/2027 04/02/2027", "2027-02-01 2027-03-03 2027-02-13 2027-02-04"},
		{"01/02/2027 2027-05-06 02/13/2027 04/02/2027", "2027-01-02 2027-05-06 2027-02-13 2027-04-02"},
		{"03/03/2027 01/02/2027 04/02/2027", `error: :3: date "01/02/2027" could be day-first or month-first`},
		{"13/02/2027 02/13/2027", `error: :3: time "02/13/2027" does not exist in the order dmy, which "13/02/2027" showed`},
		{"5 150000000", "5 150000000"},
		{"5 1801390500", "error: :3: time 2027-01-31T10:15:00Z is a date, but the earlier ones were small numbers"},
		{"1801390500 0", "error: :3: time 0 is too small to be a date"},
		{"46418.4 46419", "error: --time-unit excel"},
		{"20270131 20270201", "error: --time-unit yyyymmdd"},
		{"202701311015 202702010000", "error: --time-unit yyyymmdd"},
		{"2027013110 2027020100", "error: --time-unit yyyymmdd"},
		{"2027013110 2027013160", "2034-03-26T19:11:50Z 2034-03-26T19:12:40Z"},
		{"46418 20270131 7", "46418 20270131 7"},
		{"1.80139E+12", "error: rounded by a spreadsheet"},
	} {
		content := "user,type,time\nu,a," + strings.ReplaceAll(c[0], " ", "\nu,a,")
		got := strings.NewReplacer("u a ", "", "T00:00:00Z", "", "; ", " ").Replace(readAll(t, stdin(content)))
		expect(t, got, c[1])
	}
}

func TestDigitsThatRunTogetherAreReadToTheirLastPart(t *testing.T) {
	files := stdin("user,type,time\nu,a,20270131\nu,a,2027013110\nu,a,202701311015\nu,a,20270131101559")
	files.Options.DayNumbers = ingest.Compact
	expect(t, readAll(t, files), "u a 2027-01-31T00:00:00Z; u a 2027-01-31T10:00:00Z; u a 2027-01-31T10:15:00Z; u a 2027-01-31T10:15:59Z")
}

func TestASampleOfAFileHasTheDoubtsOfTheWhole(t *testing.T) {
	files := stdin("user,type,time\nu,a,20270131\nu,a,20270201\nu,a,20270202")
	files.MaxRows = 2
	expect(t, readAll(t, files), "error: --time-unit yyyymmdd")
}
