//go:build unix

package testbed

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// asNextwhen is set for a test binary that is to be nextwhen instead.
const asNextwhen = "TESTBED_AS_NEXTWHEN"

var mainWasCalled bool

// Main is the TestMain of a package that runs nextwhen: testbed.Main(m, cli.Main).
// The test binary then doubles as nextwhen, so nothing more is built, and
// -race, build tags and the test cache all cover it.
func Main(m *testing.M, nextwhen func()) {
	if os.Getenv(asNextwhen) != "" {
		nextwhen()
	}
	mainWasCalled = true
	os.Exit(m.Run())
}

// Nextwhen runs nextwhen in a directory of its own, with no settings but Env.
type Nextwhen struct {
	t   testing.TB
	Dir string
	// Env holds NAME=VALUE pairs.
	Env []string
}

// NewNextwhen returns a runner with the given NAME=VALUE variables.
func NewNextwhen(t testing.TB, env ...string) *Nextwhen {
	t.Helper()
	if !mainWasCalled {
		t.Fatal("TestMain must call testbed.Main")
	}
	return &Nextwhen{t: t, Dir: t.TempDir(), Env: env}
}

// Command returns a command that is not yet started.
func (n *Nextwhen) Command(args ...string) *exec.Cmd {
	self, err := os.Executable()
	must(n.t, err)
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "NEXTWHEN_") })
	cmd := exec.Command(self, args...)
	cmd.Dir, cmd.Env = n.Dir, slices.Concat(inherited, n.Env, []string{asNextwhen + "=1", "GORACE=halt_on_error=1 atexit_sleep_ms=0"})
	return cmd
}

// Run runs a command that must succeed, and returns its standard output.
func (n *Nextwhen) Run(args ...string) string {
	n.t.Helper()
	return Output(n.t, n.Command(args...))
}

// Start runs a command in the background.
func (n *Nextwhen) Start(args ...string) *Process {
	n.t.Helper()
	return Start(n.t, "", func() *exec.Cmd { return n.Command(args...) })
}
