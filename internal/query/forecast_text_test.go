package query_test

import (
	"strings"
	"testing"

	"github.com/nextwhen/nextwhen/internal/query"
)

func TestAForecastSaysWhenItsRolloutsAreTooFew(t *testing.T) {
	for standardError, warns := range map[query.Number]bool{0.045: true, 0.004: false} {
		forecast := query.Forecast{Within: []query.Horizon{{Seconds: 60, Rollouts: 20, Types: []query.TypeForecast{{Type: "pay", P: 0.95, Source: "rollouts", PError: standardError}}}}}
		var text strings.Builder
		if err := forecast.WriteText(&text); err != nil {
			t.Fatal(err)
		}
		if strings.Contains(text.String(), "may be off") != warns || strings.Contains(text.String(), "off by 9 points") != warns {
			t.Errorf("with an error of %v:\n%s", standardError, &text)
		}
	}
}
