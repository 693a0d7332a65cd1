package format

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/nextwhen/nextwhen/ingest/internal/row"
	"github.com/nextwhen/nextwhen/ingest/internal/spool"
)

const parquetMagic = "PAR1"

// readStreamedParquet copies the file first, since Parquet is read from its end.
func (r *Reader) readStreamedParquet(in io.Reader) error {
	file, err := spool.CreateTemporary()
	if err != nil {
		return err
	}
	defer spool.Discard(file)
	size, err := io.Copy(file, in)
	if err != nil {
		return err
	}
	return r.readParquet(file, size, func(int64) {})
}

// readParquet reads only the columns that are needed.
func (r *Reader) readParquet(source io.ReaderAt, size int64, progress func(int64)) error {
	r.Format = "Parquet"
	var t parquetTable
	err := guard(func() (err error) {
		if t.file, err = parquet.OpenFile(source, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true)); err != nil {
			return err
		}
		if t.columns = columnsOf(t.file.Root(), "", true); !r.IsEnvelope(namesOf(t.columns)) {
			t.columns = columnsOf(t.file.Root(), "", false)
		}
		return nil
	})
	if err != nil {
		return err
	}
	// The members of lists count only if the event is not found without them.
	if flat := slices.DeleteFunc(slices.Clone(t.columns), (*column).isElement); r.Score(namesOf(flat)) >= r.Score(namesOf(t.columns)) {
		t.columns = flat
	}
	table := &Table{Names: namesOf(t.columns), Needed: slices.Repeat([]bool{true}, len(t.columns))}
	if err := r.Visit(&Record{Table: table, IsHeader: true}); err != nil {
		return err
	}
	t.record = Record{Table: table, Row: row.Row{Names: table.Names, Cells: make([]row.Cell, len(t.columns))}}
	for group := range t.file.RowGroups() {
		if err := r.readRowGroup(&t, group); err != nil {
			return err
		}
		progress(size / int64(len(t.file.RowGroups())))
	}
	return nil
}

type parquetTable struct {
	file    *parquet.File
	columns []*column
	record  Record
	// open has the positions of the columns that are being read.
	open []int
}

func (r *Reader) readRowGroup(t *parquetTable, group int) (err error) {
	t.open = t.open[:0]
	for i, c := range t.columns {
		if t.record.Row.Cells[i] = (row.Cell{}); t.record.Table.Needed[i] {
			defer c.eachLeaf((*leaf).close)
			c.eachLeaf(func(l *leaf) { err = cmp.Or(err, guard(func() error { return l.open(t.file, group) })) })
			t.open = append(t.open, i)
		}
	}
	for n := int64(0); n < t.file.RowGroups()[group].NumRows() && err == nil; n++ {
		const narrowEvery = 256
		if t.record.Line++; n%narrowEvery == 0 {
			t.open = slices.DeleteFunc(t.open, func(i int) bool { return !t.record.Table.Needed[i] })
		}
		for first := true; err == nil && (first || t.record.Continued); first = false {
			if err = t.next(first); err == nil {
				err = r.Visit(&t.record)
			}
		}
	}
	return err
}

// next fills the record with a row's first or next element. For an empty list, it is an empty batch.
func (t *parquetTable) next(first bool) (err error) {
	lists, values, more := 0, 0, false
	for _, i := range t.open {
		c, cell := t.columns[i], &t.record.Row.Cells[i]
		if !first && !c.isElement() {
			continue
		}
		if *cell, err = c.next(); err != nil {
			return err
		}
		if c.isElement() {
			if lists++; lists > 1 && more != c.leaves[0].continues() {
				return errors.New("events can come from one list only")
			}
			if more = c.leaves[0].continues(); cell.Kind != row.Absent {
				values++
			}
		}
	}
	if t.record.Continued, t.record.JSON = more, ""; first && lists > 0 && values == 0 && !more {
		t.record.JSON = "[]"
	}
	return nil
}

// guard runs a call into the Parquet library.
func guard(call func() error) error {
	if err := safely(call); err != nil {
		return fmt.Errorf("the Parquet file is damaged: %w", err)
	}
	return nil
}
