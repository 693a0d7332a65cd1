package format

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/nextwhen/nextwhen/ingest/internal/clock"
	"github.com/nextwhen/nextwhen/ingest/internal/row"
	"github.com/nextwhen/nextwhen/internal/display"
)

// maxRowLines bounds the lines of one row, so that a stray quote cannot swallow a file.
const maxRowLines = 1000

// table splits lines into cells. Unlike encoding/csv, it takes a stray quote as
// text without ever letting one hide the rows after it.
type table struct {
	in        *lines
	separator byte
	// width is that of the header, once it is known.
	width int
	cells []row.Cell
	// extra has the further lines that the row in hand spans.
	extra []string
}

func (r *Reader) readTable(in *lines) error {
	first, err := in.peek(maxTitleLines)
	if err != nil || len(first) == 0 {
		return err
	}
	start := strings.TrimLeft(strings.Join(first, "\n"), " \n")
	if line, _, _ := strings.Cut(start, "\n"); strings.ContainsRune(line, 0) {
		return errors.New("it is not " + known + "; if it is UTF-16 text, give --encoding utf-16le")
	} else if IsSnowplowTSV(line) {
		r.Format = "Snowplow TSV"
		return r.readLines(in, func(record *Record, line string) bool {
			record.Snowplow = line
			return true
		})
	}
	head := r.chooseHeader(headerCandidates(first, ",;\t|"))
	if len(head.names) < 2 {
		if spaced := r.chooseHeader(headerCandidates(first, " ")); len(spaced.names) > len(head.names) {
			head = spaced
		}
	}
	if r.Format = "CSV"; head.names == nil {
		return nil
	} else if head.separator == '\t' {
		r.Format = "TSV"
	}
	for range head.end {
		_, _ = in.next() // they have been peeked at
	}
	t := &table{in: in, separator: head.separator, width: len(head.names)}
	header := &Table{Names: head.named(), Headerless: head.isData, Spreadsheet: true, Semicolons: t.separator == ';'}
	if err := r.Visit(&Record{Line: head.line, Table: header, IsHeader: true}); err != nil {
		return err
	}
	width := len(header.Names)
	return r.readLines(in, func(record *Record, line string) bool {
		switch record.Err = t.split(line); {
		case record.Err != nil:
		case isBlank(t.cells) || !head.isData && repeatsHeader(t.cells, head.names):
			return false
		case len(t.cells) < width || len(t.cells) > len(head.names) && !isBlank(t.cells[len(head.names):]):
			record.Err = fmt.Errorf("the row has %s, and the header has %d", display.Counted(len(t.cells), "field"), len(head.names))
		default:
			record.Table, record.Row = header, row.Row{Names: header.Names, Cells: t.cells[:width]}
		}
		return true
	})
}

// headerCandidates splits each of a file's first lines at each separator.
func headerCandidates(first []string, separators string) (all []headerLine) {
	for i, line := range first {
		if strings.TrimSpace(line) == "" {
			continue
		}
		for _, separator := range []byte(separators) {
			t := table{in: &lines{err: io.EOF}, separator: separator}
			if t.in.putBack(first[i+1:]); t.split(line) == nil {
				all = append(all, newHeaderLine(t.cells, i+1, i+1+len(t.extra), separator))
			}
		}
	}
	return all
}

// split fills cells with the row that starts with line.
func (t *table) split(line string) error {
	t.cells, t.extra = t.cells[:0], t.extra[:0]
	if t.separator == ' ' {
		return t.splitAtSpaces(line)
	}
	for more := true; more; {
		if len(t.cells) == row.MaxFields {
			return row.ErrTooManyFields
		}
		value, rest, quoted, err := t.quoted(line)
		if err != nil {
			t.in.putBack(t.extra)
			return err
		}
		end := strings.IndexByte(rest, t.separator)
		if more = end >= 0; more {
			line, rest = rest[end+1:], rest[:end]
		}
		if !quoted && rest != `\N` { // how databases export NULL
			value = rest
		}
		t.cells = append(t.cells, row.TextCell(value))
	}
	return nil
}

// splitAtSpaces keeps a time of day with the date before it, if the header has one name for both.
func (t *table) splitAtSpaces(line string) error {
	for word := range strings.FieldsSeq(line) {
		if len(t.cells) == row.MaxFields {
			return row.ErrTooManyFields
		}
		t.cells = append(t.cells, row.TextCell(word))
	}
	for i := 1; i < len(t.cells) && len(t.cells) > t.width && t.width > 0; i++ {
		if clock.ShapeOf(t.cells[i].Text) == clock.TimeOfDay && clock.ShapeOf(t.cells[i-1].Text) == clock.Day {
			t.cells[i-1].Text += " " + t.cells[i].Text
			t.cells = slices.Delete(t.cells, i, i+1)
		}
	}
	return nil
}

var errOpenQuote = errors.New("a quote opens a field and is not closed")

// quoted reads a quoted field, if the line starts with one, and returns what follows it.
func (t *table) quoted(line string) (value, rest string, ok bool, err error) {
	rest = line
	for rest != "" && rest[0] == ' ' {
		rest = rest[1:]
	}
	if rest == "" || rest[0] != '"' {
		return "", line, false, nil
	}
	rest = rest[1:]
	var above []byte
	end := closingQuote(rest)
	for ; end < 0; end = closingQuote(rest) {
		above = append(append(above, rest...), '\n')
		if rest, err = t.in.next(); err != nil {
			return "", "", false, errOpenQuote
		}
		if t.extra = append(t.extra, rest); len(t.extra) >= maxRowLines || len(above) > row.MaxBytes {
			return "", "", false, errOpenQuote
		}
	}
	value, rest = rest[:end], strings.TrimLeft(rest[end+1:], " ")
	switch {
	case rest == "" || rest[0] == t.separator:
		return strings.ReplaceAll(string(above)+value, `""`, `"`), rest, true, nil
	case above == nil:
		return "", line, false, nil // "Quoted" words begin a plain field
	}
	return "", "", false, errOpenQuote
}

// closingQuote returns the position of the first quote that is not doubled, or -1.
func closingQuote(s string) int {
	for at := 0; ; at += 2 {
		next := strings.IndexByte(s[at:], '"')
		if next < 0 {
			return -1
		}
		if at += next; at+1 == len(s) || s[at+1] != '"' {
			return at
		}
	}
}

func isBlank(cells []row.Cell) bool {
	return !slices.ContainsFunc(cells, func(c row.Cell) bool { return strings.TrimSpace(c.Text) != "" })
}

// repeatsHeader finds where one file was appended to another.
func repeatsHeader(cells []row.Cell, names []string) bool {
	return len(names) > 0 && strings.Contains(cells[0].Text, names[0]) && slices.EqualFunc(cells, names, func(c row.Cell, name string) bool {
		return strings.TrimSpace(strings.TrimPrefix(c.Text, row.ByteOrderMark)) == name
	})
}

// SnowplowColumns is the width of Snowplow's enriched TSV, which has no header and no quoting.
const SnowplowColumns = 131

// IsSnowplowTSV tells the format by its width.
func IsSnowplowTSV(source string) bool {
	line, _, _ := strings.Cut(source, "\n")
	return !strings.HasPrefix(line, "{") && strings.Count(line, "\t") == SnowplowColumns-1
}
