package ingest

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/nextwhen/nextwhen/ingest/internal/numeral"
)

const (
	// maxTitleLines is how far into a file its header is looked for.
	maxTitleLines = 30
	// maxRowLines bounds the lines of one row, so that a stray quote cannot swallow a file.
	maxRowLines = 1000
)

// table splits lines into cells. Unlike encoding/csv, it takes a stray quote as
// text without ever letting one hide the rows after it.
type table struct {
	in        *lines
	separator byte
	cells     []cell
	// extra has the further lines that the row in hand spans.
	extra []string
}

func (r *fileReader) readTable(in *lines) error {
	t := &table{in: in}
	names, b, err := r.findHeader(t)
	switch {
	case errors.Is(err, errSnowplow):
		r.summary.Format = "Snowplow TSV"
		return r.readLines(in, r.readSnowplow)
	case err != nil || names == nil:
		return err
	}
	if r.summary.Format = "CSV"; t.separator == '\t' {
		r.summary.Format = "TSV"
	}
	r.clock.file.spreadsheet, r.clock.file.decimalComma = true, t.separator == ';'
	if err := r.checkValues(b, names); err != nil {
		return err
	}
	if t.separator == ';' {
		r.values.usual = numeral.Comma
	}
	width := len(names)
	for width > 0 && names[width-1] == "" {
		width--
	}
	return r.readLines(in, func(line string) error {
		if err := t.split(line); err != nil {
			return err
		}
		if isBlank(t.cells) || repeatsHeader(t.cells, names) {
			return errNoRow
		}
		if len(t.cells) < width || len(t.cells) > len(names) && !isBlank(t.cells[len(names):]) {
			return fmt.Errorf("the row has %d fields, and the header has %d", len(t.cells), len(names))
		}
		err := r.readCells(b, names[:width], t.cells[:width])
		for i := 0; i < len(r.events) && err == nil; i++ {
			if user := r.events[i].User; isRounded(user) {
				err = fmt.Errorf("user %s %w", quote(user), errRounded)
			}
		}
		return err
	})
}

// readCells reads a row whose names have a known binding, which is enough unless its envelope adds to them.
func (r *fileReader) readCells(b *binding, names []string, cells []cell) error {
	if b.preset.reshape == nil {
		return r.readEvent(b, cells)
	}
	r.row.names, r.row.cells = append(r.row.names, names...), append(r.row.cells, cells...)
	return r.readRow(&r.row, b.preset)
}

var errSnowplow = errors.New("the file is Snowplow's TSV")

// findHeader passes over titles to the first line that names the fields, and sets
// the table's separator. An empty file has no names.
func (r *fileReader) findHeader(t *table) ([]string, *binding, error) {
	var best error // about the widest line, which is most likely the header
	for widest, tried := 0, 0; tried < maxTitleLines; {
		line, err := t.in.next()
		switch {
		case errors.Is(err, io.EOF):
			return nil, nil, best
		case err != nil:
			return nil, nil, err
		case strings.TrimSpace(line) == "":
			continue
		}
		if tried++; tried == 1 && strings.ContainsRune(line, 0) {
			return nil, nil, errors.New("it is not CSV, JSON, Parquet or XES; if it is UTF-16 text, give --encoding utf-16le")
		}
		number := t.in.number
		for _, t.separator = range []byte(",;\t|") {
			if t.split(line) != nil {
				continue
			}
			names := make([]string, len(t.cells))
			for i, c := range t.cells {
				names[i] = strings.TrimSpace(c.text)
			}
			b := r.bindTable(names)
			if b.err == nil {
				return names, b, nil
			}
			if len(names) > widest {
				widest, best = len(names), finalError{r.locate(number, b.err)}
			}
			t.in.putBack(t.extra)
		}
		if isSnowplowTSV(line) {
			t.in.putBack([]string{line})
			return nil, nil, errSnowplow
		}
	}
	return nil, nil, best
}

// bindTable is strict about the optional fields too, since all of a table's rows have the same names.
func (r *fileReader) bindTable(names []string) *binding {
	b := r.bind(names, r.preset)
	for i, given := range r.options.Fields.all() {
		if b.err == nil && *given != "" && *given != none && !b.fields[i].bound() {
			b.err = roles[i].missing(*given, newHeader(names))
		}
	}
	return b
}

// split fills cells with the row that starts with line.
func (t *table) split(line string) error {
	t.cells, t.extra = t.cells[:0], t.extra[:0]
	for more := true; more; {
		if len(t.cells) == MaxFields {
			return errTooManyFields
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
		t.cells = append(t.cells, cell{value, text})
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
		if t.extra = append(t.extra, rest); len(t.extra) >= maxRowLines || len(above) > MaxRecordBytes {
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

func isBlank(cells []cell) bool {
	return !slices.ContainsFunc(cells, func(c cell) bool { return strings.TrimSpace(c.text) != "" })
}

// repeatsHeader finds where one file was appended to another.
func repeatsHeader(cells []cell, names []string) bool {
	return slices.EqualFunc(cells, names, func(c cell, name string) bool {
		return strings.TrimSpace(strings.TrimPrefix(c.text, byteOrderMark)) == name
	})
}

var (
	roundedNumber = regexp.MustCompile(`^\d([.,]\d{1,5})?E\+\d\d$`)
	errRounded    = errors.New("was rounded by a spreadsheet: export the column as text, or as a number with all its digits")
)

// isRounded reports whether a number is one of the likes of 1.23457E+15, whose other digits are lost.
func isRounded(number string) bool {
	return len(number) > 4 && number[len(number)-3] == '+' && roundedNumber.MatchString(number)
}
