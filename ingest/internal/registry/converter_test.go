package registry

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/avro"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/dynamicpb"
	"pgregory.net/rapid"

	"github.com/nextwhen/nextwhen/ingest/internal/row"
)

// asJSON returns a payload's members as a JSON object. They must be the same when only every other one is needed.
func asJSON(t rapid.TB, build func(string, []schemaImport, Needs) (converter, error), schema string, payload []byte) string {
	t.Helper()
	read := func(step int) (members row.Row) {
		convert, err := build(schema, nil, func(names []string) []bool {
			needed := make([]bool, len(names))
			for i := range needed {
				needed[i] = i%step == 0
			}
			return needed
		})
		if err == nil {
			_, err = convert(payload, &members)
		}
		if err != nil {
			t.Fatalf("%v, in %s", err, schema)
		}
		return members
	}
	all, some := read(1), read(2)
	var object []byte
	for i, c := range all.Cells {
		if object = c.AppendJSON(openMember(object, all.Names[i], true)); i%2 == 0 && some.Cells[i] != c {
			t.Fatalf("%s is %v, or %v beside skipped members", all.Names[i], c, some.Cells[i])
		}
	}
	return string(closeJSON(object, 0, row.Object))
}

func sameJSON(t rapid.TB, got, want string) {
	t.Helper()
	var a, b any
	if json.Unmarshal([]byte(got), &a) != nil || json.Unmarshal([]byte(want), &b) != nil || !reflect.DeepEqual(a, b) {
		t.Fatalf("got  %s\nwant %s", got, want)
	}
}

// tree is a value for both encodings.
type tree struct {
	Name    string           `json:"name" avro:"name"`
	Count   int32            `json:"count" avro:"count"`
	Weights []float64        `json:"weights" avro:"weights"`
	Flag    bool             `json:"flag" avro:"flag"`
	Sizes   map[string]int32 `json:"sizes" avro:"sizes"`
	Kids    []tree           `json:"kids" avro:"kids"`
	Kind    string           `json:"kind" avro:"kind"`
}

func drawTree(r *rapid.T, depth int) tree {
	v := tree{
		Name: rapid.String().Draw(r, "name"), Count: rapid.Int32().Draw(r, "count"), Flag: rapid.Bool().Draw(r, "flag"), Kids: []tree{},
		Weights: rapid.SliceOfN(rapid.Float64Range(-1e9, 1e9), 0, 3).Draw(r, "weights"), Kind: rapid.SampledFrom([]string{"A", "B"}).Draw(r, "kind"),
		Sizes: rapid.MapOfN(rapid.String(), rapid.Int32(), 0, 3).Draw(r, "sizes"),
	}
	for range rapid.IntRange(0, depth).Draw(r, "kids") {
		v.Kids = append(v.Kids, drawTree(r, depth-1))
	}
	return v
}

const (
	avroTree = `{"type":"record","name":"Tree","namespace":"a.b","fields":[{"name":"name","type":["null","string"]},{"name":"count","type":"int"},
		{"name":"weights","type":{"type":"array","items":"double"}},{"name":"flag","type":"boolean"},{"name":"sizes","type":{"type":"map","values":"int"}},
		{"name":"kids","type":{"type":"array","items":"Tree"}},{"name":"kind","type":{"type":"enum","name":"Kind","symbols":["A","B"]}}]}`
	protoTree = `syntax = "proto3"; message Tree { enum Kind { A = 0; B = 1; }
		string name = 7; int32 count = 2; repeated double weights = 3; bool flag = 4; map<string, sint32> sizes = 5; repeated Tree kids = 6; Kind kind = 1; }`
)

func TestWhatTheLibrariesEncodeIsReadBack(t *testing.T) {
	schema := avro.MustParse(avroTree)
	file, err := compileProtobuf(protoTree, nil)
	if err != nil {
		t.Fatal(err)
	}
	rapid.Check(t, func(r *rapid.T) {
		v, message := drawTree(r, 2), dynamicpb.NewMessage(file.Messages().Get(0))
		want, _ := json.Marshal(v)
		asAvro, err := schema.Encode(v)
		if err != nil || protojson.Unmarshal(want, message) != nil {
			r.Fatalf("%s cannot be encoded: %v", want, err)
		}
		asProtobuf, _ := proto.Marshal(message)
		sameJSON(r, asJSON(r, avroConverter, avroTree, asAvro), string(want))
		sameJSON(r, asJSON(r, protobufConverter, protoTree, append([]byte{0}, asProtobuf...)), string(want))
	})
}

func TestAvroSchemasThatRegistriesAccept(t *testing.T) {
	for _, c := range [][3]string{
		{`"string","default":null`, "\x02a", `"a"`},
		{`["string","null"],"default":null`, "\x02", `null`},
		{`"long","default":"0"`, "\x03", `-2`},
		{`{"type":"enum","name":"K","symbols":["A"],"default":"Z"},"default":"B"`, "\x00", `"A"`},
		{`{"type":"array","items":"int"},"default":null`, "\x01\x02\x04\x00", `[2]`},
		{`{"type":"bytes","logicalType":"decimal","precision":1,"scale":4}`, "\x02\x01", `"AQ=="`},
		{`{"type":"fixed","name":"F","size":1,"logicalType":"decimal","precision":30,"scale":4}`, "\x01", `"AQ=="`},
		{`{"type":"bytes","logicalType":"decimal","precision":4,"scale":2}`, "\x04\xfb\x2e", `-12.34`},
		{`{"type":"record","name":"VariableScaleDecimal","fields":[{"name":"scale","type":"int"},{"name":"value","type":"bytes"}]}`, "\x02\x02\x19", `2.5`},
		{`{"type":"string","logicalType":"uuid"}`, "\x00", `""`},
		{`{"type":"int","logicalType":"date"}`, "\x02", `"1970-01-02"`}, // with no zone, so that --time-zone applies
		{`{"type":"int","logicalType":"time-millis"}`, "\xd0\x0f", `"00:00:01"`},
		{`{"type":"long","logicalType":"timestamp-nanos"}`, "\x02", `"1970-01-01T00:00:00.000000001Z"`},
	} {
		schema := `{"type":"record","name":"E","namespace":"my-server.public","fields":[{"name":"x","type":` + c[0] + `}]}`
		sameJSON(t, asJSON(t, avroConverter, schema, []byte(c[1])), `{"x":`+c[2]+`}`)
	}
}

func TestProtobufSchemasThatRegistriesAccept(t *testing.T) {
	const afterMap = `message Outer { map<string, string> m = 1; message Inner { string x = 1; } }`
	for _, c := range [][3]string{
		{`message E { repeated .E.XEntry x = 1; message XEntry { option map_entry = true; string key = 1; string value = 2; } }`, "\x00\x0a\x06\x0a\x01k\x12\x01v", `{"k":"v"}`},
		{afterMap, "\x04\x00\x00\x0a\x01a", `"a"`},
		{afterMap, "\x04\x00\x02\x0a\x01a", `"a"`},
		{`import "google/type/date.proto"; message E { google.type.Date x = 1; }`, "\x00\x0a\x07\x08\xeb\x0f\x10\x01\x18\x1f", `"2027-01-31"`},
		{`import "google/type/money.proto"; message E { google.type.Money x = 1; }`, "\x00\x0a\x08\x10\x03\x18\x80\xca\xb5\xee\x01", `3.5`},
		{`import "confluent/type/decimal.proto"; message E { confluent.type.Decimal x = 1; }`, "\x00\x0a\x05\x0a\x01\x19\x18\x01", `2.5`},
		{`import "google/protobuf/wrappers.proto"; message E { google.protobuf.Int64Value x = 1; }`, "\x00\x0a\x00", `0`},
		{`import "google/protobuf/struct.proto"; message E { google.protobuf.Struct x = 1; }`, "\x00\x0a\x0a\x0a\x08\x0a\x01k\x12\x03\x1a\x01v", `{"k":"v"}`},
		{`message E { optional int32 x = 1; }`, "\x00\x10\x01", `null`},
	} {
		sameJSON(t, asJSON(t, protobufConverter, `syntax = "proto3"; `+c[0], []byte(c[1])), `{"x":`+c[2]+`}`)
	}
	var imports strings.Builder
	for path := range builtInImports {
		fmt.Fprintf(&imports, "import %q;", path)
	}
	if _, err := compileProtobuf(`syntax = "proto3"; `+imports.String(), nil); err != nil {
		t.Error(err)
	}
}

func FuzzConverters(f *testing.F) {
	all := func(names []string) []bool { return slices.Repeat([]bool{true}, len(names)) }
	fromAvro, _ := avroConverter(avroTree, nil, all)
	fromProtobuf, _ := protobufConverter(protoTree, nil, all)
	endless, _ := avroConverter(`{"type":"array","items":"null"}`, nil, all)
	f.Add([]byte("\x02\x02a\x02\x00\x01\x02\x02k\x02\x00\x00\x02"))
	f.Add([]byte("\x00\x3a\x01a\x32\x04\x32\x02\x10\x01\x2a\x05\x0a\x01k\x10\x01"))
	f.Add([]byte("\xfe\xff\xff\xff\xff\xff\xff\xff\x7f"))
	f.Fuzz(func(t *testing.T, payload []byte) {
		for _, convert := range []converter{fromAvro, fromProtobuf, endless} {
			if whole, err := convert(payload, nil); err == nil && !json.Valid(whole.AppendJSON(nil)) {
				t.Fatalf("got %q", whole.Text)
			}
		}
	})
}
