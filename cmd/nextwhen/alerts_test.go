//go:build unix

package main

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nextwhen/nextwhen/internal/testbed"
	"github.com/nextwhen/nextwhen/stream"
)

func TestServePredictsWhileItsWebhookIsDownAndThenSendsEveryAlert(t *testing.T) {
	t.Parallel()
	var up atomic.Bool
	var received atomic.Int64
	hook := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var body struct{ Alerts []json.RawMessage }
		if !up.Load() || r.Header.Get("Authorization") != "Bearer hush" || json.NewDecoder(r.Body).Decode(&body) != nil {
			w.WriteHeader(http.StatusBadGateway)
		}
		received.Add(int64(len(body.Alerts)))
	}))
	defer hook.Close()
	n, _ := withEmbeddedServers(t)
	n.Env = append(n.Env, "NEXTWHEN_HTTP_LISTEN=off", "NEXTWHEN_ALERTS_REPLAY=true", "NEXTWHEN_ALERTS_WEBHOOK_TOKEN=hush")
	server := n.Start("serve", "--role", "predict", "--overdue", "0.8", "--webhook", hook.URL+"/hush")
	server.Await("joined the group")
	n.Run("replay", write(t, n.Dir, "events.jsonl", shopEvents(1500)))
	var status stream.Status
	await := func(what string, met func() bool) {
		t.Helper()
		testbed.Eventually(t, what, func() bool {
			return json.Unmarshal([]byte(n.Run("status", "--json")), &status) == nil && len(status.Receivers) == 1 && met()
		})
	}
	await("every prediction, and alerts that wait", func() bool { return status.Counts.Predicted == 1500 && status.Receivers[0].Failure != "" })
	if shown := n.Run("status") + server.Output(); !strings.Contains(shown, "alerts cannot be sent to the webhook") || strings.Contains(shown, "hush") {
		t.Error(shown)
	}
	up.Store(true)
	await("every alert", func() bool { return received.Load() == status.Counts.OverdueAlerts+status.Counts.ResolvedAlerts })
}
