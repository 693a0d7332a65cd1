//go:build unix

package web_test

import (
	"cmp"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

// line lists all that a row or a sentence of the page should say: texts, and numbers as a command gave them.
type line []any

// object is a command's JSON.
type object map[string]any

func (o object) object(key string) object { return o[key].(map[string]any) }

func (o object) number(key string) float64 { return o[key].(float64) }

func (o object) list(key string) (items []object) {
	all, _ := o[key].([]any)
	for _, item := range all {
		items = append(items, item.(map[string]any))
	}
	return items
}

func (s *site) json(args ...string) object {
	s.t.Helper()
	return decode[object](s.t, s.run(append(args, "--json")...))
}

func lines(items []object, each func(object) line) (all []line) {
	for _, item := range items {
		all = append(all, each(item))
	}
	return all
}

// local is a command's time, as the browser's zone has it.
func local(value any) string {
	there := time.FixedZone(zone, (5*60+45)*60)
	at := must(time.Parse(time.RFC3339Nano, value.(string))).In(there)
	return strings.TrimPrefix(at.Format(time.DateTime), time.Now().In(there).Format(time.DateOnly+" "))
}

var (
	figure = regexp.MustCompile(`([<>]?)([-−]?)\b(\d[\d,]*)(?:\.(\d+))?(?:e([-+]\d+))?(%| (?:points|ms|s|min|h|d)\b)?`)
	units  = map[string]float64{"": 1, "%": 0.01, " points": 0.01, " ms": 1e-3, " s": 1, " min": 60, " h": 3600, " d": 86400}
)

// rounds reports whether a figure, as matched, is a value rounded to the digits that it shows.
func rounds(match []string, value float64) bool {
	unit := units[match[6]] * math.Pow10(must(strconv.Atoi(cmp.Or(match[5], "0"))))
	shown := unit * must(strconv.ParseFloat(strings.ReplaceAll(match[3], ",", "")+"."+match[4], 64))
	if match[2] != "" {
		shown = -shown
	}
	switch {
	case match[0] == "0":
		return value == 0
	case match[1] == "<":
		return value < shown
	case match[1] == ">":
		return value > shown
	}
	return math.Abs(shown-value) <= 0.5001*unit*math.Pow10(-len(match[4]))
}

// says returns an error unless a text has the line's parts in order, and no other figure. A nil part is not shown.
func (l line) says(text string) error {
	rest := text
	for _, part := range l {
		at, found := figure.FindStringIndex(rest), true
		switch part := part.(type) {
		case string:
			var before string
			before, rest, found = strings.Cut(rest, part)
			found = found && !figure.MatchString(before)
		case float64:
			if found = at != nil && rounds(figure.FindStringSubmatch(rest), part); found {
				rest = rest[at[1]:]
			}
		}
		if !found {
			return fmt.Errorf("%q lacks %v, of %v", text, part, l)
		}
	}
	if figure.MatchString(rest) {
		return fmt.Errorf("%q has more figures than %v", text, l)
	}
	return nil
}

func (b *browser) rows(key string) []string {
	return evaluate[[]string](b, "[...document.querySelectorAll(%q)].map(row => [...row.cells].map(cell => cell.textContent).join(' | '))", card(key)+" tbody tr")
}

// wantRows waits for a card's tables to hold just these rows.
func (b *browser) wantRows(key string, want ...line) {
	b.t.Helper()
	if len(want) == 0 {
		b.t.Fatalf("the command gave nothing to compare %s with", key)
	}
	b.eventually(func() error {
		rows := b.rows(key)
		if len(rows) != len(want) {
			return fmt.Errorf("%s has the rows %q, want %v", key, rows, want)
		}
		for i, row := range rows {
			if err := want[i].says(row); err != nil {
				return fmt.Errorf("%s: %w", key, err)
			}
		}
		return nil
	})
}

func (b *browser) wantText(selector string, want ...any) {
	b.t.Helper()
	b.eventually(func() error { return line(want).says(b.text(selector)) })
}
