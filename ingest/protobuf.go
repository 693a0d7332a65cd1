package ingest

import (
	"context"
	"errors"
	"maps"

	"github.com/bufbuild/protocompile"
	"github.com/twmb/franz-go/pkg/sr"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"
	"google.golang.org/protobuf/types/known/emptypb"
)

// builtInImports declare what Kafka Connect's schemas import, and registries know without a reference.
var builtInImports = map[string]string{
	"confluent/type/decimal.proto": `syntax = "proto3"; package confluent.type;
		message Decimal { bytes value = 1; uint32 precision = 2; int32 scale = 3; }`,
	"confluent/meta.proto": `syntax = "proto3"; package confluent; import "google/protobuf/descriptor.proto";
		message Meta { string doc = 1; map<string, string> params = 2; repeated string tags = 3; }
		extend google.protobuf.FileOptions { Meta file_meta = 1088; }
		extend google.protobuf.MessageOptions { Meta message_meta = 1088; }
		extend google.protobuf.FieldOptions { Meta field_meta = 1088; }
		extend google.protobuf.EnumOptions { Meta enum_meta = 1088; }
		extend google.protobuf.EnumValueOptions { Meta enum_value_meta = 1088; }`,
}

func protobufConverter(source string, imports []schemaImport) (converter, error) {
	const name = "(registered).proto"
	sources := maps.Clone(builtInImports)
	sources[name] = source
	for _, imported := range imports {
		sources[imported.name] = imported.text
	}
	compiler := protocompile.Compiler{
		Resolver: protocompile.WithStandardImports(&protocompile.SourceResolver{Accessor: protocompile.SourceAccessorFromMap(sources)}),
	}
	// Not the caller's context: its end would be cached as the schema's fault.
	files, err := compiler.Compile(context.Background(), name)
	if err != nil {
		return nil, err
	}
	read := proto.UnmarshalOptions{DiscardUnknown: true, AllowPartial: true, RecursionLimit: MaxDepth}
	// Defaults are written because they are values: user 0, and an enum's first type.
	write := protojson.MarshalOptions{UseProtoNames: true, EmitDefaultValues: true, AllowPartial: true, Resolver: opaqueAny{}}
	return func(payload []byte) ([]byte, error) {
		descriptor, payload, err := indexedMessage(files[0], payload)
		if err != nil {
			return nil, err
		}
		message := dynamicpb.NewMessage(descriptor)
		if err := read.Unmarshal(payload, message); err != nil {
			return nil, err
		}
		return write.Marshal(message)
	}, nil
}

// indexedMessage reads the indexes that say which of a file's messages a payload is.
func indexedMessage(file protoreflect.FileDescriptor, payload []byte) (message protoreflect.MessageDescriptor, rest []byte, err error) {
	indexes, rest, err := new(sr.ConfluentHeader).DecodeIndex(payload, MaxDepth)
	if err != nil || len(indexes) == 0 {
		return nil, nil, errors.New("the Protobuf message indexes are broken")
	}
	messages := file.Messages()
	for _, index := range indexes {
		if index < 0 || index >= messages.Len() {
			return nil, nil, errors.New("the Protobuf message indexes name no message")
		}
		message = messages.Get(index)
		messages = message.Messages()
	}
	return message, rest, nil
}

// opaqueAny leaves the content of Any fields out, since no schema describes it.
type opaqueAny struct{ *protoregistry.Types }

func (opaqueAny) FindMessageByURL(string) (protoreflect.MessageType, error) {
	return new(emptypb.Empty).ProtoReflect().Type(), nil
}
