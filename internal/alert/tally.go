package alert

import "slices"

// Tally counts what has come of one input log.
type Tally struct {
	// Heard counts its records.
	Heard int64 `json:"heard,omitempty"`
	// Late counts the users who were overdue after an event from it. Of those, Back came back before their alert, and Alerted did not.
	Late    int64 `json:"late,omitempty"`
	Back    int64 `json:"back,omitempty"`
	Alerted int64 `json:"alerted,omitempty"`
}

func (t Tally) plus(other Tally) Tally {
	return Tally{t.Heard + other.Heard, t.Late + other.Late, t.Back + other.Back, t.Alerted + other.Alerted}
}

func (t Tally) missing() int64 { return max(0, t.Late-t.Back-t.Alerted) }

// Tallies are by the name of a log.
type Tallies map[string]Tally

// Add adds to a log's tally.
func (t Tallies) Add(log string, more Tally) { t[log] = t[log].plus(more) }

// since returns what was added after an earlier reading. A count that has started again adds nothing.
func (t Tallies) since(earlier Tallies) Tallies {
	added := make(Tallies, len(t))
	for log, now := range t {
		then := earlier[log]
		added[log] = Tally{max(0, now.Heard-then.Heard), max(0, now.Late-then.Late), max(0, now.Back-then.Back), max(0, now.Alerted-then.Alerted)}
	}
	return added
}

func (t Tallies) sum() (all Tally) {
	for _, tally := range t {
		all = all.plus(tally)
	}
	return all
}

// silent returns, in order, the logs that have brought next to nothing while at least some of their users stay away, and the number of those.
func (t Tallies) silent(least int64) (logs []string, users int64) {
	for log, tally := range t {
		if away := tally.Late - tally.Back; away >= least && 2*tally.Heard <= away {
			logs, users = append(logs, log), users+away
		}
	}
	slices.Sort(logs)
	return logs, users
}
