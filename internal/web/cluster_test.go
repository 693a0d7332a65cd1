//go:build unix

package web_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/internal/testbed"
)

func TestRealDashboardOfTwoProcessesOnKafkaAndRedis(t *testing.T) {
	broker, redis := testbed.Kafka(t), testbed.Redis(t)
	nextwhen := testbed.NewNextwhen(t, "NEXTWHEN_KAFKA_BROKERS="+broker.Address, "NEXTWHEN_REDIS_URL=redis://"+redis.Address)
	listen := testbed.FreeAddress(t)
	first := nextwhen.Start("serve", "--role", "predict", "--listen", listen)
	testbed.Eventually(t, "the page", func() bool { return (&site{t: t, base: "http://" + listen}).get("/readyz").code == http.StatusOK })
	nextwhen.Start("serve", "--role", "predict", "--listen", "off")
	b := browse(t, "http://"+listen)
	b.await("on 2 processors", "Healthy")

	rows := "user,type,time\n"
	for i := range 600 {
		rows += fmt.Sprintf("u%d,t%d,%d\n", i%20, i%3, i)
	}
	check(t, os.WriteFile(filepath.Join(nextwhen.Dir, "events.csv"), []byte(rows), 0o600))
	nextwhen.Run("replay", "events.csv")
	b.await("600 in all")
	for _, id := range []string{"u1", "u2", "u3", "u4"} { // their homes are on both processes
		b.open("user?id="+id, "Timeline of "+id, "Events: the newest 30 of 30")
	}

	b.open("live", "Healthy")
	first.Pause()
	b.await("No answer", "figures below are not current")
	first.Resume()
	b.await("Healthy")

	client := must(kafka.Open(t.Context(), kafka.Options{Brokers: []string{broker.Address}}))
	defer client.Close()
	spoil := func(from, to int) {
		var messages []kafka.Message
		for i := from; i < to; i++ {
			messages = append(messages, kafka.Message{Key: fmt.Append(nil, i), Value: fmt.Append(nil, "bad record ", i)})
		}
		must(client.Produce(t.Context(), "events", messages))
	}
	spoil(0, 29)
	b.await("Newest rejects: 12 of 29")
	spoil(29, 30)
	b.await("Newest rejects: 12 of 30", "Needs attention", "records were rejected")
	rejects := b.text(card("rejects"))
	if newest := b.text(card("rejects") + " tbody tr"); !strings.HasSuffix(newest, "bad record 29") {
		t.Errorf("the first reject is %s", newest)
	}
	b.inspect("cluster-live")

	nextwhen.Run("user", "forget", "u1")
	first.Stop()
	b.await("the server cannot be reached")
	first.Restart()
	b.await("Needs attention")
	b.open("user?id=u1", "No such user")
	b.open("live", rejects)

	redis.Kill()
	b.await("No answer", "Redis or Kafka is away")
	b.inspect("cluster-outage")
}
