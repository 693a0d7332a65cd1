package kernel_test

import (
	"os"
	"strings"
	"testing"

	"github.com/nextwhen/nextwhen/internal/model/kernel"
)

// Without this, a run under emulation could pass by comparing the Go twin with itself.
func TestTheProcessorRunsTheSetsThatItShould(t *testing.T) {
	want := os.Getenv("TEST_KERNEL_SETS")
	if want == "" {
		t.Skip("TEST_KERNEL_SETS does not say what this processor has")
	}
	if got := strings.Join(kernel.Sets(), ","); got != want {
		t.Errorf("the sets are %s, want %s", got, want)
	}
}
