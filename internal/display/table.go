package display

import (
	"io"
	"strings"

	"github.com/rivo/uniseg"
)

// maxCell bounds a cell's characters, so that one huge name cannot widen every row.
const maxCell = 160

// Table writes rows in aligned columns. The first row is the header, if one is
// wanted. Every cell goes through Text, so users' text needs no other care.
func Table(w io.Writer, rows [][]string) error {
	var widths []int
	for _, row := range rows {
		for column, cell := range row {
			if column == len(widths) {
				widths = append(widths, 0)
			}
			widths[column] = max(widths[column], uniseg.StringWidth(Short(cell, maxCell)))
		}
	}
	var out strings.Builder
	for _, row := range rows {
		line := ""
		for column, cell := range row {
			if column == len(row)-1 {
				line += Text(cell)
				break
			}
			cell = Short(cell, maxCell)
			line += cell + strings.Repeat(" ", 2+widths[column]-uniseg.StringWidth(cell))
		}
		out.WriteString(strings.TrimRight(line, " ") + "\n")
	}
	_, err := io.WriteString(w, out.String())
	return err
}
