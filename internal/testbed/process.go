//go:build unix

// Package testbed runs nextwhen, Redis and Apache Kafka as real processes for
// tests, on free loopback ports. Each is killed when its test ends.
package testbed

import (
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// patience bounds every wait. It is long, because only a failing test reaches it.
const patience = 5 * time.Minute

// Eventually waits until ready returns true, and fails the test if it never does.
func Eventually(t testing.TB, what string, ready func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !ready(); time.Sleep(25 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// FreeAddress returns a loopback host:port on which nothing listens.
func FreeAddress(t testing.TB) string {
	t.Helper()
	for {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		must(t, err)
		address := listener.Addr().String()
		must(t, listener.Close())
		if _, again := handedOut.LoadOrStore(address, true); !again {
			return address
		}
	}
}

// handedOut holds the addresses given so far, which may not be listened on yet.
var handedOut sync.Map

// Port returns the port of a host:port.
func Port(address string) string { return address[strings.LastIndex(address, ":")+1:] }

// Process is a program that a test can stop, kill, pause and start again.
// Its methods are for the test's own goroutine.
type Process struct {
	t       testing.TB
	command func() *exec.Cmd
	// ready is what the program prints once it serves.
	ready  string
	log    string
	cmd    *exec.Cmd
	exited chan struct{}
}

// Start runs a command in the background, and waits until it prints ready, which
// may be empty. If the test fails, it shows the end of the output.
func Start(t testing.TB, ready string, command func() *exec.Cmd) *Process {
	t.Helper()
	p := &Process{t: t, command: command, ready: ready, log: filepath.Join(t.TempDir(), "output")}
	t.Cleanup(func() {
		if p.exited == nil {
			return
		}
		p.Kill()
		if output := p.Output(); t.Failed() {
			t.Logf("the output of %s ends:\n%s", p.cmd, output[max(0, len(output)-4000):])
		}
	})
	p.Restart()
	return p
}

// Restart starts the program again after it has ended, and waits until it is ready.
func (p *Process) Restart() {
	p.t.Helper()
	log, err := os.OpenFile(p.log, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	must(p.t, err)
	defer log.Close()
	earlier := len(p.Output())
	cmd, exited := p.command(), make(chan struct{})
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = log, log, dieWithParent()
	must(p.t, cmd.Start())
	p.cmd, p.exited = cmd, exited
	go func() {
		_ = cmd.Wait() // Wait reports the status
		close(exited)
	}()
	p.await(p.ready, earlier)
}

// Await waits until the program has printed text, and fails if it ends first.
func (p *Process) Await(text string) {
	p.t.Helper()
	p.await(text, 0)
}

func (p *Process) await(text string, from int) {
	p.t.Helper()
	Eventually(p.t, p.cmd.String()+" to print "+text, func() bool {
		running := p.Running()
		found := strings.Contains(p.Output()[from:], text)
		if !found && !running {
			p.t.Fatalf("%s ended without printing %q", p.cmd, text)
		}
		return found
	})
}

// Output returns all that the program has printed, over all its starts.
func (p *Process) Output() string {
	output, err := os.ReadFile(p.log)
	must(p.t, err)
	return string(output)
}

// PID returns the id of the latest process.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Running reports whether the program has not ended.
func (p *Process) Running() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Wait waits for the program to end, and returns its exit status: -1 if a signal ended it.
func (p *Process) Wait() int {
	p.t.Helper()
	Eventually(p.t, p.cmd.String()+" to end", func() bool { return !p.Running() })
	return p.cmd.ProcessState.ExitCode()
}

// Stop sends SIGTERM, and returns the exit status.
func (p *Process) Stop() int {
	p.t.Helper()
	p.signal(syscall.SIGTERM)
	return p.Wait()
}

// Kill sends SIGKILL, and waits for the end.
func (p *Process) Kill() {
	p.signal(syscall.SIGKILL)
	<-p.exited
}

// Pause freezes the program with SIGSTOP.
func (p *Process) Pause() { p.signal(syscall.SIGSTOP) }

// Resume undoes Pause.
func (p *Process) Resume() { p.signal(syscall.SIGCONT) }

func (p *Process) signal(signal syscall.Signal) {
	_ = p.cmd.Process.Signal(signal) // it fails only when the program has already ended
}

// Output runs a command to its end, and returns its standard output. It must succeed.
func Output(t testing.TB, cmd *exec.Cmd) string {
	t.Helper()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = &stdout, &stderr, dieWithParent()
	must(t, cmd.Start())
	defer time.AfterFunc(patience, func() { _ = cmd.Process.Kill() }).Stop()
	if err := cmd.Wait(); err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return stdout.String()
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
