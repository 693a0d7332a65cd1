package config

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nextwhen/nextwhen/model"
)

// maxWatches keeps a prediction within one Kafka message, and its cost near that of one without.
const maxWatches = 32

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
