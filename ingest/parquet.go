package ingest

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
)

const parquetMagic = "PAR1"

// readStreamedParquet copies the file first, since Parquet is read from its end.
func (r *fileReader) readStreamedParquet(in io.Reader) error {
	file, err := createTemporary()
	if err != nil {
		return err
	}
	defer discard(file)
	size, err := io.Copy(file, in)
	if err != nil {
		return err
	}
	return r.readParquet(file, size, &meter{})
}

// readParquet reads only the columns that fields need. Nested ones are named by
// their paths, such as user.id and events[].type.
func (r *fileReader) readParquet(source io.ReaderAt, size int64, meter *meter) error {
	r.summary.Format = "Parquet"
	var file *parquet.File
	var leaves []*leaf
	var groups []parquet.RowGroup
	err := guard(func() (err error) {
		if file, err = parquet.OpenFile(source, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true)); err == nil {
			leaves, groups = appendLeaves(nil, file.Root(), ""), file.RowGroups()
		}
		return err
	})
	if err != nil {
		return err
	}
	// The members of lists count only if the event is not found without them.
	flat := slices.DeleteFunc(slices.Clone(leaves), (*leaf).repeated)
	b := r.bindTable(leafNames(flat))
	if b.err == nil {
		leaves = flat
	} else if b = r.bindTable(leafNames(leaves)); b.err != nil {
		return b.err
	}
	t := &parquetTable{names: leafNames(leaves), cells: make([]cell, len(leaves)), binding: b}
	for i, l := range leaves {
		if b.uses(i) || b.preset.reshape != nil && !l.repeated() {
			l.cell = &t.cells[i]
			t.leaves = append(t.leaves, l)
		}
	}
	for _, group := range groups {
		if err := r.readRowGroup(t, group); err != nil {
			return err
		}
		meter.add(size / int64(len(groups)))
	}
	return nil
}

type parquetTable struct {
	names   []string
	cells   []cell
	binding *binding
	// leaves are the columns that are read.
	leaves []*leaf
	rows   int
}

func (r *fileReader) readRowGroup(t *parquetTable, group parquet.RowGroup) error {
	for _, l := range t.leaves {
		if err := guard(func() error { return l.open(group) }); err != nil {
			return err
		}
		defer l.reader.Close()
	}
	for range group.NumRows() {
		t.rows++
		var cause error
		for first, more := true, true; more; first = false {
			var element bool
			var err error
			if element, more, err = t.next(first); err != nil {
				return err
			}
			if element && cause == nil {
				cause = r.readCells(t.binding, t.names, t.cells)
				r.row.truncate(0)
			}
			if len(r.events) > MaxRecordBytes/16 {
				cause = errTooLarge
			}
		}
		if err := r.endRow(t.rows, cause); err != nil {
			return err
		}
	}
	return nil
}

// next fills the cells with a row's first or next element. element is false for
// an empty list, and more says whether the list goes on.
func (t *parquetTable) next(first bool) (element, more bool, err error) {
	lists, values := 0, 0
	for _, l := range t.leaves {
		if !first && !l.repeated() {
			continue
		}
		if err := l.advance(); err != nil {
			return false, false, err
		}
		if l.repeated() {
			if lists++; lists > 1 && more != l.continues() {
				return false, false, errors.New("events can come from one list only")
			}
			if more = l.continues(); l.cell.kind != absent {
				values++
			}
		}
	}
	return lists == 0 || values > 0 || more || !first, more, nil
}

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

func (l *leaf) open(group parquet.RowGroup) error {
	l.reader = parquet.NewColumnChunkValueReader(group.ColumnChunks()[l.column.Index()])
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

// guard runs a call into the Parquet library, which trusts a file enough to panic on a damaged one.
func guard(call func() error) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("%v", fault)
		}
		if err != nil {
			err = fmt.Errorf("the Parquet file is damaged: %w", err)
		}
	}()
	return call()
}
