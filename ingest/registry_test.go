package ingest_test

import (
	"errors"
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/avro"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/nextwhen/nextwhen/ingest"
)

const (
	avroWho   = `{"type":"record","name":"Who","fields":[{"name":"id","type":"long"}]}`
	avroEvent = `{"type":"record","name":"Event","fields":[{"name":"who","type":["null",WHO]},
		{"name":"type","type":{"type":"enum","name":"Kind","symbols":["view","buy"]}},
		{"name":"time","type":{"type":"long","logicalType":"LOGICAL"}},{"name":"score","type":"double"}]}`
	protoWho   = `syntax = "proto3"; message Who { int64 id = 1; }`
	protoEvent = `syntax = "proto3"; import "who.proto"; import "google/protobuf/timestamp.proto";
		import "google/protobuf/any.proto"; import "confluent/meta.proto";
		message Other {}
		message Outer { message Event {
			enum Kind { view = 0; buy = 1; }
			Who who = 1; Kind event_type = 2 [(confluent.field_meta) = {doc: "what"}];
			google.protobuf.Timestamp time = 3; google.protobuf.Any extra = 4; } }`
	guid = "0123456789abcdef"
)

func avroSchema(who, logical string) string {
	return strings.NewReplacer("WHO", who, "LOGICAL", logical).Replace(avroEvent)
}

// fakeRegistry answers like a schema registry, or with status if that is not 0.
type fakeRegistry struct {
	url              string
	status, requests atomic.Int32
}

func newFakeRegistry(t testing.TB) *fakeRegistry {
	answer := func(kind, schema, references string) string {
		escaped := strings.NewReplacer(`"`, `\"`, "\n", " ", "\t", "").Replace(schema)
		return `{"schemaType":"` + kind + `","schema":"` + escaped + `","references":[` + references + `]}`
	}
	withReference := answer("AVRO", avroSchema(`"Who"`, "timestamp-millis"), `{"name":"Who","subject":"who-avro","version":1}`)
	answers := map[string]string{
		"/schemas/ids/1": withReference,
		"/schemas/ids/2": answer("PROTOBUF", protoEvent, `{"name":"who.proto","subject":"who-proto","version":1}`),
		"/schemas/ids/3": answer("JSON", `{}`, ""),
		"/schemas/ids/4": answer("AVRO", `"string"`, ""),
		"/schemas/ids/5": answer("AVRO", avroSchema(avroWho, "local-timestamp-millis"), ""),
		"/schemas/ids/6": answer("AVRO", `{"type":"nonsense"}`, ""),
		"/schemas/types": `["AVRO"]`,

		"/schemas/guids/30313233-3435-3637-3839-616263646566": withReference,
		"/subjects/who-avro/versions/1":                       answer("AVRO", avroWho, ""),
		"/subjects/who-proto/versions/1":                      answer("PROTOBUF", protoWho, ""),
	}
	fake := &fakeRegistry{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fake.requests.Add(1)
		status, body := http.StatusOK, answers[r.URL.Path]
		if user, password, _ := r.BasicAuth(); user+":"+password != "key:secret" {
			status, body = http.StatusUnauthorized, `{"error_code":401,"message":"Unauthorized"}`
		} else if forced := fake.status.Load(); forced != 0 {
			status, body = int(forced), "<html>a proxy's page</html>"
		} else if body == "" {
			status, body = http.StatusNotFound, `{"error_code":40403,"message":"Schema not found"}`
		}
		w.WriteHeader(status)
		_, _ = w.Write([]byte(body))
	}))
	t.Cleanup(server.Close)
	fake.url = server.URL
	return fake
}

func (f *fakeRegistry) options() ingest.Options {
	return ingest.Options{Fields: ingest.Fields{User: "who.id,@key"}, Registry: ingest.Registry{URL: f.url, Username: "key", Password: "secret"}}
}

func framed(id byte, payload string) string { return "\x00\x00\x00\x00" + string([]byte{id}) + payload }

func avroPayload(t testing.TB, who map[string]any) string {
	t.Helper()
	record := map[string]any{"who": nil, "type": "buy", "time": int64(1798891200000), "score": math.NaN()}
	if who != nil {
		record["who"] = who
	}
	payload, err := avro.MustParse(avroSchema(avroWho, "timestamp-millis")).Encode(record)
	if err != nil {
		t.Fatal(err)
	}
	return string(payload)
}

// protoPayload is an Outer.Event, with its indexes, whose user and type have their default values.
func protoPayload() string {
	nested := func(b []byte, field protowire.Number, content []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(b, field, protowire.BytesType), content)
	}
	b := nested([]byte{4, 2, 0}, 1, nil)
	b = nested(b, 3, protowire.AppendVarint([]byte{8}, 1798891200))
	return string(nested(b, 4, nested(nested(nil, 1, []byte("type.example/Unknown")), 2, []byte{8, 1})))
}

func TestSchemaRegistryFormats(t *testing.T) {
	options := newFakeRegistry(t).options()
	options.TimeZone = time.FixedZone("", 3600)
	d := newDecoder(t, options)
	event := avroPayload(t, map[string]any{"id": int64(9007199254740993)})
	for _, c := range []struct {
		record ingest.Record
		want   string
	}{
		{value(framed(1, event)), "9007199254740993 buy " + noon},
		{value(framed(5, event)), "9007199254740993 buy 2027-01-02T11:00:00Z"},
		{value(framed(2, protoPayload())), "0 view " + noon},
		{value(framed(3, `{"who":{"id":"u"},"type":"a"}`)), "u a " + stamp},
		{value(`{"who":{"id":"u"},"type":"a"}`), "u a " + stamp},
		{ingest.Record{Key: []byte(framed(4, "\x04k1")), Value: []byte(framed(1, avroPayload(t, nil)))}, "k1 buy " + noon},
		{ingest.Record{Value: []byte(event), Headers: headers("__value_schema_id", "\x01"+guid)}, "9007199254740993 buy " + noon},
		{ingest.Record{Value: []byte(protoPayload()[3:]), Headers: headers("__value_schema_id", framed(2, protoPayload()[:3]))}, "0 view " + noon},

		{value(framed(1, event[:5])), "error: schema 1: "},
		{value(framed(1, event+"x")), "error: left over"},
		{value(framed(2, "\x02\x08")), "error: name no message"},
		{value(framed(3, `{"broken`)), "error: invalid JSON"},
		{value(framed(6, event)), "error: schema 6: "},
		{value(framed(99, event)), "error: schema 99: the registry does not know it"},
	} {
		expect(t, outcome(t, d, c.record), c.want)
		if _, _, err := d.Decode(t.Context(), c.record); errors.Is(err, ingest.ErrUnavailable) {
			t.Errorf("%v would be waited for", err)
		}
	}
}

func TestARegistryOutageRejectsNothing(t *testing.T) {
	registry := newFakeRegistry(t)
	d := newDecoder(t, registry.options())
	record := value(framed(1, avroPayload(t, map[string]any{"id": int64(7)})))
	byKey := ingest.Record{Key: []byte(framed(4, "\x04k1")), Value: []byte(`{"type":"a"}`)}
	for _, status := range []int32{500, 503, 429, 403, 404, 200} {
		registry.status.Store(status)
		for _, r := range []ingest.Record{record, byKey} {
			if _, _, err := d.Decode(t.Context(), r); !errors.Is(err, ingest.ErrUnavailable) {
				t.Errorf("status %d gave %v", status, err)
			}
		}
		if ingest.CheckRegistry(t.Context(), registry.options().Registry) == nil {
			t.Errorf("status %d passed the check", status)
		}
	}
	registry.status.Store(0)
	if err := ingest.CheckRegistry(t.Context(), registry.options().Registry); err != nil {
		t.Error(err)
	}
	expect(t, outcome(t, d, record), "7 buy "+noon)
	expect(t, outcome(t, d, value(framed(99, ""))), "error: does not know it")

	before := registry.requests.Load()
	registry.status.Store(503)
	expect(t, outcome(t, d, record), "7 buy "+noon)
	expect(t, outcome(t, d, value(framed(99, ""))), "error: does not know it")
	if registry.requests.Load() != before {
		t.Error("known answers were asked for again")
	}
}
