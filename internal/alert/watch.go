package alert

import (
	"hash/crc32"
	"math"
	"slices"

	"github.com/nextwhen/nextwhen/internal/output"
	"github.com/nextwhen/nextwhen/model"
)

// watchName ends the ids of a watch's alerts, and its checksum names the watch in a user's state.
type watchName struct {
	text string
	key  uint32
}

func nameWatches(kind Kind, watches []model.Watch) (names []watchName) {
	for _, w := range watches {
		text := output.AppendNumber([]byte("/"+string(kind)+"/"+w.Type+":"), w.Seconds)
		text = output.AppendNumber(append(text, ':'), w.Threshold)
		names = append(names, watchName{string(text), crc32.ChecksumIEEE(text)})
	}
	return names
}

// crossings alerts for each watch that a prediction takes to its threshold. One that is
// held back, by the cool-down or by a backlog, alerts at a later event if it is still there.
func (a *Alerter) crossings(record *output.Record, timeliness Timeliness) {
	now, pause := a.profile.Last().Time, math.Inf(1)
	if entries := a.profile.Entries; len(entries) > 1 {
		pause = now.Since(entries[len(entries)-2].Time)
	} else if a.profile.Dropped > 0 {
		pause = now.Since(a.profile.Before)
	}
	a.kept = a.kept[:0]
	for i, watched := range record.Prediction.Watched {
		if watched.Threshold == 0 {
			continue
		}
		last, cooling := watchState{key: a.watches[i].key}, false
		if at := slices.IndexFunc(a.state.watches, func(w watchState) bool { return w.key == last.key }); at >= 0 {
			last = a.state.watches[at]
			cooling = now.Since(last.at) < a.options.Cooldown.Seconds()
			// After a pause longer than the watch's horizon, the last chance is out of date.
			last.above = last.above && (record.Late || pause <= watched.Seconds)
		}
		switch {
		case watched.P < watched.Threshold:
			last.above = false
		case last.above || cooling || math.IsNaN(watched.P):
		case timeliness == Rebuilt:
			last.above, last.at = true, now
		case timeliness == Stale:
			a.Sink.Withhold(Watch)
		default:
			last.above, last.at = true, now
			text := a.begin(Watch, a.watches[i].text, record.ID, record.Model, a.profile.Last())
			text = output.AppendNumber(append(output.AppendString(append(text, `"type":`...), watched.Type), `,"seconds":`...), watched.Seconds)
			a.raise(Watch, output.AppendNumber(append(output.AppendNumber(append(text, `,"p":`...), watched.P), `,"threshold":`...), watched.Threshold))
		}
		if last.above || cooling {
			a.kept = append(a.kept, last)
		}
	}
	a.state.watches = append(a.state.watches[:0], a.kept...)
}
