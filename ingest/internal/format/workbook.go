package format

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"github.com/xuri/excelize/v2"

	"github.com/nextwhen/nextwhen/ingest/internal/clock"
	"github.com/nextwhen/nextwhen/ingest/internal/numeral"
	"github.com/nextwhen/nextwhen/ingest/internal/row"
)

// Limits on a workbook, which is held in memory: as a file, and unpacked.
const maxWorkbookBytes, maxUnpackedBytes = 256 << 20, 2 << 30

// readWorkbook reads the sheet whose header is best, and all others with the same header.
func (r *Reader) readWorkbook(in io.Reader) error {
	r.Format = "xlsx"
	limited := &io.LimitedReader{R: in, N: maxWorkbookBytes}
	var book *excelize.File
	err := safely(func() (err error) {
		book, err = excelize.OpenReader(limited, excelize.Options{UnzipSizeLimit: maxUnpackedBytes})
		return err
	})
	if book != nil {
		defer book.Close()
	}
	switch {
	case limited.N == 0:
		return fmt.Errorf("it is a zip archive, or a workbook over the limit of %d MiB: unpack it, or save it as CSV", maxWorkbookBytes>>20)
	case err != nil || book.SheetCount == 0:
		return notRead("a zip archive or a damaged workbook", "unpack it, or save it as CSV")
	}
	names := book.GetSheetList()
	headers := make([]headerLine, len(names))
	for i, name := range names {
		var first []headerLine
		err := eachSheetRow(book, name, func(line int, cells []row.Cell) error {
			if first = append(first, newHeaderLine(cells, line, line, 0)); len(first) == maxTitleLines {
				return io.EOF
			}
			return nil
		})
		if err != nil && !errors.Is(err, io.EOF) {
			return err
		}
		headers[i] = r.chooseHeader(first)
	}
	if len(names) == 0 {
		return nil
	}
	best := slices.MaxFunc(headers, func(a, b headerLine) int {
		return cmp.Or(a.score-b.score, min(1, len(a.names))-min(1, len(b.names)))
	})
	for i, name := range names {
		switch {
		case headers[i].names == nil:
		case headers[i].score < FullScore && !slices.Equal(headers[i].named(), best.named()):
			r.Notes = append(r.Notes, fmt.Sprintf("the sheet %s has other columns, and was left out", row.Quote(name)))
		default:
			if err := r.readSheet(book, name, &headers[i]); err != nil {
				return err
			}
		}
	}
	return nil
}

func (r *Reader) readSheet(book *excelize.File, name string, head *headerLine) error {
	table := &Table{Names: head.named(), Headerless: head.isData, Spreadsheet: true}
	if err := r.Visit(&Record{Line: head.line, Table: table, IsHeader: true}); err != nil {
		return err
	}
	width := len(table.Names)
	return eachSheetRow(book, name, func(line int, cells []row.Cell) error {
		if line <= head.end || !head.isData && repeatsHeader(cells, head.names) {
			return nil
		}
		cells = append(cells, make([]row.Cell, max(0, width-len(cells)))...)
		return r.Visit(&Record{Line: line, Table: table, Row: row.Row{Names: table.Names, Cells: cells[:width]}})
	})
}

// formattedRows is how many of a sheet's rows are also read as they are shown. Only that tells a date from a number.
const formattedRows = 1000

// eachSheetRow visits the rows that are not blank.
func eachSheetRow(book *excelize.File, name string, visit func(line int, cells []row.Cell) error) error {
	var s sheet
	defer s.close()
	if err := safely(func() error { return s.open(book, name) }); err != nil {
		return fmt.Errorf("the sheet %s is damaged: %w", row.Quote(name), err)
	}
	for {
		var cells []row.Cell
		more := false
		if err := safely(func() (err error) {
			cells, more, err = s.next()
			return err
		}); err != nil {
			return fmt.Errorf("the sheet %s is damaged: %w", row.Quote(name), err)
		}
		if !more {
			return nil
		}
		if !isBlank(cells) {
			if err := visit(s.line, cells); err != nil {
				return err
			}
		}
	}
}

type sheet struct {
	raw, shown *excelize.Rows
	line       int
	// dated has the columns that hold dates or times of day.
	dated map[int]bool
	// zeros counts each column's digits past those that a spreadsheet keeps, or is -1 once one of them was not 0.
	zeros map[int]int
	// from1904 is set for a workbook that counts its days from that year.
	from1904 bool
}

func (s *sheet) open(book *excelize.File, name string) error {
	properties, err := book.GetWorkbookProps()
	if err != nil {
		return err
	}
	s.dated, s.zeros, s.from1904 = map[int]bool{}, map[int]int{}, properties.Date1904 != nil && *properties.Date1904
	if s.raw, err = book.Rows(name); err == nil {
		s.shown, err = book.Rows(name)
	}
	return err
}

func (s *sheet) close() {
	for _, rows := range []*excelize.Rows{s.raw, s.shown} {
		if rows != nil {
			_ = rows.Close() // they were only read
		}
	}
}

func (s *sheet) next() (cells []row.Cell, more bool, err error) {
	if !s.raw.Next() {
		return nil, false, s.raw.Error()
	}
	raw, err := s.raw.Columns(excelize.Options{RawCellValue: true})
	var shown []string
	if s.line++; err == nil && s.line <= formattedRows && s.shown.Next() {
		shown, err = s.shown.Columns()
	}
	for column, text := range raw {
		c := row.TextCell(text)
		if n, ok := numeral.ParseDecimal(text); ok && gjson.Valid(text) {
			if column < len(shown) && shown[column] != text && clock.ShapeOf(shown[column]) != clock.NoTime {
				s.dated[column] = true
			}
			if c.Kind = row.Number; s.dated[column] {
				c = s.timeCell(n, c)
			} else if s.isRounded(column, text) {
				c.Kind = row.Rounded
			}
		}
		cells = append(cells, c)
	}
	return cells, true, err
}

// isRounded tells a long number from a text of digits, which the library gives alike: the former ends in zeros.
func (s *sheet) isRounded(column int, digits string) bool {
	const kept, beyondChance = 15, 4
	if len(digits) <= kept || s.zeros[column] < 0 || strings.ContainsAny(digits, ".eE") {
		return false
	}
	if s.zeros[column] += len(digits) - kept; strings.Trim(digits[kept:], "0") != "" {
		s.zeros[column] = -1
	}
	return s.zeros[column] >= beyondChance
}

func (s *sheet) timeCell(days numeral.Decimal, asNumber row.Cell) row.Cell {
	t, ok := clock.SpreadsheetTime(days)
	switch {
	case !ok:
		return asNumber
	case days.WholeDigits() <= 0:
		return row.TextCell(t.Format(row.ClockLayout))
	case s.from1904:
		t = t.AddDate(0, 0, 4*365+2)
	}
	if t.Equal(t.Truncate(24 * time.Hour)) {
		return row.TextCell(t.Format(time.DateOnly))
	}
	return row.TextCell(t.Format(row.ZonelessLayout))
}

// safely runs a call into a library that trusts a file enough to panic on a damaged one.
func safely(call func() error) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			err = fmt.Errorf("%v", fault)
		}
	}()
	return call()
}
