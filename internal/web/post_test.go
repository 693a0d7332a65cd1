//go:build unix

package web_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/testbed"
	"github.com/nextwhen/nextwhen/model/sim"
)

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	must(w.Write([]byte(text)))
	w.Close()
	return packed.String()
}

func record(user, kind string) string {
	return fmt.Sprintf(`{"user":%q,"type":%q,"time":"2026-03-01T10:00:00Z"}`, user, kind)
}

// lifetimes returns how many events each stored user has.
func (s *site) lifetimes() map[string]int {
	s.settle()
	counts := map[string]int{}
	for _, user := range decode[struct {
		Users []struct {
			User     string
			Lifetime int
		}
	}](s.t, s.get("/v1/users?limit=10000").body).Users {
		counts[user.User] = user.Lifetime
	}
	return counts
}

func TestPostedEvents(t *testing.T) {
	t.Parallel()
	s := serve(t, "role: predict")
	described := readSpec(t, s)
	const segment = `{"batch":[{"type":"track","event":"view","anonymousId":"device","messageId":"m1","timestamp":"2026-03-01T10:00:00Z"},
		{"type":"alias","previousId":"device","userId":"segment","messageId":"m2","timestamp":"2026-03-01T10:01:00Z"}]}`
	for _, c := range []struct {
		body    string
		headers []string
		code    int
		holds   string
	}{
		{record("one", "a"), nil, 200, `{"events":1,"links":0}`},
		{record("lines", "a") + "\r\n\n" + record("lines", "b") + "\n", nil, 200, `"events":2`},
		{"[\n" + record("list", "a") + ",\n" + record("list", "b") + "\n]", nil, 200, `"events":2`},
		{" \n" + record("blanks", "a") + "\n\t\n" + record("blanks", "b") + "\n  ", nil, 200, `"events":2`},
		{record("padded", "a") + "\n  ", nil, 200, `"events":1`},
		{"\ufeff" + record("bom", "a") + "\r\n" + record("bom", "b"), nil, 200, `"events":2`},
		{`{"user":"nan","type":"a","price":NaN}` + "\n" + record("nan", "b"), nil, 200, `"events":2`},
		{`{"user":"wrapped","more":{}` + "\n" + `,"type":"a"}`, nil, 200, `"events":1`},
		{`{"user":"timeless","type":"a"}`, nil, 200, `"events":1`},
		{segment, nil, 200, `"events":2`},
		{segment, nil, 200, `"events":2`},
		{`{"event":"$identify","distinct_id":"one","properties":{"$anon_distinct_id":"phone"}}`, nil, 200, `"events":0,"links":1`},
		{gzipped(record("gzip", "a")), []string{"Content-Encoding", "gzip"}, 200, `"events":1`},
		{"{}", []string{"Ce-Specversion", "1.0", "Ce-Id", "1", "Ce-Source", "/x", "Ce-Type", "a", "Ce-Subject", "cloud"}, 200, `"events":1`},
		{"{}", []string{"Ce-Specversion", "1.0", "Ce-Id", "2", "Ce-Source", "/x", "Ce-Type", "a", "Ce-Subject", "Zo%C3%AB%20B+"}, 200, `"events":1`},
		// Without a time of its own, an event that is sent again is known by its id.
		{"{}", []string{"Ce-Specversion", "1.0", "Ce-Id", "1", "Ce-Source", "/x", "Ce-Type", "a", "Ce-Subject", "cloud"}, 200, `"events":1`},
		{record("own page", "a"), []string{"Origin", s.base, "Sec-Fetch-Site", "same-origin"}, 200, `"events":1`},

		{record("bad", "a") + "\n" + `{"type":"a"}`, nil, 400, "record 2"},
		{"", nil, 400, "empty"},
		{"\n", nil, 400, "record 1"},
		{"user=bad&type=a", nil, 400, "record 1"},
		{`{"user":"bad","type":"a","time":"2099-01-01"}`, nil, 400, "in the future"},
		{`{"user":"bad","type":"a","time":0}`, nil, 400, "too small to be a date"},
		{record("bad", "a"), []string{"Content-Encoding", "gzip"}, 400, "not gzip"},
		{record("bad", "a"), []string{"Content-Encoding", "br"}, 415, "send gzip"},
		{strings.Repeat(record("bad", "a")+"\n", 10_001), nil, 413, "10000 events"},
		{gzipped(strings.Repeat(" ", 5<<20) + record("bad", "a")), []string{"Content-Encoding", "gzip"}, 413, "4 MiB"},
		{record("bad", "a"), []string{"Sec-Fetch-Site", "cross-site"}, 403, "another site"},
		{record("bad", "a"), []string{"Origin", "https://elsewhere.example"}, 403, "another site"},
		{record("bad", "a"), []string{"Host", "elsewhere.example"}, 403, "Host"},
	} {
		got := s.post("/v1/events", c.body, c.headers...)
		if got.code != c.code || !strings.Contains(got.body, c.holds) {
			t.Errorf("%.80q %q: got %d %s, want %d with %s", c.body, c.headers, got.code, got.body, c.code, c.holds)
		}
		described.checkAnswer(t, "/v1/events", got)
	}
	want := map[string]int{
		"one": 1, "lines": 2, "list": 2, "blanks": 2, "padded": 1, "bom": 2, "nan": 2, "wrapped": 1,
		"timeless": 1, "segment": 2, "gzip": 1, "cloud": 1, "Zoë B+": 1, "own page": 1,
	}
	if got := s.lifetimes(); fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("stored %v, want %v", got, want)
	}
}

func TestARetryOfEventsWithoutTimesCountsOnce(t *testing.T) {
	t.Parallel()
	s := serve(t, "role: predict")
	var lines []string
	for i := range 100 { // more than a history holds
		lines = append(lines, fmt.Sprintf(`{"user":"busy","type":"a","id":%d}`, i))
	}
	lines = append(lines, `{"user":"no id","type":"a"}`,
		`{"type":"track","event":"view","anonymousId":"device","messageId":"m1"}`,
		`{"type":"track","event":"view","anonymousId":"device","userId":"known","messageId":"m2"}`)
	yesterday := fmt.Sprintf(`{"user":"returning","type":"a","id":"sku","time":%d}`, time.Now().Add(-25*time.Hour).Unix())
	body := strings.Join(append(lines, `{"user":"returning","type":"a","id":"sku"}`), "\n")
	for _, body := range []string{yesterday, body, body, body} {
		if got := s.post("/v1/events", body); got.code != http.StatusOK {
			t.Fatalf("got %d %s", got.code, got.body)
		}
	}
	if got, want := s.lifetimes(), (map[string]int{"busy": 100, "no id": 3, "known": 2, "returning": 2}); !maps.Equal(got, want) {
		t.Errorf("stored %v, want %v", got, want)
	}
}

func TestPostsShareTheRegistrysSchemas(t *testing.T) {
	t.Parallel()
	var fetches atomic.Int32
	registry := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fetches.Add(1)
		fmt.Fprintf(w, `{"schema":%q}`, `{"type":"record","name":"E","fields":[{"name":"user","type":"string"},{"name":"type","type":"string"}]}`)
	}))
	t.Cleanup(registry.Close)
	s := serve(t, fmt.Sprintf("role: predict\ninput: {registry: {url: %q}}", registry.URL))
	const avro = "\x00\x00\x00\x00\x01" + "\x06ann\x02a"
	for _, path := range []string{"/v1/events", "/v1/events", "/v1/predict"} {
		if got := s.post(path, avro); got.code != http.StatusOK {
			t.Fatalf("%s: got %d %s", path, got.code, got.body)
		}
	}
	if got := s.lifetimes()["ann"]; got != 2 || fetches.Load() != 1 {
		t.Errorf("%d events are stored after %d fetches, want 2 after 1", got, fetches.Load())
	}
}

func TestAnUndatedStreamNeedsTimes(t *testing.T) {
	t.Parallel()
	s := serve(t, "role: predict")
	s.produce(`{"user":"ann","type":"a","time":5}`)
	if got := s.post("/v1/events", `{"user":"ann","type":"b"}`); got.code != http.StatusBadRequest || !strings.Contains(got.body, "needs its time") {
		t.Errorf("with no time: %d %s", got.code, got.body)
	}
	if got := s.post("/v1/events", `{"user":"ann","type":"b","time":6}`); got.code != http.StatusOK || s.lifetimes()["ann"] != 2 {
		t.Errorf("with a time: %d %s", got.code, got.body)
	}
}

func TestARefusedPostDoesNotDecideTheKindOfTimes(t *testing.T) {
	t.Parallel()
	s, undated := serve(t, "role: predict"), `{"user":"ann","type":"a","time":5}`
	if got := s.post("/v1/events", record("ann", "a")+"\n"+undated); got.code != http.StatusBadRequest {
		t.Errorf("with both kinds: %d %s", got.code, got.body)
	}
	if got := s.post("/v1/events", undated); got.code != http.StatusOK || s.lifetimes()["ann"] != 1 {
		t.Errorf("afterwards: %d %s", got.code, got.body)
	}
}

func TestAnUndatedStreamHasOnePresent(t *testing.T) {
	t.Parallel()
	s := serve(t, "role: predict\nmodel: {family: markov}")
	events := []ingest.Event{{Event: event.Event{User: "early", Type: "a", Time: 1e9, Undated: true}}}
	for i := range 600 {
		events = append(events, ingest.Event{Event: event.Event{User: fmt.Sprint("u", i/20), Type: "a", Time: event.Time(2+i) * 1e9, Undated: true}})
	}
	s.send(events)
	s.train(events, "1")
	type answer struct {
		User        string
		At, Silence float64
	}
	now := decode[answer](t, s.get("/v1/forecast").body).At
	if now < 560 || now > 601 {
		t.Fatalf("the totals are as of %v, and the events end at 601", now)
	}
	for _, user := range []string{"early", "u0", "u1", "u2", "u3", "u4", "u5"} {
		if shown := decode[answer](t, s.get("/v1/users/"+user).body); shown.At != now {
			t.Errorf("%s is shown as of %v, and the totals as of %v", user, shown.At, now)
		}
	}
	if listed := decode[answer](t, s.run("worklist", "--limit", "1")); listed.User != "early" || listed.Silence != now-1 {
		t.Errorf("as of %v, the worklist has %+v", now, listed)
	}
}

func TestPostsNeedTheTokenAndKeepToTheRate(t *testing.T) {
	t.Parallel()
	s := serve(t, "role: predict\nhttp: {token: secret, post_rate: 1}")
	for _, path := range []string{"/v1/events", "/v1/predict"} {
		if got := s.post(path, record("ann", "a")); got.code != http.StatusUnauthorized {
			t.Errorf("%s without the token: %d", path, got.code)
		}
		if got := s.post(path, record("ann", "a"), "Authorization", "Bearer secret"); got.code != http.StatusOK {
			t.Errorf("%s with the token: %d %s", path, got.code, got.body)
		}
		testbed.Eventually(t, "a refusal", func() bool {
			got := s.post(path, record("ann", "a"), "Authorization", "Bearer secret")
			return got.code == http.StatusTooManyRequests && got.header.Get("Retry-After") != ""
		})
	}
}

func TestPostedHistory(t *testing.T) {
	t.Parallel()
	s := serve(t, "role: predict\nmodel: {family: markov}")
	s.populate(sim.Planted(5, 1), 30, time.Minute, "1")
	described, stored := readSpec(t, s), s.lifetimes()
	at := func(seconds int) string {
		return time.Now().Truncate(time.Hour).Add(time.Duration(seconds) * time.Second).Format(time.RFC3339)
	}
	first, second, later := at(-20), at(-10), at(0)
	history := func(user string) string {
		return fmt.Sprintf(`{"events":[{%s"type":"e2","time":%q},{%[1]s"type":"e1","time":%[3]q}]}`, user, second, first)
	}
	supposed := s.post("/v1/predict?at="+later, history(`"user":"new",`))
	described.checkAnswer(t, "/v1/predict", supposed)
	if nameless := s.post("/v1/predict?at="+later, history("")); nameless.body != strings.Replace(supposed.body, `"new"`, `"-"`, 1) {
		t.Errorf("without a user: %s\nwith: %s", nameless.body, supposed.body)
	}
	whatIf := s.post("/v1/predict?user=u3&watch=*:1m", `{"type":"e4"}`)
	if want := fmt.Sprintf(`"lifetime":%d,`, stored["u3"]+1); !strings.Contains(whatIf.body, want) || !strings.Contains(whatIf.body, `"watch":[{"type":"*"`) {
		t.Errorf("what if: %s, want %s", whatIf.body, want)
	}
	for _, c := range [][3]string{
		{"", record("ann", "e1") + "\n" + record("bob", "e1"), "several users"},
		{"", record("ann", "e1") + "\n" + record("bob", "e1") + "\n" + `{"type":"e1"}`, "several users"},
		{"?user=nobody", `{"type":"e1"}`, "no such user"},
		{"?watch=nothing:1h", history(""), "nothing"},
		{"", `{"type":"e1","time":5}`, "another clock"},
		{"", `{"events":[]}`, "no events"},
	} {
		if got := s.post("/v1/predict"+c[0], c[1]); got.code < 400 || got.code > 404 || !strings.Contains(got.body, c[2]) {
			t.Errorf("%q: got %d %s", c, got.code, got.body)
		}
	}
	if now := s.lifetimes(); fmt.Sprint(now) != fmt.Sprint(stored) {
		t.Errorf("something was stored: %v", now)
	}
	s.post("/v1/events", history(`"user":"new",`))
	if s.settle(); s.get("/v1/users/new?at="+later).body != supposed.body {
		t.Errorf("once stored: %s\nsupposed: %s", s.get("/v1/users/new?at="+later).body, supposed.body)
	}
}

func TestRealPostsSurviveKafkasDeath(t *testing.T) {
	broker := testbed.Kafka(t)
	s := serve(t, fmt.Sprintf("role: predict\nkafka: {brokers: [%q]}", broker.Address))
	var mu sync.Mutex
	accepted, failed := map[string]bool{}, 0
	counts := func() (int, int) {
		mu.Lock()
		defer mu.Unlock()
		return len(accepted), failed
	}
	stop, posters := make(chan struct{}), sync.WaitGroup{}
	for poster := range 4 {
		posters.Go(func() {
			for i := 0; ; i++ {
				select {
				case <-stop:
					return
				case <-time.After(20 * time.Millisecond):
				}
				user := fmt.Sprint("u", poster, "-", i)
				got := s.post("/v1/events", record(user, "a"))
				if mu.Lock(); got.code == http.StatusOK {
					accepted[user] = true
				} else if failed++; got.code != http.StatusServiceUnavailable || !strings.Contains(got.body, "send them again") {
					t.Errorf("got %d %s", got.code, got.body)
				}
				mu.Unlock()
			}
		})
	}
	testbed.Eventually(t, "some posts", func() bool { n, _ := counts(); return n >= 100 })
	broker.Kill()
	testbed.Eventually(t, "errors", func() bool { _, n := counts(); return n >= 8 })
	before, _ := counts()
	broker.Restart()
	testbed.Eventually(t, "posts again", func() bool { n, _ := counts(); return n >= before+100 })
	close(stop)
	posters.Wait()
	stored := s.lifetimes()
	for user := range accepted {
		if stored[user] != 1 {
			t.Errorf("%s was accepted, and is stored %d times", user, stored[user])
		}
	}
}
