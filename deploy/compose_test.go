//go:build unix

package deploy_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/testbed"
)

const secret = "0123456789abcdef0123456789abcdef"

var composeSecrets = []string{"NEXTWHEN_HTTP_TOKEN=" + secret, "GRAFANA_PASSWORD=" + secret}

func composeConfig(env ...string) *exec.Cmd {
	cmd := exec.Command("docker-compose", "--env-file", os.DevNull, "-f", "compose/compose.yaml", "config", "--format", "json")
	cmd.Env = env
	return cmd
}

// loadSettings loads what a container with these variables would.
func loadSettings(t *testing.T, env map[string]string) *config.Config {
	t.Helper()
	for name, value := range env {
		t.Setenv(name, value)
	}
	c, err := config.Load("", new(pflag.FlagSet))
	check(t, err)
	return c
}

func TestRealComposeFileHoldsTogether(t *testing.T) {
	testbed.NeedRealServers(t)
	var project struct {
		Services map[string]struct {
			Environment map[string]string
			Volumes     []struct{ Type, Source string }
			Ports       []struct {
				Host string `json:"host_ip"`
			}
		}
	}
	check(t, json.Unmarshal([]byte(testbed.Output(t, composeConfig(composeSecrets...))), &project))
	for name, service := range project.Services {
		for _, port := range service.Ports {
			if port.Host != "127.0.0.1" {
				t.Errorf("%s publishes a port on %q", name, port.Host)
			}
		}
		for _, volume := range service.Volumes {
			if _, err := os.Stat(volume.Source); volume.Type == "bind" && err != nil {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
	c := loadSettings(t, project.Services["nextwhen"].Environment)
	advertised := project.Services["kafka"].Environment["KAFKA_ADVERTISED_LISTENERS"]
	if len(c.Kafka.Brokers) != 1 || !strings.Contains(advertised, "://"+c.Kafka.Brokers[0]) || c.Redis.URL == "" || c.Token != secret {
		t.Errorf("nextwhen uses %v and %q, and Kafka advertises %s", c.Kafka.Brokers, c.Redis.URL, advertised)
	}

	// In the container, the rules lie beside Prometheus's settings.
	settings := write(t, read(t, "compose/prometheus.yaml"))
	check(t, os.WriteFile(filepath.Join(filepath.Dir(settings), "alerts.yaml"), []byte(read(t, alerts)), 0o600))
	testbed.Output(t, exec.Command("promtool", "check", "config", settings))
}

func TestRealComposeHasNoDefaultSecrets(t *testing.T) {
	testbed.NeedRealServers(t)
	for i, missing := range composeSecrets {
		name, _, _ := strings.Cut(missing, "=")
		output, err := composeConfig(slices.Delete(slices.Clone(composeSecrets), i, i+1)...).CombinedOutput()
		if err == nil || !strings.Contains(string(output), name) {
			t.Errorf("without %s: %v, %s", name, err, output)
		}
	}
}
