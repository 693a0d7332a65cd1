package registry

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"

	"github.com/bufbuild/protocompile"
	"google.golang.org/protobuf/reflect/protoreflect"
)

// builtInImports declare what registries know without a reference: Confluent's own types, and Google's common ones.
var builtInImports = map[string]string{
	"confluent/type/decimal.proto": `package confluent.type; message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }`,
	"confluent/meta.proto": `package confluent; import "google/protobuf/descriptor.proto";
		message Meta { string doc = 1; map<string, string> params = 2; repeated string tags = 3; }
		extend google.protobuf.FileOptions { Meta file_meta = 1088; }
		extend google.protobuf.MessageOptions { Meta message_meta = 1088; }
		extend google.protobuf.FieldOptions { Meta field_meta = 1088; }
		extend google.protobuf.EnumOptions { Meta enum_meta = 1088; }
		extend google.protobuf.EnumValueOptions { Meta enum_value_meta = 1088; }`,
	"google/type/calendar_period.proto": `package google.type;
		enum CalendarPeriod { CALENDAR_PERIOD_UNSPECIFIED = 0; DAY = 1; WEEK = 2; FORTNIGHT = 3; MONTH = 4; QUARTER = 5; HALF = 6; YEAR = 7; }`,
	"google/type/color.proto": `package google.type; import "google/protobuf/wrappers.proto";
		message Color { float red = 1; float green = 2; float blue = 3; google.protobuf.FloatValue alpha = 4; }`,
	"google/type/date.proto": `package google.type; message Date { int32 year = 1; int32 month = 2; int32 day = 3; }`,
	"google/type/datetime.proto": `package google.type; import "google/protobuf/duration.proto";
		message DateTime { int32 year = 1; int32 month = 2; int32 day = 3; int32 hours = 4; int32 minutes = 5; int32 seconds = 6; int32 nanos = 7;
			oneof time_offset { google.protobuf.Duration utc_offset = 8; TimeZone time_zone = 9; } }
		message TimeZone { string id = 1; string version = 2; }`,
	"google/type/dayofweek.proto": `package google.type;
		enum DayOfWeek { DAY_OF_WEEK_UNSPECIFIED = 0; MONDAY = 1; TUESDAY = 2; WEDNESDAY = 3; THURSDAY = 4; FRIDAY = 5; SATURDAY = 6; SUNDAY = 7; }`,
	"google/type/decimal.proto":  `package google.type; message Decimal { string value = 1; }`,
	"google/type/expr.proto":     `package google.type; message Expr { string expression = 1; string title = 2; string description = 3; string location = 4; }`,
	"google/type/fraction.proto": `package google.type; message Fraction { int64 numerator = 1; int64 denominator = 2; }`,
	"google/type/interval.proto": `package google.type; import "google/protobuf/timestamp.proto";
		message Interval { google.protobuf.Timestamp start_time = 1; google.protobuf.Timestamp end_time = 2; }`,
	"google/type/latlng.proto":         `package google.type; message LatLng { double latitude = 1; double longitude = 2; }`,
	"google/type/localized_text.proto": `package google.type; message LocalizedText { string text = 1; string language_code = 2; }`,
	"google/type/money.proto":          `package google.type; message Money { string currency_code = 1; int64 units = 2; int32 nanos = 3; }`,
	"google/type/month.proto": `package google.type; enum Month { MONTH_UNSPECIFIED = 0; JANUARY = 1; FEBRUARY = 2; MARCH = 3; APRIL = 4; MAY = 5;
		JUNE = 6; JULY = 7; AUGUST = 8; SEPTEMBER = 9; OCTOBER = 10; NOVEMBER = 11; DECEMBER = 12; }`,
	"google/type/phone_number.proto": `package google.type; message PhoneNumber { message ShortCode { string region_code = 1; string number = 2; }
		oneof kind { string e164_number = 1; ShortCode short_code = 2; } string extension = 3; }`,
	"google/type/postal_address.proto": `package google.type; message PostalAddress { int32 revision = 1; string region_code = 2; string language_code = 3;
		string postal_code = 4; string sorting_code = 5; string administrative_area = 6; string locality = 7; string sublocality = 8;
		repeated string address_lines = 9; repeated string recipients = 10; string organization = 11; }`,
	"google/type/quaternion.proto": `package google.type; message Quaternion { double x = 1; double y = 2; double z = 3; double w = 4; }`,
	"google/type/timeofday.proto":  `package google.type; message TimeOfDay { int32 hours = 1; int32 minutes = 2; int32 seconds = 3; int32 nanos = 4; }`,
}

// explicitEntry is how Java's serializer registers a map. Compilers refuse the option, and isEntry knows such a message without it.
var explicitEntry = regexp.MustCompile(`option\s+map_entry\s*=\s*true\s*;`)

func compileProtobuf(source string, imports []schemaImport) (protoreflect.FileDescriptor, error) {
	const name = "(registered).proto"
	sources := map[string]string{}
	for path, text := range builtInImports {
		sources[path] = `syntax = "proto3"; ` + text
	}
	for _, file := range append(slices.Clip(imports), schemaImport{name, source}) {
		sources[file.name] = explicitEntry.ReplaceAllString(file.text, "")
	}
	compiler := protocompile.Compiler{
		Resolver: protocompile.WithStandardImports(&protocompile.SourceResolver{Accessor: protocompile.SourceAccessorFromMap(sources)}),
	}
	// Not the caller's context: its end would be cached as the schema's fault.
	files, err := compiler.Compile(context.Background(), name)
	if err != nil {
		return nil, err
	}
	return files[0], nil
}

// indexedMessage returns the message of a file that a payload's indexes name. They count the messages
// as they are written, without those that the compiler adds for maps. Some clients count those too.
func indexedMessage(file protoreflect.FileDescriptor, indexes []int) (message protoreflect.MessageDescriptor, err error) {
	messages := file.Messages()
	for _, index := range indexes {
		if index < 0 || index >= messages.Len() {
			return nil, errors.New("the Protobuf message indexes name no message")
		}
		message = messages.Get(index)
		for i := 0; i < messages.Len() && index >= 0; i++ {
			if messages.Get(i).IsMapEntry() {
				continue
			}
			if index--; index < 0 {
				message = messages.Get(i)
			}
		}
		messages = message.Messages()
	}
	return message, nil
}

// protoMessage is a message's descriptor, in a form that is quick to look things up in.
type protoMessage struct {
	descriptor protoreflect.MessageDescriptor
	fullName   protoreflect.FullName
	names      []string
	fields     []protoField
	// needed is filled in once the message has been a whole record.
	needed []bool
}

type protoField struct {
	number protoreflect.FieldNumber
	kind   protoreflect.Kind
	// repeated is set for lists and maps, and optional if the field has no default to write.
	repeated, isMap, optional bool
	message                   *protoMessage
	enum                      protoreflect.EnumValueDescriptors
}

// protoMessages has the messages that have been met.
type protoMessages map[protoreflect.FullName]*protoMessage

func (known protoMessages) of(descriptor protoreflect.MessageDescriptor) *protoMessage {
	m := known[descriptor.FullName()]
	if m != nil {
		return m
	}
	m = &protoMessage{descriptor: descriptor, fullName: descriptor.FullName()}
	known[m.fullName] = m
	for i := range descriptor.Fields().Len() {
		d := descriptor.Fields().Get(i)
		f := protoField{number: d.Number(), kind: d.Kind(), repeated: d.Cardinality() == protoreflect.Repeated, optional: d.HasPresence()}
		if d.Message() != nil {
			f.message, f.isMap = known.of(d.Message()), f.repeated && isEntry(d.Message())
		} else if d.Enum() != nil {
			f.enum = d.Enum().Values()
		}
		m.names, m.fields = append(m.names, string(d.Name())), append(m.fields, f)
	}
	return m
}

// isEntry reports whether a message is the key and value of a map, by the rule that compilers name those.
func isEntry(m protoreflect.MessageDescriptor) bool {
	fields := m.Fields()
	return strings.HasSuffix(string(m.Name()), "Entry") && fields.Len() == 2 && fields.Get(0).Name() == "key" && fields.Get(1).Name() == "value" &&
		fields.Get(0).Message() == nil && fields.Get(0).Cardinality() != protoreflect.Repeated
}
