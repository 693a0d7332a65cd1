package config

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/nextwhen/nextwhen/model"
)

// These keep a prediction within one Kafka message, whatever its types are called, and its cost near that of a plain one.
const maxWatches, maxTop, maxHorizons = 32, 100, 100

// CheckQuery returns an error if a query asks for too much.
func CheckQuery(q model.Query) (err error) {
	if q.Top < 0 || q.Top > maxTop {
		err = fmt.Errorf("output.top must be from 0 to %d", maxTop)
	}
	if len(q.Within) > maxHorizons || slices.ContainsFunc(q.Within, func(seconds float64) bool { return seconds <= 0 }) {
		err = errors.Join(err, fmt.Errorf("output.within takes at most %d horizons, each above 0", maxHorizons))
	}
	if len(q.Watch)+len(q.Deadlines) > maxWatches {
		err = errors.Join(err, fmt.Errorf("output.watch and output.deadline take at most %d watches and deadlines in all", maxWatches))
	}
	return err
}

// ParseWatches reads watches and deadlines as settings write them.
func ParseWatches(watchTexts, deadlineTexts []string) (watches []model.Watch, deadlines []model.Deadline, err error) {
	for i, text := range slices.Concat(watchTexts, deadlineTexts) {
		var w watch
		if err := w.UnmarshalText([]byte(text)); err != nil {
			return nil, nil, err
		} else if i < len(watchTexts) {
			watches = append(watches, model.Watch(w))
		} else {
			deadlines = append(deadlines, model.Deadline(w))
		}
	}
	return watches, deadlines, nil
}

// watch is a model.Watch as users write it: type:time or type:time:threshold.
type watch model.Watch

// UnmarshalText reads from the right, since a type may hold colons.
func (w *watch) UnmarshalText(text []byte) error {
	parts := strings.Split(string(text), ":")
	*w = watch{}
	if threshold, err := strconv.ParseFloat(parts[len(parts)-1], 64); err == nil && len(parts) > 2 {
		if !(threshold > 0 && threshold <= 1) {
			return fmt.Errorf("the threshold of %q must be above 0 and at most 1", text)
		}
		w.Threshold, parts = threshold, parts[:len(parts)-1]
	}
	within, err := ParseDuration(parts[len(parts)-1])
	w.Type, w.Seconds = strings.Join(parts[:len(parts)-1], ":"), within.Seconds()
	if err != nil || within == 0 || w.Type == "" {
		return fmt.Errorf("%q is not a watch or a deadline: write type:time or type:time:threshold, such as purchase:24h:0.3", text)
	}
	return nil
}

func (w watch) String() string {
	text := w.Type + ":" + FormatDuration(time.Duration(w.Seconds*1e9))
	if w.Threshold > 0 {
		text += fmt.Sprint(":", w.Threshold)
	}
	return text
}
