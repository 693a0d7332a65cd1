//go:build unix

package service_test

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nextwhen/nextwhen/internal/overview"
	"github.com/nextwhen/nextwhen/internal/testbed"
	"github.com/nextwhen/nextwhen/store"
)

func get(url string) (int, string) {
	response, err := http.Get(url)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(body)
}

func TestEmbeddedServersSurviveAKill(t *testing.T) {
	listen := testbed.FreeAddress(t)
	n := testbed.NewNextwhen(t, "NEXTWHEN_HTTP_LISTEN="+listen, "NEXTWHEN_MODEL_FAMILY=markov",
		"NEXTWHEN_EMBEDDED_KAFKA_PORT="+testbed.Port(testbed.FreeAddress(t)), "NEXTWHEN_EMBEDDED_REDIS_PORT="+testbed.Port(testbed.FreeAddress(t)))
	rows := "user,type,time\n"
	for i := range 2000 {
		rows += fmt.Sprintf("u%d,t%d,%d\n", i%250, i%3, 1600000000+i*i)
	}
	file := tempFile(t, rows)
	await := func(predicted int64, model int) {
		testbed.Eventually(t, "the status", func() bool {
			var status overview.Status
			ready, _ := get("http://" + listen + "/readyz")
			_, body := get("http://" + listen + "/v1/status")
			return ready == http.StatusOK && json.Unmarshal([]byte(body), &status) == nil && status.Counts.Predicted == predicted &&
				*status.Lag == 0 && status.Partitions[0].Model >= model
		})
	}
	serve := n.Start("serve")
	await(0, 0)
	n.Run("replay", file)
	await(2000, 1)
	if second := n.Start("serve"); second.Wait() != 1 || !strings.Contains(second.Output(), "another nextwhen is using") {
		t.Errorf("a second process said: %s", second.Output())
	}

	n.Env = append(n.Env, "NEXTWHEN_ROLE=predict") // so that the model can only come from the disk
	for round, end := range []func(){serve.Kill, func() { serve.Stop() }, serve.Kill} {
		end()
		serve.Restart()
		await(int64(2000+round), 1)
		n.Run("replay", tempFile(t, fmt.Sprintf("user,type,time\nu7,round%d,%d\n", round, 1700000000+round)))
		await(int64(2001+round), 1)
	}
	if got := n.Run("tail", "--from-start", "--user", "u7", "--count", "9"); strings.Count(got, `"user":"u7"`) != 9 {
		t.Errorf("tail printed %s", got)
	}
	if got := n.Run("status"); !strings.Contains(got, "2,003 events") || serve.Stop() != 0 {
		t.Errorf("the status is %s", got)
	}
}

func TestAPowerCutUnderTheEmbeddedBrokerDoublesNothing(t *testing.T) {
	c := settings(t)
	c.Kafka.Partitions = 1
	run := func(events int) int64 {
		s, stop, err := start(t, c)
		check(t, err)
		defer stop()
		send(t, s, 1, events)
		return settle(t, s).Counts.Predicted
	}
	run(5)
	// The broker's files go back to here, and Redis does not.
	broker, synced := filepath.Join(c.DataDir, "kafka"), t.TempDir()
	check(t, os.CopyFS(synced, os.DirFS(broker)))
	run(3)
	check(t, os.RemoveAll(broker))
	check(t, os.CopyFS(broker, os.DirFS(synced)))
	if predicted := run(4); predicted != 5+3+4 {
		t.Errorf("%d events were applied", predicted)
	}
}

func TestStatusNeedsOnlyRedis(t *testing.T) {
	s, _, err := start(t, settings(t))
	check(t, err)
	send(t, s, 1, 7)
	settle(t, s)
	n := testbed.NewNextwhen(t, "NEXTWHEN_KAFKA_BROKERS="+testbed.FreeAddress(t), fmt.Sprint("NEXTWHEN_EMBEDDED_REDIS_PORT=", s.Config.Embedded.RedisPort))
	if got := n.Run("status"); !strings.Contains(got, "7 events") || !strings.Contains(got, "the lag is unknown: reach Kafka") {
		t.Errorf("the status is %s", got)
	}
}

func TestTheEmbeddedBrokerBoundsItsDiskAndLosesNothing(t *testing.T) {
	c := settings(t)
	c.Embedded.MaxDiskMB = 16
	s, stop, err := start(t, c)
	check(t, err)
	send(t, s, 50, 1000) // with their predictions, about 30 MB
	settle(t, s)
	testbed.Eventually(t, "the logs to shrink", func() bool {
		var size int64
		_ = filepath.Walk(filepath.Join(c.DataDir, "kafka"), func(_ string, info fs.FileInfo, err error) error { // files vanish meanwhile
			if err == nil {
				size += info.Size()
			}
			return nil
		})
		return size < 16<<20
	})
	stop()
	s, _, err = start(t, c)
	check(t, err)
	send(t, s, 1, 1)
	if counts := settle(t, s).Counts; counts.Predicted != 50001 || counts.Expired != 0 {
		t.Errorf("the counts are %+v", counts)
	}
}

func TestSnapshotsOfVersion1Open(t *testing.T) {
	c := settings(t)
	check(t, os.CopyFS(c.DataDir, os.DirFS("testdata/snapshots-1")))
	c.Role = "learn"
	s, _, err := start(t, c)
	check(t, err)
	u, types, err := s.Store.Profile(t.Context(), 0, "ann")
	check(t, err)
	registry, err := s.Store.Registry(t.Context())
	if err != nil || u.Count() != 2 || types.Name(u.Last().Type) != "buy" || registry != (store.Registry{Live: 1, Newest: 1, Revision: registry.Revision}) {
		t.Errorf("got %+v, %+v, %v", u, registry, err)
	}

	c = settings(t)
	check(t, os.WriteFile(filepath.Join(c.DataDir, "histories.snapshot"), []byte("damaged"), 0o600))
	wantRefusal(t, *c, "histories.snapshot is damaged")
}
