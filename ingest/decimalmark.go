package ingest

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/nextwhen/nextwhen/ingest/internal/numeral"
	"github.com/nextwhen/nextwhen/ingest/internal/row"
	"github.com/nextwhen/nextwhen/ingest/internal/survey"
)

// decimalMarks is what one field's numbers have shown of their decimal mark.
type decimalMarks struct {
	// shown is the mark of the first number that told.
	shown numeral.Mark
	// doubtful is the first number that could have either mark, and assumed the mark that it was read by.
	assumed  numeral.Mark
	doubtful string
	// small is set by a whole number below 1000. Beside it, 1,234 is in the thousands.
	small bool
}

func errDecimalMark(text string) error {
	return fmt.Errorf("%s could be a fraction or in the thousands: give --decimal-mark %s or %s", row.Quote(text), DecimalPoint, DecimalComma)
}

// settle returns a numeral's value. On a topic each is read alone, and in a file by the others of its field.
func (v *valueReader) settle(of *namedValue, n numeral.Numeral, text string) (float64, error) {
	switch {
	case v.mark != 0 && n.Shows == v.mark.Other():
		return 0, fmt.Errorf("%s does not fit --decimal-mark", row.Quote(text))
	case v.mark != 0:
		return n.Value(v.mark), nil
	case v.usual == 0 && n.Doubtful == numeral.Comma:
		return 0, errDecimalMark(text)
	case v.usual == 0:
		return n.Value(numeral.Point), nil
	}
	m := &of.marks
	switch {
	case n.Doubtful != 0 && m.assumed == 0:
		m.assumed, m.doubtful = cmp.Or(m.shown, v.usual), strings.Clone(text)
	case n.Shows != 0 && m.shown == 0:
		m.shown = n.Shows
	case n.Doubtful == 0 && len(text) <= 3:
		m.small = true
	}
	if n.Shows != 0 && m.assumed == n.Shows.Other() {
		v.conflict = fmt.Errorf("%s has both %s and %s: %w", row.Quote(of.Field), row.Quote(m.doubtful), row.Quote(text), errDecimalMark(m.doubtful))
	}
	return n.Value(m.assumed), nil
}

// check refuses a file whose numbers were taken to be in the thousands on no evidence.
func (m *decimalMarks) check() error {
	if m.assumed != 0 && m.shown == 0 && !m.small && strings.IndexByte(m.doubtful, byte(m.assumed)) < 0 {
		return errDecimalMark(m.doubtful)
	}
	return nil
}

// learn takes the decimal marks that a file's first rows show, before any of those is read.
func (v *valueReader) learn(sample *survey.Sample) {
	for _, n := range v.named {
		for factor := range strings.SplitSeq(n.Field, "*") {
			for _, c := range sample.Cells(strings.TrimSpace(factor)) {
				if written, ok := n.numeral(c); ok && written.Shows != 0 && !written.Code {
					n.marks.shown = cmp.Or(n.marks.shown, written.Shows)
				}
			}
		}
	}
}
