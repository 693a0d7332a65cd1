package worklist

import (
	"io"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/nextwhen/nextwhen/internal/output"
)

// rowGroup is the number of rows that are held before they are written.
const rowGroup = 1 << 16

// parquetWriter writes the columns of CSV with their types, and null for what is empty there.
type parquetWriter struct {
	*parquet.Writer
	columns []Column
}

// orderedGroup keeps the order of its fields, where a parquet.Group sorts them by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func newParquetWriter(out io.Writer, columns []Column, undated bool) *parquetWriter {
	w, root := &parquetWriter{}, orderedGroup{Group: parquet.Group{}}
	for _, column := range columns {
		if root.Group[column.Name] != nil { // a question that was asked twice
			continue
		}
		node := parquet.Leaf(parquet.DoubleType)
		switch {
		case column.Text != nil:
			node = parquet.String()
		case column.Flag != nil:
			node = parquet.Leaf(parquet.BooleanType)
		case column.Time != nil && !undated:
			node = parquet.Timestamp(parquet.Microsecond) // Spark refuses nanoseconds
		}
		node = parquet.Optional(node)
		root.Group[column.Name], w.columns = node, append(w.columns, column)
		root.fields = append(root.fields, parquet.Group{column.Name: node}.Fields()...)
	}
	w.Writer = parquet.NewWriter(out, parquet.NewSchema("record", root), parquet.MaxRowsPerRowGroup(rowGroup), parquet.Compression(&parquet.Snappy))
	return w
}

func (w *parquetWriter) NewBatch() Batch { return &parquetBatch{writer: w} }

type parquetBatch struct {
	writer *parquetWriter
	values parquet.Row
}

func (b *parquetBatch) Add(r *output.Record) {
	for i := range b.writer.columns {
		value, defined := parquetValue(&b.writer.columns[i], r), 1
		if value.IsNull() {
			defined = 0
		}
		b.values = append(b.values, value.Level(0, defined, i))
	}
}

func parquetValue(column *Column, r *output.Record) parquet.Value {
	switch {
	case column.Text != nil:
		if text := column.Text(r); text != "" {
			return parquet.ByteArrayValue([]byte(text))
		}
	case column.Flag != nil:
		return parquet.BooleanValue(column.Flag(r))
	case column.Time != nil:
		if t := column.Time(r); t != nil && r.Event.Undated {
			return parquet.DoubleValue(t.Since(0))
		} else if t != nil {
			return parquet.Int64Value(t.UTC().UnixMicro())
		}
	default:
		if x := column.Number(r); !math.IsNaN(x) && !math.IsInf(x, 0) {
			return parquet.DoubleValue(x)
		}
	}
	return parquet.NullValue()
}

func (b *parquetBatch) Flush() error {
	_, err := b.writer.WriteRows(slices.Collect(slices.Chunk(b.values, len(b.writer.columns))))
	b.values = b.values[:0]
	return err
}
