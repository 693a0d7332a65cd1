package ingest_test

import (
	"strings"
	"testing"

	"github.com/nextwhen/nextwhen/ingest"
)

func snowplowLine(user, kind string) string {
	columns := make([]string, 131)
	columns[5], columns[6], columns[12], columns[15] = "unstruct", "e1", user, "cookie"
	columns[58], columns[124], columns[126] = `{"data":"a \"quote`, "2027-01-02 12:00:00.000", kind
	return strings.Join(columns, "\t")
}

const change = `"source":{"table":"orders","ts_ms":1798891200000,"lsn":5},"ts_ms":1798899999999`

// envelopes has a preset, a record, and what it gives.
var envelopes = [][3]string{
	{"segment", `{"type":"track","event":"Cart","userId":null,"anonymousId":"a","timestamp":"` + noon + `","originalTimestamp":"2020-01-01T00:00:00Z","messageId":"m"}`, "a Cart " + noon + " <a"},
	{"segment", `{"type":"identify","userId":"u","anonymousId":"a","timestamp":"` + noon + `"}`, "u identify " + noon + " <a"},
	{"segment", `{"type":"page","name":"Home","userId":7,"messageId":"m","timestamp":"` + noon + `"}`, "7 page:Home " + noon},
	{"segment", `{"type":"alias","userId":"u","previousId":"p","messageId":"m"}`, "u alias " + stamp + " <p"},
	{"segment", `{"sentAt":"x","batch":[{"type":"screen","anonymousId":"a"},{"type":"track","event":"Buy","userId":"u"}]}`, "a screen " + stamp + " <a; u Buy " + stamp},
	{"rudderstack", `{"type":"track","event":"Buy","userId":"","anonymousId":"a","originalTimestamp":"` + noon + `"}`, "a Buy " + noon + " <a"},
	{"ga4", `{"event_date":"20270102","event_timestamp":"1798891200000000","event_name":"view","user_id":null,"user_pseudo_id":"123.4560"}`, "123.4560 view " + noon + " <123.4560"},
	{"amplitude", `{"api_key":"k","events":[{"device_id":"d","event_type":"Play","time":1798891200000},{"user_id":"u","device_id":"d","event_type":"$identify"}]}`, "d Play " + noon + " <d; u  " + stamp + " <d"},
	{"amplitude", `{"amplitude_id":9,"user_id":null,"event_type":"Play","event_time":"2027-01-02 12:00:00.000000","event_id":1,"$insert_id":"i"}`, "9 Play " + noon + " <9"},
	{"mixpanel", `{"event":"Play","properties":{"distinct_id":"u","time":1798891200,"$insert_id":"i","alias":"Bob"}}`, "u Play " + noon},
	{"mixpanel", `{"event":"Play","properties":{"distinct_id":"$device:d","$device_id":"d","time":1798891200000}}`, "d Play " + noon + " <d"},
	{"mixpanel", `{"event":"$identify","properties":{"distinct_id":"d","$identified_id":"u","$anon_id":"d"}}`, "u  " + stamp + " <d; skip bookkeeping"},
	{"mixpanel", `{"event":"Play","properties":{"distinct_id":"","time":1798891200}}`, "error: no user"},
	{"posthog", `{"event":"$pageview","distinct_id":"u","timestamp":"` + noon + `","properties":{"alias":"Bob"}}`, "u $pageview " + noon},
	{"posthog", `{"event":"$identify","distinct_id":"u","properties":{"$anon_distinct_id":"a"}}`, "u  " + stamp + " <a; skip bookkeeping"},
	{"posthog", `{"event":"$create_alias","distinct_id":"u","properties":{"alias":"a"}}`, "u  " + stamp + " <a; skip bookkeeping"},
	{"posthog", `{"event":"$groupidentify","distinct_id":"u","properties":{}}`, "skip bookkeeping"},
	{"snowplow", snowplowLine("", "add"), "cookie add " + noon + " <cookie"},
	{"snowplow", snowplowLine("u", "a") + "\n" + snowplowLine("u", "b") + "\n", "u a " + noon + " <cookie; u b " + noon + " <cookie"},
	{"snowplow", `{"event":"unstruct","event_name":"add","user_id":"u","derived_tstamp":"` + noon + `"}`, "u add " + noon},
	{"cloudevents", `{"specversion":"1.0","type":"com.shop.buy","source":"/s","id":"1","subject":"u","time":"` + noon + `"}`, "u com.shop.buy " + noon},
	{"cloudevents", `{"specversion":"1.0","type":"buy","source":"/s","id":"1","data_base64":"eyJ1c2VyX2lkIjoidSJ9"}`, "u buy " + stamp},
	{"debezium", `{"before":null,"after":{"user_id":7,"type":"x"},"op":"c",` + change + `}`, "7 orders:c " + noon},
	{"debezium", `{"schema":{"type":"struct"},"payload":{"before":{"user_id":7},"after":null,"op":"d",` + change + `}}`, "7 orders:d " + noon},
	{"debezium", `{"before":null,"after":{"user_id":7},"op":"r",` + change + `}`, "skip bookkeeping"},
	{"alertmanager", `{"receiver":"r","status":"firing","alerts":[
		{"status":"firing","labels":{"alertname":"Disk","instance":"h1"},"startsAt":"` + noon + `","endsAt":"0001-01-01T00:00:00Z","fingerprint":"f"},
		{"status":"resolved","labels":{"alertname":"CPU","instance":"h2"},"startsAt":"2027-01-01T00:00:00Z","endsAt":"` + noon + `","fingerprint":"g"}]}`,
		"h1 Disk:firing " + noon + "; h2 CPU:resolved " + noon},
	{"xes", `{"case:concept:name":"c","concept:name":"Check","lifecycle:transition":"COMPLETE","time:timestamp":"2027-01-02 13:00:00+01:00"}`, "c Check " + noon},
	{"xes", `{"user":"clerk","Case ID":"c","Activity":"Check","lifecycle":"start","timestamp":"` + noon + `"}`, "c Check:start " + noon},
}

func TestEnvelopes(t *testing.T) {
	recognising := newDecoder(t, ingest.Options{})
	for _, c := range envelopes {
		t.Run(c[0], func(t *testing.T) {
			expect(t, outcome(t, newDecoder(t, ingest.Options{Preset: c[0]}), value(c[1])), c[2])
			expect(t, outcome(t, recognising, value(c[1])), c[2])
		})
	}
}

func TestFieldsOverridePresets(t *testing.T) {
	d := newDecoder(t, ingest.Options{Fields: ingest.Fields{User: "after.customer", Type: "status"}})
	expect(t, outcome(t, d, value(`{"before":{"customer":7,"status":"paid"},"after":null,"op":"d",`+change+`}`)), "7 paid "+noon)
	d = newDecoder(t, ingest.Options{Preset: "segment", Fields: ingest.Fields{Anonymous: "none"}})
	expect(t, outcome(t, d, value(`{"type":"page","userId":"u","anonymousId":"a"}`)), "u page "+stamp)
	d = newDecoder(t, ingest.Options{Fields: ingest.Fields{User: "context.groupId"}})
	expect(t, outcome(t, d, value(`{"type":"page","anonymousId":"a","context":{"groupId":"g"}}`)), "g page "+stamp)
}

func TestBinaryCloudEvents(t *testing.T) {
	d := newDecoder(t, ingest.Options{})
	always := []string{"ce_specversion", "1.0", "ce_type", "buy", "ce_time", noon, "ce_source", "/s", "ce_id", "1"}
	for _, record := range []ingest.Record{
		{Headers: headers(append(always, "ce_subject", "u")...)},
		{Headers: headers(always...), Key: []byte("u"), Value: []byte("\xff\x00 an image")},
		{Headers: headers(always...), Key: []byte("k"), Value: []byte(`{"userId":"u","type":"shoe"}`)},
		{
			Headers: headers("ce_type", "other", "content-type", "Application/CloudEvents+json"),
			Value:   []byte(`{"specversion":"1.0","type":"buy","subject":"u","time":"` + noon + `"}`),
		},
	} {
		expect(t, outcome(t, d, record), "u buy "+noon)
	}
}

func TestDerivedIDsTellRedeliveryFromChange(t *testing.T) {
	d := newDecoder(t, ingest.Options{})
	id := func(key, record string) uint32 {
		events, _, err := d.Decode(t.Context(), ingest.Record{Key: []byte(key), Value: []byte(record)})
		if err != nil {
			t.Fatal(err)
		}
		return events[0].ID
	}
	update := `{"after":{"user_id":7},"op":"u",` + change + `}`
	first := id(`{"id":1}`, update)
	if first != id(`{"id":1}`, strings.Replace(update, "9999999", "9990000", 1)) {
		t.Error("a redelivered change has a new id")
	}
	if first == id(`{"id":2}`, update) || first == id(`{"id":1}`, strings.Replace(update, `"lsn":5`, `"lsn":6`, 1)) {
		t.Error("two changes share an id")
	}
}
