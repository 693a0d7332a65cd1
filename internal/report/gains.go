package report

import (
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/model"
)

// suspectGain is the gain, in nats per event, past which an attribute may well have been filled in afterwards.
const suspectGain = 0.25

// WriteGains writes what each attribute gains, largest first, for a terminal. It writes nothing if there are none.
func WriteGains(w io.Writer, gains []model.AttributeGain) error {
	if len(gains) == 0 {
		return nil
	}
	rows := [][]string{{"attribute", "kind", "gain", "±", ""}}
	for _, g := range slices.SortedStableFunc(slices.Values(gains), func(a, b model.AttributeGain) int { return cmp.Compare(b.Gain, a.Gain) }) {
		note := ""
		switch {
		case !g.Used:
			note = "no help here; only watches read it"
		case g.Gain <= 2*g.Error:
			note = "too small to tell from chance"
		case g.Gain > suspectGain:
			note = "very large: is it known when the event happens?"
		}
		rows = append(rows, []string{g.Name, g.Kind, fmt.Sprintf("%.4f", g.Gain), fmt.Sprintf("%.4f", g.Error), note})
	}
	fmt.Fprint(w, "\nWhat each attribute adds to the others, in held-out log-likelihood of the next event:\n\n")
	return display.Table(w, rows)
}
