package doctor_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/pflag"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/config"
	"github.com/nextwhen/nextwhen/internal/doctor"
	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/internal/service"
	"github.com/nextwhen/nextwhen/internal/testbed"
)

func load(t *testing.T, settings string) *config.Config {
	t.Helper()
	path := filepath.Join(t.TempDir(), "nextwhen.yaml")
	if err := os.WriteFile(path, []byte(settings), 0o600); err != nil {
		t.Fatal(err)
	}
	c, err := config.Load(path, new(pflag.FlagSet))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func examine(t *testing.T, settings, content string, rows int) *doctor.Report {
	t.Helper()
	in, report := &load(t, settings).Input, &doctor.Report{}
	report.File(t.Context(), in, ingest.Files{Paths: []string{"-"}, Stdin: strings.NewReader(content), Options: in.Options}, rows)
	return report
}

func expect(t *testing.T, report *doctor.Report, verdict doctor.Verdict, subject, detail string) {
	t.Helper()
	for _, c := range report.Checks {
		if c.Verdict == verdict && c.Subject == subject && strings.Contains(c.Detail, detail) {
			return
		}
	}
	t.Errorf("no %s about %s with %q in %+v", verdict, subject, detail, report.Checks)
}

func TestFile(t *testing.T) {
	const content = "customer;action;created_at\na;view;1700000000000\na;View;1700000000000\na;view;1700000003000\nb;buy;1700000004000\n;buy;1\n"
	report := examine(t, "", content, 100)
	s := report.Samples[0]
	got := fmt.Sprintln(s.Format, s.Fields, s.TimeUnit, s.Tick, s.First, s.Last, s.Records, s.Events, s.Users, s.Types, s.TieShare, s.RejectShare)
	if want := "CSV {customer action created_at    } ms 1 2023-11-14T22:13:20Z 2023-11-14T22:13:24Z 5 4 2 [{view 2} {View 1} {buy 1}] 0.5 0.2\n"; got != want {
		t.Errorf("got  %swant %s", got, want)
	}
	expect(t, report, doctor.Failed, "-", "--skip-bad")
	expect(t, report, doctor.Warning, "-", ":6: no user")
	expect(t, report, doctor.Warning, "-", "look alike")
	expect(t, report, doctor.Warning, "-", "too few to learn from")
	if again := examine(t, s.Settings+"files: {skip_bad: true}", content, 100); again.Failed() || fmt.Sprint(again.Samples[0]) != fmt.Sprint(s) {
		t.Errorf("the settings to paste give %+v", again)
	}
	if cut := examine(t, "", content, 2); cut.Failed() || !cut.Samples[0].Partial || cut.Samples[0].Events != 2 {
		t.Errorf("a sample of 2 rows gives %+v", cut.Samples[0])
	}
	single := examine(t, "", "user,type,time\nu,a,1", 100)
	expect(t, single, doctor.OK, "-", "1 event of 1 user")
	expect(t, single, doctor.Warning, "-", "only 0 events follow an")
	expect(t, examine(t, "", "user,type,time\nu,a,1\nu,a,2", 100), doctor.Warning, "-", "only 1 event follows an")
	expect(t, examine(t, "", "a,b\n", 100), doctor.Failed, "-", "--user-field")
	expect(t, examine(t, "", "user,type,time\nu,a,2200-01-01", 100), doctor.Warning, "-", "in the future")
}

func startService(t *testing.T) *service.Service {
	t.Helper()
	c := load(t, "embedded: {kafka_port: 0, redis_port: 0}\nhttp: {listen: 'off'}\nrole: predict")
	c.DataDir = t.TempDir()
	ctx, stop := context.WithCancel(t.Context())
	s, err := service.Start(ctx, c, slog.New(slog.DiscardHandler))
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		stop()
		if err := s.Wait(); err != nil {
			t.Error(err)
		}
	})
	return s
}

func TestEventsWithNoAttributeCountAsUnfilled(t *testing.T) {
	s, messages, lines := startService(t), make([]kafka.Message, 40), ""
	for i := range messages {
		e := event.Event{User: "u", Type: "a", Time: event.Time(1700000000+i) * 1e9}
		if i%4 == 3 {
			e.Attributes = &event.Attributes{event.NewCategory("plan", "pro")}
		}
		messages[i].Value = ingest.AppendRecord(nil, ingest.Event{Event: e})
		lines += string(messages[i].Value) + "\n"
	}
	if _, err := s.Kafka.Produce(t.Context(), "events", messages); err != nil {
		t.Fatal(err)
	}
	report := examine(t, "", lines, 1000)
	report.Servers(t.Context(), &s.Config, 1000)
	want := []doctor.Attribute{{Field: "plan", Kind: "category", Values: 1, Filled: 0.25, Example: "pro"}}
	if file, topic := report.Samples[0].Attributes, report.Samples[1].Attributes; !slices.Equal(file, want) || !slices.Equal(topic, want) {
		t.Errorf("the file has %+v and the topic %+v, want %+v", file, topic, want)
	}
}

func TestTopic(t *testing.T) {
	s, ctx := startService(t), t.Context()
	messages := []kafka.Message{{Value: []byte("{broken")}, {}}
	for i := range 98 {
		messages = append(messages, kafka.Message{Value: fmt.Appendf(nil, `{"device_id":%d,"type":"ping","ts":%d}`, i%7, 1700000000+i)})
	}
	if _, err := s.Kafka.Produce(ctx, "events", messages); err != nil {
		t.Fatal(err)
	}
	check := func(records int) *doctor.Report {
		report := &doctor.Report{}
		report.Servers(ctx, &s.Config, records)
		return report
	}

	report := check(1000)
	for _, subject := range []string{"Redis", "Kafka", "Topics"} {
		expect(t, report, doctor.OK, subject, "")
	}
	expect(t, report, doctor.Failed, "Topic events", "serve needs the settings below")
	expect(t, report, doctor.Warning, "Topic events", "events/0/0: invalid JSON")
	sample := report.Samples[0]
	if sample.Records != 100 || sample.Events != 98 || sample.Users != 7 || sample.Skipped[ingest.Tombstone] != 1 || sample.Partial {
		t.Errorf("got %+v", sample)
	}

	s.Config.Input = load(t, sample.Settings).Input
	if report = check(40); report.Failed() || !report.Samples[0].Partial || report.Samples[0].Events != 10 {
		t.Errorf("the settings to paste give %+v, %+v", report.Checks, report.Samples[0])
	}

	days := make([]kafka.Message, 40)
	for i := range days {
		days[i].Value = fmt.Appendf(nil, `{"device_id":1,"type":"ping","ts":%d}`, 20260101+i%28)
	}
	if _, err := s.Kafka.Produce(ctx, "events", days); err != nil {
		t.Fatal(err)
	}
	s.Config.Input.Options.TimeUnit = 0
	expect(t, check(40), doctor.Failed, "Topic events", "--time-unit yyyymmdd")

	s.Config.Kafka.Layout.Events = []string{"clicks"}
	expect(t, check(10), doctor.Warning, "Topics", "serve creates clicks")
}

func TestServersThatAreDown(t *testing.T) {
	address := testbed.FreeAddress(t)
	report := &doctor.Report{}
	report.Servers(t.Context(), load(t, fmt.Sprintf("kafka: {brokers: '%s'}\nembedded: {redis_port: %s}\ninput: {registry: {url: 'http://%[1]s'}}", address, testbed.Port(address))), 10)
	expect(t, report, doctor.Failed, "Kafka", address)
	expect(t, report, doctor.Failed, "Schema registry", address)
	expect(t, report, doctor.Warning, "Redis", "redis.url is not set")
}

func TestRealRedisRightsAndEviction(t *testing.T) {
	redis := testbed.Redis(t, "maxmemory-policy allkeys-lru", "user reader on >pw ~* +@read +@connection +@scripting +info")
	for user, verdict := range map[string]doctor.Verdict{"": doctor.OK, "reader:pw@": doctor.Failed} {
		report := &doctor.Report{}
		report.Servers(t.Context(), load(t, fmt.Sprintf("redis: {url: 'redis://%s%s'}\nkafka: {brokers: '%s'}", user, redis.Address, testbed.FreeAddress(t))), 10)
		expect(t, report, verdict, "Redis", "")
		expect(t, report, doctor.Warning, "Redis", "noeviction")
	}
}
