package ingest_test

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/xuri/excelize/v2"

	"github.com/nextwhen/nextwhen/ingest"
)

func TestLayouts(t *testing.T) {
	checkExports(t, []export{
		{name: "parallel lists", content: `[{"seq_idx":3,"dim":2,"time_since_start":[0,1.5,2],"type_event":[1,0,1],"size":[7,8,9],"tags":["x"]}]`, options: naming(t, "", "size"), want: "3 1 0 size=7; 3 0 1.5 size=8; 3 1 2 size=9"},
		{name: "parallel lists in CSV", content: "user,type,time\nu,\"['a', 'b']\",\"[1, 2]\"", want: "u a 1; u b 2"},
		{name: "uneven lists", content: `{"user":"u","type":["a"],"time":[1,2]}`, want: "error: 2 times and 1 type"},
		{name: "a list of users", content: "ocel:activity,ocel:timestamp,items\npack,1,\"['x', 'y']\"\npay,2,[]\nsend,3,", options: fields(ingest.Fields{User: "items[]"}), want: "x pack 1; y pack 1", said: "bookkeeping:2"},
		{name: "a list for a user", content: "user,type,time\n['x'],a,1", want: "error: --user-field 'user[]'"},
		{name: "objects", content: `{"objectTypes":[],"events":[{"id":"e","type":"pack","time":1,"relationships":[{"objectId":"x","qualifier":"q"},{"objectId":"y"}]}]}`, want: "x pack 1; y pack 1"},
		{name: "NaN", content: `{"user":"NaN","type":"a","time":1,"x":NaN,"y":[-Infinity,Infinity]}`, options: naming(t, "x"), want: "NaN a 1"},
		{name: "encoded twice", content: `"{\"user\":\"u\",\"type\":\"a\",\"time\":1}"`, want: "u a 1"},
		{name: "typed names", content: "user_id:token\titem_id:token\trating:float\ttimestamp:float\nu\t5\t4.5\t9", want: "u purchase 9"},
		{name: "spaces", content: "  customer_id   date  dollar_value\n  007 19970131   11.77\n", want: "007 purchase 1997-01-31"},
		{name: "spaces in times", content: "user type time\nu a 2027-01-31 10:15:00\n", want: "u a 2027-01-31T10:15"},
		{name: "no header", content: "9,a,1801390500\n9,b,1801390560", want: `error: the columns are named by number: no user among the fields "column1"`},
		{name: "numbered columns", content: "9;user;1801390500\n9;b;1801390560", options: fields(ingest.Fields{User: "column1", Type: "column2"}), want: "9 user 2027-01-31T10:15; 9 b 2027-01-31T10:16"},
		{name: "a title above a purchase log", content: "Sales by customer, 2027\n\ncustomer,date\nc,2027-01-31", want: "c purchase 2027-01-31"},
		{name: "rounded ids", content: `{"user":1.2345678901234568e+18,"type":"a","time":1}`, want: "error: was rounded"},
		{name: "a pickle", content: "\x80\x04\x95", want: "error: it is a Python pickle"},
		{name: "GA4's parameters", options: naming(t, "event_params.value", "event_params.page"), want: "p a 1 <p event_params.value$2.5 event_params.page:home",
			content: `{"user_pseudo_id":"p","event_name":"a","event_timestamp":1,"event_params":[{"key":"page","value":{"string_value":"home"}},{"key":"value","value":{"string_value":null,"double_value":2.5}}]}`},
		{name: "XES attributes", options: naming(t, "cost", "case:region"), want: "c a 1 cost$3.5 case:region:north",
			content: `<log><trace><string key="concept:name" value="c"/><string key="region" value="north"/><event><string key="concept:name" value="a"/><date key="time:timestamp" value="1"/><float key="cost" value="3.5"/></event></trace></log>`},
		{name: "a column named like a kind", content: "case,activity,time,case:category\nc,a,1,7", options: naming(t, "", "case:category"), want: "c a 1 case:category=7"},
	})
}

func TestAFolderIsItsFiles(t *testing.T) {
	type visit struct {
		User string `parquet:"user"`
		Time int64  `parquet:"time"`
	}
	root := t.TempDir()
	for name, content := range map[string]string{
		"event=add%20item/day=1/part-0.snappy.parquet": parquetOf(t, visit{"u", 1}),
		"event=pay/day=1/part-0.csv.gz":                gzipped("user,time\nu,2"),
		"event=pay/day=2/000000_0":                     `{"user":"u","time":3,"action":"own"}`,
		"event=pay/day=2/.000000_0.crc":                "crc",
		"_temporary/0/part-1.csv":                      "user,type,time\nu,unfinished,4",
		"_SUCCESS":                                     "",
		"README.md":                                    "# Events",
	} {
		path := filepath.Join(root, name)
		if err := cmp.Or(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
			t.Fatal(err)
		}
	}
	got, said := inOrder(t, &ingest.Files{Paths: []string{root}, Options: naming(t, "", "day")})
	if expect(t, got, "u add item 1 day=1; u pay 2 day=1; u own 3 day=2"); !strings.Contains(said, "files of other kinds") {
		t.Errorf("it said %s", said)
	}
	if err := os.Mkdir(filepath.Join(root, "_delta_log"), 0o700); err != nil {
		t.Fatal(err)
	}
	expect(t, readAll(t, &ingest.Files{Paths: []string{root}}), "error: deleted rows")
}

func workbookOf(t testing.TB, sheets ...[][]any) string {
	book := excelize.NewFile()
	for i, sheet := range sheets {
		name := fmt.Sprint("Sheet", i+1)
		_, err := book.NewSheet(name)
		for line, cells := range sheet {
			err = cmp.Or(err, book.SetSheetRow(name, fmt.Sprint("A", line+1), &cells))
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	content, err := book.WriteToBuffer()
	if err != nil {
		t.Fatal(err)
	}
	return content.String()
}

func TestWorkbooks(t *testing.T) {
	header := []any{"User", "Event", "Time", "Total"}
	checkExports(t, []export{{
		name: "sheets", options: naming(t, "Total"), said: `the sheet "Sheet1" has other columns`,
		want: "17 a 2027-03-04T05:06:07Z Total$1.234; 007 b 2027-03-05T05:06:07Z",
		content: workbookOf(t,
			[][]any{{"Read me"}},
			[][]any{{"Events of March"}, {}, header, {17, "a", stampTime, 1.234}},
			[][]any{header, {"007", "b", stampTime.AddDate(0, 0, 1)}}),
	}, {
		name: "long ids", content: workbookOf(t, [][]any{header, {1.2345678901234568e18, "a", stampTime}}), want: "error: was rounded",
	}})
}

func TestNestedParquet(t *testing.T) {
	type (
		columns struct {
			User int64 `parquet:"user_id"`
		}
		changeRow struct {
			Op     string `parquet:"op"`
			Source struct {
				Table string `parquet:"table"`
				Time  int64  `parquet:"ts_ms"`
			} `parquet:"source"`
			Before *columns `parquet:"before,optional"`
			After  *columns `parquet:"after,optional"`
		}
		mapped struct {
			Event string            `parquet:"event"`
			Date  int32             `parquet:"date,date"`
			Time  int64             `parquet:"time,time(microsecond)"`
			Props map[string]string `parquet:"props"`
			Price int64             `parquet:"price,decimal(2:18)"`
		}
		sequence struct {
			User  float64   `parquet:"user"`
			Types []string  `parquet:"type,list"`
			Times []float64 `parquet:"time,list"`
		}
	)
	created, deleted := changeRow{Op: "c", After: &columns{7}}, changeRow{Op: "d", Before: &columns{7}}
	created.Source.Table, created.Source.Time = "t", 1
	deleted.Source = created.Source
	byMap := naming(t, "price", "props.plan")
	byMap.Fields.User = "props.uid"
	checkExports(t, []export{
		{name: "changes", content: parquetOf(t, created, deleted), want: "7 t:c 1; 7 t:d 1"},
		{
			name: "a map and a clock", options: byMap, want: "u a 2027-01-02T01:00 price$-0.05 props.plan:gold; v b 2027-01-03 price$0",
			content: parquetOf(t, mapped{"a", 20820, 3600e6, map[string]string{"plan": "gold", "uid": "u"}, -5}, mapped{"b", 20821, 0, map[string]string{"uid": "v"}, 0}),
		},
		{name: "parallel lists", content: parquetOf(t, sequence{17, []string{"a", "b"}, []float64{1, 2}}, sequence{18, []string{"c"}, []float64{3}}), want: "17 a 1; 17 b 2; 18 c 3"},
		{name: "ids as floats", content: parquetOf(t, sequence{1 << 60, []string{"a"}, []float64{1}}), want: "error: was rounded"},
	})
}

func TestEnvelopesAsTheirMakersWriteThem(t *testing.T) {
	const source = `"source":{"collection":"carts","ts_ms":1}`
	checkExports(t, []export{
		{
			name: "deletes with only a key", want: "7 orders:c " + noon[:16], said: "rowless:2",
			content: `{"op":"d","before":{"id":1,"account_id":0},"after":null,` + change + "}\n" + `{"op":"c","before":null,"after":{"id":2,"account_id":7},` + change + "}\n" +
				`{"op":"d","before":{"id":2,"account_id":null},"after":null,` + change + "}",
		},
		{
			name: "MongoDB", options: naming(t, "total"), want: "65a1 carts:c 1 total$9.5", said: "rowless:1",
			content: `{"op":"c","after":"{\"user_id\":{\"$oid\":\"65a1\"},\"total\":{\"$numberDecimal\":\"9.50\"}}",` + source + "}\n" + `{"op":"d","before":null,"after":null,` + source + "}",
		},
		{name: "only deletes", content: `{"op":"d","before":null,"after":null,` + source + "}", said: "rowless:1"},
		{name: "structured events", content: `{"event":"struct","event_name":"event","se_category":"video","se_action":"play","domain_userid":"d","derived_tstamp":1}`, want: "d video:play 1 <d"},
	})
	columns := strings.Split(snowplowLine("u", "event"), "\t")
	columns[18], columns[53], columns[54], columns[57] = "PE", "cart", "add", "4.5"
	expect(t, outcome(t, newDecoder(t, naming(t, "se_value", "geo_country")), value(strings.Join(columns, "\t"))), "u cart:add "+noon+" <cookie se_value$4.5 geo_country:PE")

	for _, content := range []string{
		`{"event":"a","properties":{"distinct_id":"x","time":1}}
{"event":"$create_alias","properties":{"distinct_id":"x","alias":"ann","time":2}}
{"event":"b","properties":{"distinct_id":"ann","time":3}}
{"event":"c","properties":{"distinct_id":"x","time":4}}`,
		`{"event":"a","properties":{"distinct_id":"x","time":1}}
{"event":"$merge","properties":{"$distinct_ids":["ann","x"],"time":2}}
{"event":"b","properties":{"distinct_id":"ann","time":3}}
{"event":"c","properties":{"distinct_id":"x","time":4}}`,
		`{"event":"a","distinct_id":"x","properties":{},"timestamp":1}
{"event":"$identify","distinct_id":"ann","properties":{"$anon_distinct_id":"x"},"timestamp":2}
{"event":"b","distinct_id":"x","properties":{},"timestamp":3}
{"event":"c","distinct_id":"ann","properties":{},"timestamp":4}`,
	} {
		histories, _ := readLog(t, stdin(content))
		expect(t, strings.Join(histories, "; "), "ann: a@1 b@3 c@4")
	}
}
