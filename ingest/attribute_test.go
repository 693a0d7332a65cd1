package ingest_test

import (
	"strings"
	"testing"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
)

func naming(t testing.TB, amount string, attributes ...string) ingest.Options {
	t.Helper()
	options := ingest.Options{Amount: amount, Attributes: make([]ingest.Attribute, len(attributes))}
	for i, text := range attributes {
		if err := options.Attributes[i].UnmarshalText([]byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	return options
}

func TestAValueIsANumberOrACategory(t *testing.T) {
	for written, want := range map[string]string{
		`12.5`: "=12.5", `"12.50"`: "=12.5", `"1,234.56"`: "=1234.56", `"1.234,56"`: "=1234.56", `"1 234,5"`: "=1234.5", `"1'234.5"`: "=1234.5",
		`"1,23,456"`: "=123456", `"$12.50"`: "=12.5", `"$1,234"`: "=1234", `"-$3"`: "=-3", `"(12.50)"`: "=-12.5", `"12,50 €"`: "=12.5", `"12.50-"`: "=-12.5",
		`"USD 7"`: "=7", `"15%"`: "=15", `"1e-05"`: "=0.00001", `".5"`: "=0.5", `0`: "=0", `"1.234"`: "=1.234", `999999999`: "=999999999",
		`"007"`: ":007", `123456789012`: ":123456789012", `"123456789012"`: ":123456789012", `"12E3"`: ":12E3", `"TOP 10"`: ":TOP 10",
		`"10.0.0.1"`: ":10.0.0.1", `"2027-01-02"`: ":2027-01-02", `"1,2,3"`: ":1,2,3", `"inf"`: ":inf", `"0x10"`: ":0x10", `"5+"`: ":5+",
		`true`: ":true", `"False"`: ":false", `" gold "`: ":gold",
	} {
		got := outcome(t, newDecoder(t, naming(t, "", "x")), value(`{"user":"u","type":"a","other":1,"x":`+written+`}`))
		expect(t, got, "u a "+stamp+" x"+want)
	}
}

func TestAValueThatCannotBeReadIsMissingAndReported(t *testing.T) {
	for written, cause := range map[string]string{
		`null`: "", `""`: "", `"NA"`: "", `"n/a"`: "",
		`"soon"`: "not a number", `true`: "not a number", `{"a":1}`: "not a single value", `1e30`: "over the limit", `"1,234"`: "--decimal-mark",
	} {
		d := newDecoder(t, naming(t, "x", "y:category"))
		expect(t, outcome(t, d, value(`{"user":"u","type":"a","y":17.0,"x":`+written+`}`)), "u a "+stamp+" y:17")
		if unread := d.Unread(); (cause == "") != (len(unread) == 0) || cause != "" && !strings.Contains(unread[0].Error(), cause) {
			t.Errorf("%s: reported %v, want %q", written, unread, cause)
		}
	}
}

func TestAFileSettlesItsDecimalMark(t *testing.T) {
	for _, c := range []struct{ separator, values, want string }{
		{",", `"1,234" 950`, "1234 950"},
		{",", `"1,234" 3.5`, "1234 3.5"},
		{",", `"3,5" "1,234"`, "3.5 1.234"},
		{",", `"1,234" "2,345"`, "error: --decimal-mark"},
		{";", `1.234 1.234,56`, "1234 1234.56"},
		{";", `1,234 2,345`, "1.234 2.345"},
		{";", `1.234 2.345`, "error: --decimal-mark"},
	} {
		content := strings.ReplaceAll("user,type,time,x\n", ",", c.separator)
		for x := range strings.FieldsSeq(c.values) {
			content += strings.Join([]string{"u", "a", "1", x}, c.separator) + "\n"
		}
		files := stdin(content)
		files.Options = naming(t, "x")
		expect(t, strings.NewReplacer("u a 1 x$", "", ";", "").Replace(readAll(t, files)), c.want)
	}
}

func TestNamedFieldsOfFiles(t *testing.T) {
	const want = "u a 1 n*price$7.5 props.plan:gold"
	for content, want := range map[string]string{
		"user,type,time,n,price,props\nu,a,1,3,2.5,\"{\"\"plan\"\":\"\"gold\"\"}\"":                                           want,
		`{"user":"u","type":"a","time":1,"n":3,"price":2.5,"props":{"plan":"gold"}}`:                                          want,
		`{"user":"u","type":"a","time":1,"n":3,"price":2.5,"props":{"plan":null}}`:                                            "u a 1 n*price$7.5",
		`{"user":"u","type":"a","time":1,"n":3,"price":2.5,"props":{"plans":"gold"}}`:                                         `error: "props.plan" is not among the fields`,
		"user,type,time,n,props.plan\nu,a,1,3,gold":                                                                           `error: check --amount-field`,
		`{"nextwhen":1,"user":"u","type":"a","time":1,"attributes":{"props.plan":"gold","other":1},"amount":{"n*price":7.5}}`: want,
	} {
		files := stdin(content)
		files.Options = naming(t, "n*price", "props.plan")
		expect(t, readAll(t, files), want)
	}
}

func TestARememberedFieldThatAFileLacksIsANote(t *testing.T) {
	files := stdin("user,type,time,size,version\nu,a,1,big,2.10\nu,a,2,007,2.50\n")
	files.Options.Remember("total", event.Amount)
	files.Options.Remember("size", event.Number)
	files.Options.Remember("version", event.Category, "2.10", "2.5")
	var shown []string
	summary, err := files.Each(t.Context(), func(e ingest.Event, _ ingest.Position) error {
		shown = append(shown, show(e))
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, strings.Join(shown, "; "), "u a 1 version:2.10; u a 2 size=7 version=2.5")
	expect(t, strings.Join(summary.Notes, "\n"), `values of "size" that could not be read, and count as missing: 1. The first: standard input:2: "big" is not a number
no event has the field "total", so it is missing in all`)
}

func TestARecordCarriesAttributesToAnyDecoder(t *testing.T) {
	e := ingest.Event{Event: event.Event{User: "u", Type: "a", Undated: true, Attributes: &event.Attributes{
		event.NewAmount("total", -12.34), event.NewCategory(`"zip"`, "17"), event.NewNumber("big", 1.5e12),
	}}}
	record := ingest.AppendRecord(nil, e)
	events, _, err := newDecoder(t, ingest.Options{}).Decode(t.Context(), ingest.Record{Value: record})
	if clear(record); err != nil {
		t.Fatal(err)
	}
	expect(t, show(events[0]), show(e))
}
