package ingest

import (
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"strings"
	"time"

	"github.com/twmb/avro"
)

// zonelessLayout writes a time of day that belongs to no zone, for Options.TimeZone to place.
const zonelessLayout = "2006-01-02T15:04:05.999999999"

var avroOptions = []avro.SchemaOpt{
	avro.WithLaxNames(avro.JavaNaming),
	localTimestamp("local-timestamp-millis", time.UnixMilli),
	localTimestamp("local-timestamp-micros", time.UnixMicro),
	localTimestamp("local-timestamp-nanos", func(n int64) time.Time { return time.Unix(0, n) }),
}

func localTimestamp(logicalType string, fromEpoch func(int64) time.Time) avro.SchemaOpt {
	return avro.WithCustomType(avro.NewCustomType[string, int64](logicalType, nil, func(n int64, _ *avro.SchemaNode) (string, error) {
		return fromEpoch(n).UTC().Format(zonelessLayout), nil
	}))
}

func avroConverter(source string, imports []schemaImport) (converter, error) {
	var cache avro.SchemaCache
	for _, imported := range imports {
		if _, err := cache.Parse(imported.text, avroOptions...); err != nil {
			return nil, fmt.Errorf("reference %s: %w", quote(imported.name), err)
		}
	}
	schema, err := cache.Parse(source, avroOptions...)
	if err != nil {
		return nil, err
	}
	return func(payload []byte) ([]byte, error) {
		var value any
		rest, err := schema.Decode(payload, &value)
		if err != nil {
			return nil, err
		}
		if len(rest) > 0 {
			return nil, fmt.Errorf("%d bytes are left over after the Avro value", len(rest))
		}
		return json.Marshal(fitForJSON(value))
	}, nil
}

// fitForJSON replaces, in place, the Avro values that JSON would refuse or write unrecognisably.
func fitForJSON(value any) any {
	switch v := value.(type) {
	case map[string]any:
		for name, member := range v {
			v[name] = fitForJSON(member)
		}
	case []any:
		for i, element := range v {
			v[i] = fitForJSON(element)
		}
	case float32:
		return fitForJSON(float64(v))
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return nil
		}
	case time.Time:
		return v.Format(time.RFC3339Nano)
	case *big.Rat:
		return json.Number(strings.TrimSuffix(strings.TrimRight(v.FloatString(18), "0"), "."))
	case [16]byte:
		return formatUUID(v[:])
	}
	return value
}

func formatUUID(b []byte) string {
	return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
}
