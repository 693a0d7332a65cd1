package ingest_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"

	"github.com/nextwhen/nextwhen/ingest"
)

const (
	twoEvents = "1 caf\u00e9 " + noon + "; NA pay, later " + stamp
	twoCSV    = "user_id,event_type,event_time\n1,caf\u00e9," + noon + "\nNA,\"pay, later\"," + stamp + "\n"
	firstJSON = `{"user":1,"type":"caf\u00e9","time":"` + noon + `"}`
	otherJSON = `{"user":"NA","type":"pay, later","time":"` + stamp + `","x":["]}\"",{}]}`
	twoXES    = `<?xml version="1.0" encoding="ISO-8859-1"?>
<log xmlns="http://www.xes-standard.org/"><global scope="event"><string key="concept:name" value="__INVALID__"/></global>
<trace><string key="concept:name" value="1"/>
 <event><string key="note" value="n"><string key="concept:name" value="nested"/></string>
  <string key="concept:name" value="caf` + "\xe9" + `"/><date key="time:timestamp" value="2027-01-02T13:00:00.000+01:00"/></event></trace>
<trace><string key="concept:name" value="NA"/>
 <event><string key="concept:name" value="pay, later"/><string key="lifecycle:transition" value="complete"/><date key="time:timestamp" value="` + stamp + `"/></event></trace></log>`
)

func gzipped(content string) string {
	var b bytes.Buffer
	w := gzip.NewWriter(&b)
	_, _ = w.Write([]byte(content))
	_ = w.Close()
	return b.String()
}

func zstdPacked(content string) string {
	w, _ := zstd.NewWriter(nil)
	return string(w.EncodeAll([]byte(content), nil))
}

func utf16(content string) string {
	encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(content)
	return encoded
}

// sameFiles all hold twoEvents.
func sameFiles() map[string]string {
	replaced := func(pairs ...string) string { return strings.NewReplacer(pairs...).Replace(twoCSV) }
	tsv := replaced(`"pay, later"`, "pay, later", ",", "\t")
	return map[string]string{
		"csv":               twoCSV,
		"tsv":               tsv,
		"semicolons":        "sep=;\n" + replaced(", ", ", ", ",", ";"),
		"pipes":             replaced(", ", ", ", ",", "|"),
		"windows":           "\ufeff" + replaced("\n", "\r\n"),
		"old mac":           replaced("\n", "\r"),
		"unicode text":      utf16(strings.ReplaceAll(tsv, "\n", "\r\n")),
		"no last line end":  strings.TrimSpace(twoCSV),
		"titles and gaps":   "Events, by user\nExported: today\n\n" + replaced("\n", "\n  \n,,\n"),
		"spaces":            replaced(", ", ", ", ",", " , "),
		"padded with NUL":   replaced("\nNA", "\nNA\x00\x00"),
		"empty last column": replaced("\n", ",\n"),
		"names as words":    replaced("user_id", "User ID", "event_type", `"Event`+"\n"+`Type"`),
		"data frame":        replaced("user_id", ",user_id", "\n1,", "\n0,1.0,", "\nNA", "\n1,NA"),
		"stray quotes":      replaced("time\n", "time,note\n", noon, noon+`,5" disk`, stamp, stamp+`,"Hi" there`),
		"lines in a cell":   replaced("time\n", "time,note\n", noon, noon+",\"a\n\n\"\"b\"\",\nc\"", stamp, stamp+",\xff"),
		"appended files":    replaced("\nNA", "\n\ufeffuser_id,event_type,event_time\nNA"),
		"plausible names":   replaced("user_id", "customer", "event_type", "action", "event_time", "created_at"),
		"gzip":              gzipped(twoCSV[:40]) + gzipped(twoCSV[40:]),
		"zstd":              zstdPacked(twoCSV),
		"json lines":        "\ufeff" + firstJSON + "\r\n\r\n" + otherJSON,
		"json lines utf-16": utf16(firstJSON + "\r\n" + otherJSON),
		"json array":        "[" + firstJSON + "," + otherJSON + "]",
		"indented json":     strings.ReplaceAll("\n[\n"+firstJSON+",\n"+otherJSON+"\n]\n", `{"`, "{\n  \""),
		"indented objects":  strings.ReplaceAll(firstJSON+"\n"+otherJSON, `{"`, "{\n  \""),
		"wrapped array":     "{\"count\": 2, \"data\": [\n " + firstJSON + ",\n " + otherJSON + "]}",
		"xes":               twoXES,
		"xes.gz":            gzipped(twoXES),
	}
}

func TestFormats(t *testing.T) {
	for name, content := range sameFiles() {
		t.Run(name, func(t *testing.T) {
			expect(t, readAll(t, &ingest.Files{Paths: []string{writeFile(t, content)}}), twoEvents)
			expect(t, readAll(t, &ingest.Files{Paths: []string{"-"}, Stdin: iotest.OneByteReader(strings.NewReader(content))}), twoEvents)
		})
	}
}

func TestFiles(t *testing.T) {
	for _, c := range [][2]string{
		{"", ""},
		{"user,type,time\n", ""},
		{"user;type;time\nu;a;2,5", "u a 2.5"},
		{"user,type,time\nu,\"say \"\"hi\"\"\",1", `u say "hi" 1`},
		{"user_id,anonymous_id,event,ts\nNULL,a,x,1\n\\N,a,x,2\nu,NULL,x,3", "a x 1 <a; a x 2 <a; u x 3"},
		{"event_time,event_type,product_id,user_id,user_session\n2027-01-02 12:00:00 UTC,view,1,5,s", "5 view " + noon},
		{",case:concept:name,concept:name,lifecycle:transition,time:timestamp\n0,c,A,start,1\n1,c,A,complete,2", "c A:start 1; c A 2"},
		{"event,distinct_id,timestamp,properties\n$identify,u,1,\"{\"\"$anon_distinct_id\"\":\"\"a\"\"}\"", "u  1 <a"},
		{snowplowLine("u", "a") + "\n" + snowplowLine("u", "b"), "u a " + noon + " <cookie; u b " + noon + " <cookie"},
		{`{"session":0,"events":[{"aid":1,"ts":1798891200000,"type":"clicks"}]}`, "0 clicks " + noon},

		{"customer_id,device_id,type,time\n", `error: :1: the user could be any of "customer_id", "device_id": choose with --user-field`},
		{"A title\nwho,type,time\n", `error: :2: no user among the fields "who", "type", "time"`},
		{"user,type\nu,a", "error: no time among the fields"},
		{`{"user":"u","type":"a"}`, "error: :1: no time among the fields"},
		{`{"customer":"c","type":"a","time":1}` + "\n" + `{"device":"ios","type":"a","time":1}`, "error: :2: no user"},
		{"user,type,time\nu,a,1\n,a,2", `error: standard input:3: no user: "user" is empty`},
		{"user,type,time\nu,a,", `error: :2: no time: "time" is empty`},
		{"user,type,time\nu,a,b,1", "error: :2: the row has 4 fields, and the header has 3"},
		{"user,type,time,price\nu,1,2", "error: :2: the row has 3 fields"},
		{"user,type,time,note\nu,a,1,\"oops\nu,a,2,x", "error: :2: a quote opens a field"},
		{"user,type,time\n1.23457E+15,a,1", "error: rounded by a spreadsheet"},
		{"user,type,time\nu,caf\xe9,1", "error: --encoding"},
		{"[" + firstJSON + ",\n" + otherJSON, "error: :2: the JSON that starts here is never closed"},
		{"[" + firstJSON + ",\n7]", "error: :2: the record is not a JSON object"},
		{twoXES[:400], "error: XML syntax error on line"},
		{"<?xml version=\"1.0\"?><html/>", "error: not an XES log"},
		{`<?xml version="1.0" encoding="x"?><log/>`, "error: unknown encoding"},
		{gzipped(twoCSV)[:60], "error: damaged or cut short"},
		{"PK\x03\x04", "error: save it as CSV"},
		{"Obj\x01\x00", "error: it is an Avro file"},
		{"\x7fELF\x00", "error: it is not CSV"},
	} {
		expect(t, readAll(t, stdin(c[0])), c[1])
	}
	expect(t, readAll(t, &ingest.Files{Paths: []string{t.TempDir()}}), "error: the folder has no file")
	expect(t, readAll(t, &ingest.Files{Paths: []string{"absent.csv"}}), "error: absent.csv: ")

	files := stdin("user,type,day,\"hour, local\"\nu,caf\xe9,2027-01-02,12:00")
	files.Encoding, files.Options.Fields.Time = "windows-1252", "day+hour local"
	expect(t, readAll(t, files), "u caf\u00e9 "+noon)
	files = stdin(twoCSV)
	files.Options.Fields.ID = "typo"
	expect(t, readAll(t, files), "error: check --id-field")
}

func TestSkipBadLosesOnlyBadRows(t *testing.T) {
	huge := strings.Repeat("x", ingest.MaxRecordBytes+1)
	for content, lines := range map[string]string{
		"user,type,time\nu,a,1\nu,\"open,2\nu,\"b\",3\n" + huge + "\r\nu,\"c\nd\",4\nu,e,never\nu,f,5":       "-:2 -:4 -:6 -:9, 3 bad from :3",
		"{broken\n" + firstJSON + "\n\xff\xfe\n" + huge + "\n\n" + otherJSON:                                 "-:2 -:6, 3 bad from :1",
		"[" + firstJSON + ",{\"a\":}," + firstJSON + ",\n{\"x\":\"" + huge + "\"},null,\n" + otherJSON + "]": "-:1 -:1.1 -:3, 3 bad from :1",
	} {
		files := stdin(content)
		files.SkipBad = true
		var positions []string
		summary, err := files.Each(t.Context(), func(_ ingest.Event, at ingest.Position) error {
			positions = append(positions, at.String())
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
		first := strings.TrimPrefix(summary.FirstBad.Error(), "standard input")[:2]
		expect(t, fmt.Sprintf("%s, %d bad from %s", strings.Join(positions, " "), summary.Bad, first), lines)
	}
}

func TestLineEndsAcrossBlocks(t *testing.T) {
	const rows = 30_000
	for pad := range 7 {
		last := 0
		content := "user,type,time" + strings.Repeat(" ", pad) + "\r\n" + strings.Repeat("u,a,1\r\n", rows)
		summary, err := stdin(content).Each(t.Context(), func(_ ingest.Event, at ingest.Position) error {
			last = at.Line
			return nil
		})
		if err != nil || summary.Events != rows || last != rows+1 {
			t.Errorf("%d events, the last on line %d: %v", summary.Events, last, err)
		}
	}
}

func TestReadingStops(t *testing.T) {
	content := "user,type,time\n" + strings.Repeat("u,a,1\n", 5000)
	full := errors.New("the visitor is full")
	files := stdin(content)
	files.SkipBad = true
	if _, err := files.Each(t.Context(), func(ingest.Event, ingest.Position) error { return full }); !errors.Is(err, full) {
		t.Errorf("got %v", err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := stdin(content).Each(ctx, func(ingest.Event, ingest.Position) error { return nil }); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestSkippingIsSuggestedOnlyOnceARowWasGood(t *testing.T) {
	const bad = `no type: "type" is empty`
	for content, want := range map[string]string{
		"user,type,time\nu,,1":        "error: standard input:2: " + bad,
		"user,type,time\nu,a,1\nu,,2": "error: standard input:3: " + bad + "\n--skip-bad counts and skips such rows",
	} {
		if got := readAll(t, stdin(content)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
