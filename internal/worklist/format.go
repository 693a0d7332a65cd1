package worklist

import (
	"fmt"
	"io"
	"slices"

	"github.com/nextwhen/nextwhen/internal/output"
	"github.com/nextwhen/nextwhen/model"
	"github.com/nextwhen/nextwhen/model/families"
)

// Format is a way to write records.
type Format string

// The formats. JSON is one record a line.
const (
	JSON    Format = "json"
	CSV     Format = "csv"
	Parquet Format = "parquet"
)

// ParseFormat reads a format's name.
func ParseFormat(name string) (Format, error) {
	if !slices.Contains([]Format{JSON, CSV, Parquet}, Format(name)) {
		return "", fmt.Errorf("the format is %.100q: choose from json, csv, parquet", name)
	}
	return Format(name), nil
}

// Writer writes records in batches, which may be filled at the same time.
type Writer interface {
	NewBatch() Batch
	// Close ends the file, once every batch is flushed.
	Close() error
}

// Batch holds records until its turn to write them.
type Batch interface {
	Add(*output.Record)
	// Flush writes and empties the batch. Only one may run at a time.
	Flush() error
}

// NewWriter returns a writer of a model's records for a query. It writes nothing before the first Flush.
func (f Format) NewWriter(out io.Writer, s *families.Snapshot, query model.Query) Writer {
	switch f {
	case Parquet:
		return newParquetWriter(out, Columns(s, query), s.Model.Domain().Undated)
	case CSV:
		columns := Columns(s, query)
		return &textWriter{out, newCSV(columns).appendHeader(nil), func() lineEncoder { return newCSV(columns).appendRow }}
	}
	return &textWriter{out: out, newEncoder: func() lineEncoder { return appendJSONLine }}
}

type lineEncoder func(dst []byte, r *output.Record) []byte

func appendJSONLine(dst []byte, r *output.Record) []byte { return append(r.AppendJSON(dst), '\n') }

type textWriter struct {
	out io.Writer
	// header is nil once it is written.
	header     []byte
	newEncoder func() lineEncoder
}

func (w *textWriter) NewBatch() Batch { return &textBatch{writer: w, encode: w.newEncoder()} }

func (w *textWriter) Close() error { return w.write(nil) }

func (w *textWriter) write(lines []byte) error {
	if w.header != nil {
		lines, w.header = append(w.header, lines...), nil
	}
	_, err := w.out.Write(lines)
	return err
}

type textBatch struct {
	writer *textWriter
	encode lineEncoder
	lines  []byte
}

func (b *textBatch) Add(r *output.Record) { b.lines = b.encode(b.lines, r) }

func (b *textBatch) Flush() error {
	lines := b.lines
	if b.lines = b.lines[:0]; len(lines) == 0 {
		return nil
	}
	return b.writer.write(lines)
}
