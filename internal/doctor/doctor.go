// Package doctor checks settings, servers and a sample of the input, and says
// what to fix. It changes nothing.
package doctor

import (
	"fmt"
	"slices"
)

// Verdict is how a check came out.
type Verdict string

// The verdicts. Only Failed stops nextwhen from working.
const (
	OK      Verdict = "ok"
	Warning Verdict = "warning"
	Failed  Verdict = "failed"
)

// Check is one finding.
type Check struct {
	Subject string  `json:"subject"`
	Verdict Verdict `json:"verdict"`
	Detail  string  `json:"detail"`
}

// Report is all that was found.
type Report struct {
	Checks []Check `json:"checks"`
	// Samples has one for each source that held events.
	Samples []*Sample `json:"samples"`
}

// Failed reports whether any check did.
func (r *Report) Failed() bool {
	return slices.ContainsFunc(r.Checks, func(c Check) bool { return c.Verdict == Failed })
}

func (r *Report) add(subject string, verdict Verdict, format string, args ...any) {
	r.Checks = append(r.Checks, Check{subject, verdict, fmt.Sprintf(format, args...)})
}
