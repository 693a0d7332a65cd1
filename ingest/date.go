package ingest

import (
	"fmt"
	"strings"
	"time"

	"github.com/nextwhen/nextwhen/event"
)

// DateOrder says which comes first in a date that ends with its year. If it is
// empty, a file must settle the order itself.
type DateOrder string

// The values of DateOrder.
const (
	DayFirst   DateOrder = "dmy"
	MonthFirst DateOrder = "mdy"
)

func (c *clock) fromDate(text string) (reading, error) {
	t, err := time.Parse(time.RFC3339, text)
	if err != nil {
		t, err = time.ParseInLocation(time.DateTime, strings.NewReplacer("/", "-", "T", " ").Replace(text), c.zone)
	}
	if err != nil {
		return reading{}, fmt.Errorf("time %s is neither a date nor a number", quote(text))
	}
	return reading{time: event.FromTime(t)}, nil
}
