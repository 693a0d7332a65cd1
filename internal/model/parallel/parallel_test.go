package parallel_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/nextwhen/nextwhen/internal/model/parallel"
)

func TestAHelpersPanicReachesTheCaller(t *testing.T) {
	defer func() {
		if cause := fmt.Sprint(recover()); !strings.HasPrefix(cause, "out of range\n") {
			t.Errorf("recovered %q", cause)
		}
	}()
	failing := make(chan struct{})
	parallel.For(2, 2, func(worker, _ int) {
		if worker == 0 {
			<-failing
			return
		}
		close(failing)
		panic("out of range")
	})
}
