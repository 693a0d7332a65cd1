//go:build unix

package deploy_test

import (
	"encoding/json"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/metrics"
	"github.com/nextwhen/nextwhen/internal/testbed"
)

const (
	chart     = "helm/nextwhen"
	alerts    = chart + "/monitoring/alerts.yaml"
	dashboard = chart + "/monitoring/dashboard.json"
)

func TestEveryMetricAndVariableExists(t *testing.T) {
	known := append(metrics.Names(), config.FileEnv)
	for _, s := range config.Settings() {
		known = append(known, s.Env())
	}
	names, found := regexp.MustCompile(`\b(nextwhen_[a-z0-9_]+|NEXTWHEN_[A-Z_]+)`), 0
	check(t, filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() || filepath.Ext(path) == ".go" {
			return err
		}
		for _, name := range names.FindAllString(read(t, path), -1) {
			if found++; !slices.Contains(known, strings.TrimSuffix(name, "_bucket")) {
				t.Errorf("%s names %s, which does not exist", path, name)
			}
		}
		return nil
	}))
	if found == 0 {
		t.Error("no name was found")
	}
}

func TestEveryAlertIsTestedAndDocumented(t *testing.T) {
	tests, docs := read(t, "testdata/alerts_test.yaml"), read(t, "../docs/deploy.md")
	rules := regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(read(t, alerts), -1)
	if documented := strings.Count(docs, "\n| `Nextwhen"); documented != len(rules) {
		t.Errorf("there are %d rules, and %d in the docs", len(rules), documented)
	}
	for _, rule := range rules {
		fires := regexp.MustCompile(`alertname: ` + rule[1] + `\s+exp_alerts`).MatchString(tests)
		silent := strings.Contains(tests, "alertname: "+rule[1]+"}")
		if documented := strings.Contains(docs, "`"+rule[1]+"`"); !fires || !silent || !documented {
			t.Errorf("%s: tested firing %v, tested silent %v, documented %v", rule[1], fires, silent, documented)
		}
	}
}

func TestRealAlertsFireWhenTheyShould(t *testing.T) {
	testbed.NeedRealServers(t)
	testbed.Output(t, exec.Command("promtool", "test", "rules", "testdata/alerts_test.yaml"))
}

func TestRealDashboardQueriesParse(t *testing.T) {
	testbed.NeedRealServers(t)
	var board struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	check(t, json.Unmarshal([]byte(read(t, dashboard)), &board))
	rules := "groups:\n- name: dashboard\n  rules:\n"
	for _, panel := range board.Panels {
		for _, target := range panel.Targets {
			rules += "  - record: query\n    expr: |\n      " + strings.ReplaceAll(target.Expr, "$__rate_interval", "1m") + "\n"
		}
	}
	if !strings.Contains(rules, "nextwhen_") {
		t.Fatal("the dashboard has no queries")
	}
	testbed.Output(t, exec.Command("promtool", "check", "rules", "--lint=none", write(t, rules)))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	check(t, err)
	return string(content)
}

// write returns the path of a new file.
func write(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "file.yaml")
	check(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}
