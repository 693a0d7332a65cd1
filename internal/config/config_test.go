package config_test

import (
	"log/slog"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/spf13/pflag"
	"pgregory.net/rapid"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/config"
)

// load reads the settings in a new directory, from the text of a file, NAME=VALUE variables and flags.
func load(t *testing.T, file string, env []string, args ...string) (*config.Config, error) {
	t.Helper()
	t.Chdir(t.TempDir())
	if file != "" {
		if err := os.WriteFile(config.DefaultFile, []byte(file), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		t.Setenv(name, value)
	}
	flags := pflag.NewFlagSet("test", pflag.ContinueOnError)
	config.AddFlags(flags, "model", "input", "files", "log")
	if err := flags.Parse(args); err != nil {
		t.Fatal(err)
	}
	return config.Load("", flags)
}

func TestFlagsOverVariablesOverFileOverDefaults(t *testing.T) {
	const file = "model:\n  seed: 2\n"
	env := []string{"NEXTWHEN_MODEL_SEED=3"}
	for _, c := range []struct {
		name, file string
		env, args  []string
		want       uint64
	}{
		{name: "default", want: 1},
		{name: "file", file: file, want: 2},
		{name: "variable", file: file, env: env, want: 3},
		{name: "flag", file: file, env: env, args: []string{"--seed", "4"}, want: 4},
		{name: "flag that repeats the default", file: file, env: env, args: []string{"--seed", "1"}, want: 1},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, err := load(t, c.file, c.env, c.args...)
			if err != nil || got.Model.Seed != c.want {
				t.Fatalf("got %+v, %v; want seed %d", got, err, c.want)
			}
		})
	}
}

func TestEverySourceSpellsValuesAlike(t *testing.T) {
	const file = "input:\n  tick: 1d\n  include: [Add To.Cart, 404]\nfiles: {skip_bad: true, max_events: 1e6}\nlog: {level: debug}\n"
	for name, c := range map[string]struct {
		file      string
		env, args []string
	}{
		"file":                   {file: file},
		"file saved by Notepad":  {file: "\ufeff" + strings.ReplaceAll(file, "\n", "\r\n")},
		"file in UTF-16":         {file: "\xff\xfe" + strings.Join(strings.Split(file, ""), "\x00") + "\x00"},
		"file with bare section": {file: file + "model:\n"},
		"variables": {env: []string{
			"NEXTWHEN_INPUT_TICK=24h", "NEXTWHEN_INPUT_INCLUDE=Add To.Cart, 404", "NEXTWHEN_FILES_SKIP_BAD=1",
			"NEXTWHEN_FILES_MAX_EVENTS=1000000", "NEXTWHEN_LOG_LEVEL=DEBUG",
		}},
		"flags": {args: []string{"--tick=0.5d12h", "--include=Add To.Cart", "--include=404", "--skip-bad", "--max-events=1000000", "--log-level=debug"}},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := load(t, c.file, c.env, c.args...)
			if err != nil {
				t.Fatal(err)
			}
			in := got.Input
			if in.Tick != 24*time.Hour || !in.SkipBad || in.MaxEvents != 1e6 || got.Log.Level != slog.LevelDebug ||
				!slices.Equal(in.Options.Types.Include, []string{"Add To.Cart", "404"}) {
				t.Errorf("got %+v and %+v", in, got.Log)
			}
		})
	}
}

func TestAFileKeepsTextThatLooksLikeANumber(t *testing.T) {
	const file = `
input: {include: [010, 1.10, 0x1F, 1e3, True], time_zone: "+02:00"}
redis: &secret {password: 0123456}
kafka: {sasl: {<<: *secret, mechanism: plain}}
http: {token: 123456789012345678901234}
files: {observed_until: 2027-01-31}`
	got, err := load(t, file, nil)
	if err != nil {
		t.Fatal(err)
	}
	texts := slices.Concat(got.Input.Options.Types.Include, []string{got.Redis.Password, got.Kafka.SASL.Password, got.Token})
	if want := "010 1.10 0x1F 1e3 True 0123456 0123456 123456789012345678901234"; strings.Join(texts, " ") != want {
		t.Errorf("got %q, want %s", texts, want)
	}
	if until, err := got.Input.ObservedUntil(&event.Log{}); err != nil || until.UTC().Format(time.DateTime) != "2027-01-30 22:00:00" {
		t.Errorf("midnight at +02:00 is %v, %v", until, err)
	}
}

func TestMistakesNameTheirCause(t *testing.T) {
	for _, c := range []struct{ file, env, want string }{
		{file: "model: {sede: 2}", want: `unknown key "model.sede": did you mean model.seed?`},
		{file: "family: markov", want: "did you mean model.family?"},
		{file: "input: {user-field: id}", want: "did you mean input.user_field?"},
		{env: "NEXTWHEN_MODEL_FAMLY=markov", want: "did you mean NEXTWHEN_MODEL_FAMILY?"},
		{env: "NEXTWHEN_BROKERS=b:9092", want: "did you mean NEXTWHEN_KAFKA_BROKERS?"},
		{file: "input: {tick: 30}", want: `input.tick (--tick): "30" is not a duration`},
		{env: "NEXTWHEN_INPUT_TICK=-1s", want: `"-1s" is not a duration`},
		{file: "model: {seed: 2.5}", want: `model.seed (--seed): "2.5" is not a whole number`},
		{file: "files: {skip_bad: maybe}", want: `"maybe" is not true or false`},
		{file: "model: {family: [a, b]}", want: "model.family"},
		{file: "model: {family: magic}", want: "choose from auto"},
		{file: "model:\n\tseed: 2", want: "nextwhen.yaml"},
	} {
		t.Run(c.file+c.env, func(t *testing.T) {
			_, err := load(t, c.file, strings.Fields(c.env))
			if err == nil || !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %v, want an error with %q", err, c.want)
			}
		})
	}
}

func TestAFarNameGetsNoSuggestion(t *testing.T) {
	if _, err := load(t, "", []string{"NEXTWHEN_FOO=1"}); err == nil || err.Error() != "unknown variable NEXTWHEN_FOO" {
		t.Errorf("got %v", err)
	}
}

func TestANamedFileMustExist(t *testing.T) {
	if _, err := load(t, "", []string{"NEXTWHEN_CONFIG=absent.yaml"}); err == nil || !strings.Contains(err.Error(), "absent.yaml") {
		t.Errorf("got %v", err)
	}
}

func TestKubernetesServiceVariablesAreNotMistakes(t *testing.T) {
	env := []string{"NEXTWHEN_SERVICE_HOST=h", "NEXTWHEN_PORT=tcp", "NEXTWHEN_PORT_8642_TCP_ADDR=h", "NEXTWHEN_LEARN_SERVICE_PORT_HTTP=1"}
	if _, err := load(t, "", env); err != nil {
		t.Error(err)
	}
}

func TestSettingsAreDistinctAndDocumented(t *testing.T) {
	seen := map[string]bool{}
	for _, s := range config.Settings() {
		if seen[s.Env()] || seen[s.Flag] || !strings.HasSuffix(s.Doc, ".") {
			t.Errorf("%s repeats a name or a flag, or has no sentence of documentation", s.Key)
		}
		seen[s.Env()], seen[s.Flag] = true, s.Flag != ""
	}
}

func TestDurations(t *testing.T) {
	for text, want := range map[string]time.Duration{"0": 0, "277778ns": 277778, "10m": 10 * time.Minute, "1h30m": 90 * time.Minute, "90d": 2160 * time.Hour, "2w1d1h": 361 * time.Hour} {
		if got, err := config.ParseDuration(text); err != nil || got != want {
			t.Errorf("%s gives %v, %v; want %v", text, got, err, want)
		}
	}
	for _, text := range []string{"", "30", "d", "1d2", "1.2.3d", "1d-1h", "200000d", "1y"} {
		if got, err := config.ParseDuration(text); err == nil {
			t.Errorf("%q gives %v, want an error", text, got)
		}
	}
	rapid.Check(t, func(t *rapid.T) {
		unit := rapid.SampledFrom([]time.Duration{1, time.Millisecond, time.Second, time.Minute, time.Hour, 24 * time.Hour}).Draw(t, "unit")
		d := unit * time.Duration(rapid.IntRange(0, 100_000).Draw(t, "count"))
		if got, err := config.ParseDuration(config.FormatDuration(d)); err != nil || got != d {
			t.Fatalf("%v is written %s and read as %v, %v", d, config.FormatDuration(d), got, err)
		}
	})
}

func FuzzParseDuration(f *testing.F) {
	for _, seed := range []string{"7d", "1.5d2h", "250ms", "106751d23h47m16s", "-0"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		d, err := config.ParseDuration(text)
		if err != nil {
			return
		}
		if again, err := config.ParseDuration(config.FormatDuration(d)); d < 0 || again != d {
			t.Errorf("%q gives %v, which is read back as %v, %v", text, d, again, err)
		}
	})
}
