package worklist

import (
	"bytes"
	"encoding/csv"
	"math"

	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/internal/output"
)

// CSV writes rows, for one goroutine. Numbers have the digits of the JSON record, and what is null there is empty here.
type CSV struct {
	columns []Column
	cell    bytes.Buffer
	quoter  *csv.Writer
}

// NewCSV returns a writer of some columns.
func NewCSV(columns []Column) *CSV {
	c := &CSV{columns: columns}
	c.quoter = csv.NewWriter(&c.cell)
	return c
}

// AppendHeader appends the line of names.
func (c *CSV) AppendHeader(dst []byte) []byte {
	for _, column := range c.columns {
		dst = append(c.appendText(dst, column.Name), ',')
	}
	return append(dst[:len(dst)-1], '\n')
}

// AppendRow appends a record's line.
func (c *CSV) AppendRow(dst []byte, r *output.Record) []byte {
	for i := range c.columns {
		switch column := &c.columns[i]; {
		case column.Untrusted:
			dst = c.appendText(dst, display.Cell(column.Text(r)))
		case column.Text != nil:
			dst = append(dst, column.Text(r)...)
		default:
			if x := column.Number(r); !math.IsNaN(x) && !math.IsInf(x, 0) {
				dst = output.AppendNumber(dst, x)
			}
		}
		dst = append(dst, ',')
	}
	return append(dst[:len(dst)-1], '\n')
}

func (c *CSV) appendText(dst []byte, text string) []byte {
	c.cell.Reset()
	_ = c.quoter.Write([]string{text}) // a bytes.Buffer cannot fail
	c.quoter.Flush()
	return append(dst, c.cell.Bytes()[:c.cell.Len()-1]...)
}
