//go:build unix

package manual_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/nextwhen/nextwhen/internal/testbed"
)

// terminal runs a page's lines as a reader would, but on free ports.
type terminal struct {
	*testbed.Nextwhen
	t     *testing.T
	shell []string
	// home holds nextwhen, the settings of curl, and what was exported so far.
	home string
	// ports maps each port of the docs to the test's own.
	ports  map[string]string
	server *testbed.Process
}

func newTerminal(t *testing.T, shell []string, env ...string) *terminal {
	term := &terminal{t: t, shell: shell, home: t.TempDir(), ports: map[string]string{}}
	for _, port := range []string{"8642", "19092", "16379"} {
		term.ports[port] = testbed.Port(testbed.FreeAddress(t))
	}
	term.Nextwhen = testbed.NewNextwhen(t, append(env,
		"NEXTWHEN_HTTP_LISTEN=127.0.0.1:"+term.ports["8642"],
		"NEXTWHEN_EMBEDDED_KAFKA_PORT="+term.ports["19092"], "NEXTWHEN_EMBEDDED_REDIS_PORT="+term.ports["16379"],
		"PATH="+term.home+":"+os.Getenv("PATH"), "HOME="+term.home, "TMPDIR="+term.home, "EXPORTS="+filepath.Join(term.home, "exports"))...)
	check(t, os.Symlink(term.Command().Path, filepath.Join(term.home, "nextwhen")))
	check(t, os.WriteFile(filepath.Join(term.home, ".curlrc"), []byte("fail\nshow-error\nnoproxy = *\n"), 0o600))
	check(t, os.WriteFile(filepath.Join(term.home, "exports"), nil, 0o600))
	return term
}

var (
	serves     = regexp.MustCompile(`nextwhen (serve|demo)\b`)
	portNumber = regexp.MustCompile(`\d+$`)
)

// run runs lines that must succeed. A server stays up until the next one starts.
func (term *terminal) run(lines []line) {
	for _, l := range lines {
		term.t.Log(l.place, l.text)
		text := ownServers.ReplaceAllStringFunc(l.text, func(address string) string { return portNumber.ReplaceAllStringFunc(address, term.port) })
		if serves.MatchString(text) {
			term.serve(text)
			continue
		}
		// 141 is SIGPIPE, which head causes.
		output := testbed.Output(term.t, term.command("{ "+text+"; } || test $? = 141 && export -p >\"$EXPORTS\""))
		if strings.HasPrefix(text, "redis-cli") && (strings.TrimSpace(output) == "" || strings.HasPrefix(output, "ERR")) {
			term.t.Errorf("%s: Redis answered %q", l.place, output)
		}
		if strings.Contains(text, "nextwhen replay") {
			testbed.Eventually(term.t, "the replay to be applied", term.caughtUp)
		}
	}
}

// port starts a real server when a line first names it.
func (term *terminal) port(documented string) string {
	if start := map[string]func(testing.TB, ...string) *testbed.Server{"9092": testbed.Kafka, "6379": testbed.Redis}[documented]; term.ports[documented] == "" {
		term.ports[documented] = testbed.Port(start(term.t).Address)
	}
	return term.ports[documented]
}

func (term *terminal) serve(text string) {
	if term.server != nil && term.server.Stop() != 0 {
		term.t.Fatal("the last server did not stop cleanly")
	}
	ready := map[string]string{"serve": "serving", "demo": "what happened"}[serves.FindStringSubmatch(text)[1]]
	term.server = testbed.Start(term.t, ready, func() *exec.Cmd {
		return term.command(serves.ReplaceAllString(strings.TrimSuffix(text, "&"), "exec $0"))
	})
}

func (term *terminal) caughtUp() bool {
	var status struct{ Lag *int }
	check(term.t, json.Unmarshal([]byte(testbed.Output(term.t, term.command("nextwhen status --json"))), &status))
	return status.Lag != nil && *status.Lag == 0
}

func (term *terminal) command(script string) *exec.Cmd {
	cmd := exec.Command(term.shell[0], append(term.shell[1:len(term.shell):len(term.shell)], "-c", `. "$EXPORTS"; `+script)...)
	cmd.Dir, cmd.Env = term.Dir, term.Command().Env
	return cmd
}
