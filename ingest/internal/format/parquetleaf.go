package format

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/nextwhen/nextwhen/ingest/internal/row"
)

// leaf is a column of values.
type leaf struct {
	column *parquet.Column
	write  func(parquet.Value) row.Cell

	reader parquet.ColumnChunkValueReader
	values []parquet.Value
	// cells and levels hold the values read ahead, and their repetition levels.
	cells  []row.Cell
	levels []int
	at     int
}

func (l *leaf) open(file *parquet.File, group int) error {
	if err := checkPages(file, &file.Metadata().RowGroups[group].Columns[l.column.Index()].MetaData); err != nil {
		return err
	}
	l.reader = parquet.NewColumnChunkValueReader(file.RowGroups()[group].ColumnChunks()[l.column.Index()])
	l.values = slices.Grow(l.values[:0], 512)[:512]
	return l.readAhead()
}

// next returns the next value.
func (l *leaf) next() (c row.Cell, err error) {
	if l.at == len(l.cells) {
		return c, fmt.Errorf("the Parquet file is damaged: column %s ends early", row.Quote(l.column.Name()))
	}
	c = l.cells[l.at]
	if l.at++; l.at == len(l.cells) {
		err = guard(l.readAhead)
	}
	return c, err
}

func (l *leaf) close() {
	if l.reader != nil {
		_ = l.reader.Close() // it was only read
		l.reader = nil
	}
}

// continues reports whether the next value belongs to the same row.
func (l *leaf) continues() bool { return l.at < len(l.levels) && l.levels[l.at] > 0 }

func (l *leaf) readAhead() error {
	n, err := l.reader.ReadValues(l.values)
	l.cells, l.levels, l.at = l.cells[:0], l.levels[:0], 0
	for _, value := range l.values[:n] {
		var c row.Cell
		if !value.IsNull() {
			c = l.write(value)
		}
		l.cells, l.levels = append(l.cells, c), append(l.levels, value.RepetitionLevel())
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// Limits on one page of a column, which the library allocates on its header's word.
const maxPageBytes, maxPageValues = 256 << 20, 16 << 20

// checkPages reads the page headers of a column chunk, and refuses sizes past the limits or the file.
func checkPages(file *parquet.File, chunk *format.ColumnMetaData) error {
	at := chunk.DataPageOffset
	if chunk.DictionaryPageOffset != 0 {
		at = chunk.DictionaryPageOffset
	}
	if at < 0 || chunk.TotalCompressedSize < 0 || chunk.TotalCompressedSize > file.Size()-at {
		return errors.New("a column lies outside the file")
	}
	in := bufio.NewReaderSize(nil, 512)
	for end := at + chunk.TotalCompressedSize; at < end; {
		in.Reset(io.NewSectionReader(file, at, end-at))
		reader := new(thrift.CompactProtocol).NewReader(in)
		var page format.PageHeader
		if err := thrift.NewDecoder(reader).Decode(&page); err != nil {
			return err
		}
		if at += int64(reader.BytesRead()) + int64(page.CompressedPageSize); page.CompressedPageSize < 0 || at > end {
			return errors.New("a page lies outside its column")
		}
		values := max(page.DataPageHeader.V.NumValues, page.DataPageHeaderV2.V.NumValues, page.DictionaryPageHeader.V.NumValues)
		if page.UncompressedPageSize > maxPageBytes || values > maxPageValues {
			return fmt.Errorf("a page is over the limit of %d MiB or %d values", maxPageBytes>>20, maxPageValues)
		}
	}
	return nil
}
