//go:build unix

package web_test

import (
	"fmt"
	"math"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/internal/testbed"
)

func TestMetricsShowAFallInVolume(t *testing.T) {
	t.Parallel()
	s := serve(t, "model: {family: markov}")
	// Thirty events an hour for half a day, and then none for an hour.
	var records []string
	for i := range 360 {
		at := time.Now().Add(-time.Hour - time.Duration(i)*2*time.Minute)
		records = append(records, fmt.Sprintf(`{"user":"u%d","type":"pay","time":%q}`, i, at.Format(time.RFC3339)))
	}
	s.produce(records...)
	var series map[string]float64
	hour := func(name string) float64 { return series["volume_"+name+`_events{within="1h"}`] }
	testbed.Eventually(t, "the volume", func() bool {
		_, series = s.scrape()
		return hour("expected") > 0
	})
	if hour("actual") != 0 || math.Abs(hour("expected")-30) > 3 || hour("p10") < 15 || hour("p90") < hour("p10") {
		t.Errorf("%v came, and %v were expected: %v to %v", hour("actual"), hour("expected"), hour("p10"), hour("p90"))
	}
	if _, shown := series[`volume_expected_events{within="1d"}`]; shown {
		t.Error("a day is forecast from half of one")
	}
}
