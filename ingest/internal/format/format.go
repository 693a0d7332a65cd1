// Package format splits files into records, whose format and compression their content tells.
// It knows nothing of events: its caller says what makes a good header.
package format

import (
	"fmt"

	"github.com/nextwhen/nextwhen/ingest/internal/row"
)

// Reader reads one file.
type Reader struct {
	// Encoding names the character set of text without a byte order mark. Empty is UTF-8.
	Encoding string
	// Score counts the parts of an event that are among some names, up to FullScore.
	Score func(names []string) int
	// IsEnvelope reports whether records with these members must keep their nested ones whole.
	IsEnvelope func(names []string) bool
	// Visit takes each record, which is valid only during the call, though its texts last.
	Visit func(*Record) error
	// Progress is told how many more bytes have been read.
	Progress func(bytes int64)

	// Format is the name of the file's format, once that is known.
	Format string
	// Notes say what was passed over.
	Notes []string
}

// FullScore is that of names with a user, a type and a time.
const FullScore = 3

// Record is one of: a header, a row, a text to be parsed, or the reason why a row is bad.
type Record struct {
	// Line counts from 1. In a Parquet file or a workbook, it counts rows.
	Line int
	// Table is set for a header, and for the rows under it.
	Table    *Table
	IsHeader bool
	Row      row.Row
	// JSON and Snowplow are texts of those formats.
	JSON, Snowplow string
	Err            error
	// Continued is set if the next record is a further element of the same row's list.
	Continued bool
}

// Table describes rows that have the same names.
type Table struct {
	Names []string
	// Headerless is set if the names are made up: column1, column2 and so on.
	Headerless bool
	// Spreadsheet is set if one may have written the table, and Semicolons if those separate its cells.
	Spreadsheet, Semicolons bool
	// Needed may be set by whoever visits the header, and narrowed later. Other cells may then be left absent.
	Needed []bool
}

// LineError ends the reading of a file at a line.
type LineError struct {
	Line int
	Err  error
}

func (e *LineError) Error() string { return fmt.Sprintf("line %d: %v", e.Line, e.Err) }
