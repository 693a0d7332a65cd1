package format

import (
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/nextwhen/nextwhen/ingest/internal/row"
)

// parquetWriter returns how a column's values become cells.
func parquetWriter(t parquet.Type) func(parquet.Value) row.Cell {
	var logical format.LogicalTypeValue
	if annotation := t.LogicalType(); annotation != nil {
		logical = annotation.Value
	}
	times := func(unit time.Duration, layout string) func(parquet.Value) row.Cell {
		return func(v parquet.Value) row.Cell {
			if v.Kind() == parquet.Int32 {
				return row.TimeCell(int64(v.Int32()), unit, layout)
			}
			return row.TimeCell(v.Int64(), unit, layout)
		}
	}
	switch logical := logical.(type) {
	case *format.TimestampType:
		if logical.IsAdjustedToUTC {
			return times(logical.Unit.Value.Duration(), time.RFC3339Nano)
		}
		return times(logical.Unit.Value.Duration(), row.ZonelessLayout)
	case *format.DateType:
		return times(24*time.Hour, time.DateOnly)
	case *format.TimeType:
		return times(logical.Unit.Value.Duration(), row.ClockLayout)
	case *format.DecimalType:
		return func(v parquet.Value) row.Cell {
			if v.Kind() == parquet.ByteArray || v.Kind() == parquet.FixedLenByteArray {
				return row.DecimalCell(v.ByteArray(), int(logical.Scale))
			}
			return row.Scaled(physicalCell(v).Text, int(logical.Scale))
		}
	case *format.UUIDType:
		return func(v parquet.Value) row.Cell { return row.UUIDCell(v.ByteArray()) }
	case *format.IntType:
		if !logical.IsSigned {
			return func(v parquet.Value) row.Cell {
				if v.Kind() == parquet.Int32 {
					return row.IntCell(int64(v.Uint32()))
				}
				return row.Cell{Text: strconv.FormatUint(v.Uint64(), 10), Kind: row.Number}
			}
		}
	}
	return physicalCell
}

func physicalCell(v parquet.Value) row.Cell {
	switch v.Kind() {
	case parquet.Boolean:
		return row.Cell{Text: strconv.FormatBool(v.Boolean()), Kind: row.Boolean}
	case parquet.Int32:
		return row.IntCell(int64(v.Int32()))
	case parquet.Int64:
		return row.IntCell(v.Int64())
	case parquet.Float:
		return row.FloatCell(float64(v.Float()), 32)
	case parquet.Double:
		return row.FloatCell(v.Double(), 64)
	case parquet.Int96:
		// Spark's timestamps: the nanosecond of the day, and the Julian day.
		const unixEpochDay = 2440588
		words := v.Int96()
		t := time.Unix((int64(words[2])-unixEpochDay)*86400, int64(words[1])<<32|int64(words[0]))
		return row.TextCell(t.UTC().Format(time.RFC3339Nano))
	default:
		return row.TextCell(string(v.ByteArray()))
	}
}
