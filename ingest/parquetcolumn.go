package ingest

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"
)

// leaf is a column of values.
type leaf struct {
	name   string
	column *parquet.Column
	write  func(parquet.Value) cell
	cell   *cell

	reader parquet.ColumnChunkValueReader
	values []parquet.Value
	// cells and levels hold the values read ahead, and their repetition levels.
	cells  []cell
	levels []int
	at     int
}

func appendLeaves(leaves []*leaf, parent *parquet.Column, prefix string) []*leaf {
	for _, column := range parent.Columns() {
		name := prefix + column.Name()
		if column.Repeated() {
			name += "[]"
		}
		// A list is a group of one repeated group of one element.
		if inner := column.Columns(); len(inner) == 1 && inner[0].Repeated() && len(inner[0].Columns()) == 1 {
			column, name = inner[0].Columns()[0], name+"[]"
		}
		if !column.Leaf() {
			leaves = appendLeaves(leaves, column, name+".")
		} else if column.MaxRepetitionLevel() <= 1 && !strings.HasSuffix(name, "[]") {
			leaves = append(leaves, &leaf{name: name, column: column, write: parquetWriter(column.Type())})
		}
	}
	return leaves
}

func leafNames(leaves []*leaf) (names []string) {
	for _, l := range leaves {
		names = append(names, l.name)
	}
	return names
}

func (l *leaf) repeated() bool { return l.column.MaxRepetitionLevel() > 0 }

func (l *leaf) open(file *parquet.File, group int) error {
	if err := checkPages(file, &file.Metadata().RowGroups[group].Columns[l.column.Index()].MetaData); err != nil {
		return err
	}
	l.reader = parquet.NewColumnChunkValueReader(file.RowGroups()[group].ColumnChunks()[l.column.Index()])
	l.values = slices.Grow(l.values[:0], 512)[:512]
	return l.readAhead()
}

// advance moves the next value into the leaf's cell.
func (l *leaf) advance() error {
	if l.at == len(l.cells) {
		return fmt.Errorf("the Parquet file is damaged: column %s ends early", quote(l.name))
	}
	*l.cell = l.cells[l.at]
	if l.at++; l.at < len(l.cells) {
		return nil
	}
	return guard(l.readAhead)
}

// continues reports whether the next value belongs to the same row.
func (l *leaf) continues() bool { return l.at < len(l.levels) && l.levels[l.at] > 0 }

func (l *leaf) readAhead() error {
	n, err := l.reader.ReadValues(l.values)
	l.cells, l.levels, l.at = l.cells[:0], l.levels[:0], 0
	for _, value := range l.values[:n] {
		var c cell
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
