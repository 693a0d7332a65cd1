package ingest

import (
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// parquetWriter returns how a column's values become cells.
func parquetWriter(t parquet.Type) func(parquet.Value) cell {
	var logical format.LogicalTypeValue
	if annotation := t.LogicalType(); annotation != nil {
		logical = annotation.Value
	}
	switch logical := logical.(type) {
	case *format.TimestampType:
		layout, perSecond := zonelessLayout, int64(time.Second/logical.Unit.Value.Duration())
		if logical.IsAdjustedToUTC {
			layout = time.RFC3339Nano
		}
		return func(v parquet.Value) cell {
			return cell{time.Unix(v.Int64()/perSecond, v.Int64()%perSecond*(1e9/perSecond)).UTC().Format(layout), text}
		}
	case *format.DateType:
		return func(v parquet.Value) cell {
			return cell{time.Unix(int64(v.Int32())*86400, 0).UTC().Format(time.DateOnly), text}
		}
	case *format.DecimalType:
		return func(v parquet.Value) cell { return decimalCell(v, logical.Scale) }
	case *format.UUIDType:
		return func(v parquet.Value) cell { return cell{formatUUID(v.ByteArray()), text} }
	case *format.IntType:
		if !logical.IsSigned {
			return func(v parquet.Value) cell {
				if v.Kind() == parquet.Int32 {
					return cell{strconv.FormatUint(uint64(v.Uint32()), 10), number}
				}
				return cell{strconv.FormatUint(v.Uint64(), 10), number}
			}
		}
	}
	return physicalCell
}

func physicalCell(v parquet.Value) cell {
	switch v.Kind() {
	case parquet.Boolean:
		return cell{strconv.FormatBool(v.Boolean()), boolean}
	case parquet.Int32:
		return cell{strconv.Itoa(int(v.Int32())), number}
	case parquet.Int64:
		return cell{strconv.FormatInt(v.Int64(), 10), number}
	case parquet.Float:
		return floatCell(float64(v.Float()), 32)
	case parquet.Double:
		return floatCell(v.Double(), 64)
	case parquet.Int96:
		// Spark's timestamps: the nanosecond of the day, and the Julian day.
		const unixEpochDay = 2440588
		words := v.Int96()
		t := time.Unix((int64(words[2])-unixEpochDay)*86400, int64(words[1])<<32|int64(words[0]))
		return cell{t.UTC().Format(time.RFC3339Nano), text}
	default:
		return cell{string(v.ByteArray()), text}
	}
}

func floatCell(x float64, bits int) cell {
	if math.IsNaN(x) {
		return cell{}
	}
	return cell{strconv.FormatFloat(x, 'f', -1, bits), number}
}

func decimalCell(v parquet.Value, scale int32) cell {
	digits := physicalCell(v).text
	if v.Kind() == parquet.ByteArray || v.Kind() == parquet.FixedLenByteArray {
		// Big-endian two's complement, of at most 76 digits.
		b := v.ByteArray()
		if len(b) == 0 || len(b) > 32 {
			return cell{"not a decimal", unreadable}
		}
		n := new(big.Int).SetBytes(b)
		if b[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
		}
		digits = n.String()
	}
	if scale != 0 {
		digits = fmt.Sprintf("%se%d", digits, -scale)
	}
	return cell{digits, number}
}
