package profile

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/match"

	"github.com/nextwhen/nextwhen/event"
)

// Debounce folds the repeats of flapping types. The first rule whose pattern
// matches a type gives its window. The zero value folds nothing.
type Debounce []DebounceRule

// DebounceRule gives a window to the types that match a pattern.
type DebounceRule struct {
	Types  string
	Window time.Duration
}

// UnmarshalText reads "30s", which is for every type, or "pattern=30s".
func (r *DebounceRule) UnmarshalText(rule []byte) (err error) {
	types, window := "*", string(rule)
	if at := strings.LastIndexByte(window, '='); at >= 0 {
		types, window = window[:at], window[at+1:]
	}
	r.Types = strings.TrimSpace(types)
	if r.Window, err = time.ParseDuration(strings.TrimSpace(window)); err != nil || r.Window < 0 {
		return fmt.Errorf("%q is not a rule: write it as 30s, or type=30s, in units up to h", rule)
	}
	return nil
}

// folds reports whether e, whose type has the given name, should be left out
// because some entries hold an event of that type less than its window away.
func (d Debounce) folds(entries []event.Entry, e event.Entry, name string) bool {
	at := slices.IndexFunc(d, func(rule DebounceRule) bool { return match.Match(name, rule.Types) })
	if at < 0 {
		return false
	}
	window := d[at].Window.Seconds()
	for _, kept := range slices.Backward(entries) {
		if e.Time.Since(kept.Time) >= window {
			break
		}
		if kept.Type == e.Type && kept.Time.Since(e.Time) < window {
			return true
		}
	}
	return false
}
