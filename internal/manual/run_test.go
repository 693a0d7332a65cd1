//go:build unix

package manual_test

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nextwhen/nextwhen/internal/cli"
	"github.com/nextwhen/nextwhen/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m, cli.Main) }

var (
	// clients are run only on lines that address the test's own servers.
	clients = []string{"curl", "redis-cli", "kcat"}
	// A line that starts with another program, such as go or docker, is not run.
	starters = append([]string{"nextwhen", "export", "echo", "cat"}, clients...)
	// basics are on every machine.
	basics = []string{"nextwhen", "export", "echo", "cat", "head", "grep"}

	ownServers   = regexp.MustCompile(`(\w+://)?(localhost|127\.0\.0\.1):(8642|19092|16379|9092|6379)\b|-p 16379\b`)
	realServers  = regexp.MustCompile(`:(9092|6379)\b`)
	otherServers = regexp.MustCompile(`://|:\d{4,5}([\s,/"']|$)`)
	follows      = regexp.MustCompile(`nextwhen tail\b`)
)

// runnable returns the lines of a page that a reader could paste, in order.
func (p page) runnable() (lines []line) {
	for _, b := range p.blocks {
		for _, l := range b.commands() {
			all := programs(l.text)
			aimless := slices.ContainsFunc(all, func(words []string) bool {
				return slices.Contains(clients, words[0]) && !ownServers.MatchString(strings.Join(words, " "))
			})
			endless := follows.MatchString(l.text) && !strings.Contains(l.text, "--count")
			elsewhere := otherServers.MatchString(ownServers.ReplaceAllString(l.text, ""))
			if !b.notRun && len(all) > 0 && slices.Contains(starters, all[0][0]) && !aimless && !endless && !elsewhere {
				lines = append(lines, l)
			}
		}
	}
	return lines
}

// This leaves out the lines that need other tools or servers, and fits only roughly.
func TestTheReadmeRuns(t *testing.T) {
	if testing.Short() {
		t.Skip("it fits models on the README's full-size files")
	}
	lines := slices.DeleteFunc(pages(t)[0].runnable(), func(l line) bool {
		return realServers.MatchString(l.text) || strings.Contains(l.text, "nextwhen demo") ||
			slices.ContainsFunc(programs(l.text), func(words []string) bool { return !slices.Contains(basics, words[0]) })
	})
	if len(lines) < 5 {
		t.Fatalf("found only %v", lines)
	}
	newTerminal(t, []string{"sh"}, quickFits).run(lines)
}

const quickFits = "NEXTWHEN_MODEL_PASSES=0.1"

var bash = []string{"bash", "-o", "pipefail"}

func TestRealReadmeRunsAsItStands(t *testing.T) {
	testbed.NeedRealServers(t)
	t.Parallel()
	newTerminal(t, bash).run(pages(t)[0].runnable())
}

var (
	csvFile = regexp.MustCompile(`\b\w+\.csv\b`)
	// usesStream matches the lines that may need a running serve.
	usesStream = regexp.MustCompile(`nextwhen (replay|tail|status|retrain|models|backfill|user|theta)\b|curl|redis-cli|kcat`)
)

// Each page starts with a simulated shop as every CSV file that it names, and its model as shop.model.
func TestRealPagesRun(t *testing.T) {
	testbed.NeedRealServers(t)
	t.Parallel()
	shop := testbed.NewNextwhen(t, quickFits)
	shop.Run("simulate", "shop", "--users", "200", "--start", "2026-01-05", "-o", "events.csv")
	shop.Run("train", "events.csv", "-o", "shop.model")
	for _, p := range pages(t)[1:] {
		name, lines := filepath.Base(p.path), p.runnable()
		// The reference's examples stand alone, on files and versions of the reader's.
		if name == "commands.md" || len(lines) == 0 {
			continue
		}
		t.Run(name, func(t *testing.T) {
			term := newTerminal(t, bash, quickFits)
			provide := func(from, to string) {
				content, err := os.ReadFile(filepath.Join(shop.Dir, from))
				check(t, err)
				check(t, os.WriteFile(filepath.Join(term.Dir, to), content, 0o600))
			}
			provide("shop.model", "shop.model")
			provide("events.csv", "events.csv")
			for _, l := range lines {
				for _, file := range csvFile.FindAllString(l.text, -1) {
					provide("events.csv", file)
				}
			}
			first := slices.IndexFunc(lines, func(l line) bool {
				return serves.MatchString(l.text) || usesStream.MatchString(l.text) && !strings.Contains(l.text, "--model")
			})
			if first >= 0 && !serves.MatchString(lines[first].text) {
				term.run([]line{{"nextwhen serve", name}, {"nextwhen models import shop.model", name}, {"nextwhen replay events.csv", name}})
			}
			term.run(lines)
		})
	}
}
