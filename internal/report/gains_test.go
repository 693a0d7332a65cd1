package report_test

import (
	"strings"
	"testing"

	"github.com/nextwhen/nextwhen/internal/report"
	"github.com/nextwhen/nextwhen/model"
)

func TestUselessAndLeakingAttributesStandOut(t *testing.T) {
	var text strings.Builder
	err := report.WriteGains(&text, []model.AttributeGain{{Name: "noise"}, {Name: "luck", Gain: 0.001, Error: 0.001, Used: true}, {Name: "plan", Gain: 0.03, Used: true}, {Name: "verdict", Gain: 0.9, Used: true}})
	lines := strings.Split(strings.TrimSpace(text.String()), "\n")
	if err != nil || len(lines) != 7 {
		t.Fatalf("got %q: %v", &text, err)
	}
	for i, want := range [][2]string{{"verdict", "happens?"}, {"plan", "0.0000"}, {"luck", "from chance"}, {"noise", "only watches read it"}} {
		if line := strings.TrimSpace(lines[3+i]); !strings.HasPrefix(line, want[0]) || !strings.HasSuffix(line, want[1]) {
			t.Errorf("row %d is %q", i+1, line)
		}
	}
}
