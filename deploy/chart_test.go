//go:build unix

package deploy_test

import (
	"cmp"
	"errors"
	"io"
	"maps"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/testbed"
)

const everything = "testdata/values.yaml"

// manifest holds the fields that the tests read, of any kind of object.
type manifest struct {
	Kind     string
	Metadata struct{ Name string }
	Data     map[string]string
	Spec     struct {
		Replicas *int
		Template struct {
			Spec struct {
				Containers []struct {
					Env []struct{ Name, Value string }
				}
			}
		}
		Groups []struct{ Rules []struct{ Expr string } }
	}
}

// render returns the objects of a release named nextwhen, by Kind/name.
func render(t *testing.T, args ...string) map[string]manifest {
	t.Helper()
	testbed.Output(t, exec.Command("helm", append([]string{"lint", "--strict", chart}, args...)...))
	text := testbed.Output(t, exec.Command("helm", append([]string{"template", "nextwhen", chart, "--namespace", "shop"}, args...)...))
	objects, decoder := map[string]manifest{}, yaml.NewDecoder(strings.NewReader(text))
	for {
		var m manifest
		err := decoder.Decode(&m)
		if errors.Is(err, io.EOF) {
			return objects
		}
		check(t, err)
		objects[m.Kind+"/"+m.Metadata.Name] = m
	}
}

func TestRealChartGivesEachPodValidSettings(t *testing.T) {
	testbed.NeedRealServers(t)
	documented := regexp.MustCompile("(?s)# values.yaml\n(.*?)```").FindStringSubmatch(read(t, "../docs/deploy.md"))[1]
	for name, values := range map[string]string{"documented": write(t, documented), "everything": everything} {
		objects := render(t, "-f", values)
		for _, role := range []string{config.RolePredict, config.RoleLearn} {
			t.Run(name+"/"+role, func(t *testing.T) {
				env := map[string]string{}
				for _, v := range objects["Deployment/nextwhen-"+role].Spec.Template.Spec.Containers[0].Env {
					env[v.Name] = cmp.Or(v.Value, secret)
				}
				env[config.FileEnv] = write(t, objects["ConfigMap/nextwhen"].Data[strings.TrimPrefix(env[config.FileEnv], "/etc/nextwhen/")])
				c := loadSettings(t, env)
				if c.Role != role || len(c.Kafka.Brokers) != 2 || c.Redis.URL == "" || c.Kafka.SASL.Password != secret || c.Token != secret {
					t.Errorf("the settings are %+v", c.Service)
				}
			})
		}
	}
}

func TestRealChartMakesWhatIsAskedFor(t *testing.T) {
	testbed.NeedRealServers(t)
	objects := render(t, "-f", everything)
	if got, want := slices.Sorted(maps.Keys(objects)), []string{
		"ConfigMap/nextwhen", "ConfigMap/nextwhen-dashboard", "Deployment/nextwhen-learn", "Deployment/nextwhen-predict",
		"PodDisruptionBudget/nextwhen-predict", "PodMonitor/nextwhen", "PrometheusRule/nextwhen", "ScaledObject/nextwhen",
		"Secret/nextwhen-token", "Service/nextwhen",
	}; !slices.Equal(got, want) {
		t.Fatalf("the objects are %v", got)
	}
	if objects["Deployment/nextwhen-predict"].Spec.Replicas != nil {
		t.Error("an upgrade would undo the autoscaler's replicas")
	}
	if strings.TrimSpace(objects["ConfigMap/nextwhen-dashboard"].Data["nextwhen.json"]) != strings.TrimSpace(read(t, dashboard)) {
		t.Error("the dashboard was changed")
	}
	for _, rule := range objects["PrometheusRule/nextwhen"].Spec.Groups[0].Rules {
		if strings.Count(rule.Expr, `{job="shop/nextwhen"`) != strings.Count(rule.Expr, "{") {
			t.Errorf("%s is not confined to its release", rule.Expr)
		}
	}
	again := render(t, "-f", everything)
	if objects["Secret/nextwhen-token"].Data["token"] == again["Secret/nextwhen-token"].Data["token"] {
		t.Error("two installations share a token")
	}
	own := render(t, "-f", everything, "--set-json", `secretEnv.NEXTWHEN_HTTP_TOKEN={"name":"mine","key":"token"}`)
	if _, made := own["Secret/nextwhen-token"]; made {
		t.Error("a token was made although one was given")
	}
}

func TestRealChartRefusesWhatWouldLoseOrLeakData(t *testing.T) {
	testbed.NeedRealServers(t)
	for value, want := range map[string]string{
		"settings.kafka.brokers=":                    "set settings.kafka.brokers",
		"secretEnv.NEXTWHEN_REDIS_URL=null":          "NEXTWHEN_REDIS_URL",
		"settings.kafka.sasl.password=x":             "through secretEnv",
		"settings.redis.url=redis://:x@redis:6379/0": "through secretEnv",
		"image.repository=":                          "set image.repository",
		"predict.replicas=0":                         "from 1 to",
		"predict.replica=3":                          "replica",
	} {
		output, err := exec.Command("helm", "template", chart, "-f", everything, "--set", value).CombinedOutput()
		if err == nil || !strings.Contains(string(output), want) {
			t.Errorf("%s: got %v, %.300s; want %q", value, err, output, want)
		}
	}
}
