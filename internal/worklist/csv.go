package worklist

import (
	"bytes"
	"encoding/csv"
	"math"
	"strconv"

	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/internal/output"
)

// csvEncoder writes rows, for one goroutine. Numbers have the digits of the JSON record, and what is null there is empty here.
type csvEncoder struct {
	columns []Column
	cell    bytes.Buffer
	quoter  *csv.Writer
}

func newCSV(columns []Column) *csvEncoder {
	c := &csvEncoder{columns: columns}
	c.quoter = csv.NewWriter(&c.cell)
	return c
}

func (c *csvEncoder) appendHeader(dst []byte) []byte {
	for _, column := range c.columns {
		dst = append(c.appendText(dst, column.Name), ',')
	}
	return append(dst[:len(dst)-1], '\n')
}

func (c *csvEncoder) appendRow(dst []byte, r *output.Record) []byte {
	for i := range c.columns {
		switch column := &c.columns[i]; {
		case column.Text != nil:
			dst = c.appendText(dst, display.Cell(column.Text(r)))
		case column.Flag != nil:
			dst = strconv.AppendBool(dst, column.Flag(r))
		case column.Time != nil:
			if t := column.Time(r); t != nil {
				dst = ingest.AppendTime(dst, *t, r.Event.Undated)
			}
		default:
			if x := column.Number(r); !math.IsNaN(x) && !math.IsInf(x, 0) {
				dst = output.AppendNumber(dst, x)
			}
		}
		dst = append(dst, ',')
	}
	return append(dst[:len(dst)-1], '\n')
}

func (c *csvEncoder) appendText(dst []byte, text string) []byte {
	c.cell.Reset()
	_ = c.quoter.Write([]string{text}) // a bytes.Buffer cannot fail
	c.quoter.Flush()
	return append(dst, c.cell.Bytes()[:c.cell.Len()-1]...)
}
