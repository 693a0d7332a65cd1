package ingest

import (
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
)

const (
	parquetMagic = "PAR1"
	maxRowEvents = 1_000_000
)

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
	err := guard(func() (err error) {
		if file, err = parquet.OpenFile(source, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true)); err == nil {
			leaves = appendLeaves(nil, file.Root(), "")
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
	if err := r.checkValues(b, leafNames(leaves)); err != nil {
		return err
	}
	t := &parquetTable{names: leafNames(leaves), cells: make([]cell, len(leaves)), binding: b}
	for i, l := range leaves {
		if b.uses(i) || b.preset.reshape != nil && !l.repeated() {
			l.cell = &t.cells[i]
			t.leaves = append(t.leaves, l)
		}
	}
	for group := range file.RowGroups() {
		if err := r.readRowGroup(t, file, group); err != nil {
			return err
		}
		meter.add(size / int64(len(file.RowGroups())))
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

func (r *fileReader) readRowGroup(t *parquetTable, file *parquet.File, group int) error {
	for _, l := range t.leaves {
		if err := guard(func() error { return l.open(file, group) }); err != nil {
			return err
		}
		defer l.reader.Close()
	}
	for range file.RowGroups()[group].NumRows() {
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
			if len(r.events) > maxRowEvents {
				cause = fmt.Errorf("the row is over the limit of %d events", maxRowEvents)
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
