//go:build unix

package notify_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/nextwhen/nextwhen/internal/notify"
	"github.com/nextwhen/nextwhen/internal/testbed"
	"github.com/nextwhen/nextwhen/stream"
)

// groups returns the users whose alerts fire in an Alertmanager, as it has grouped them.
func groups(t *testing.T, url string) string {
	reply, err := http.DefaultClient.Do(must(http.NewRequestWithContext(t.Context(), http.MethodGet, url+"/api/v2/alerts/groups", nil)))
	if err != nil {
		return err.Error()
	}
	defer reply.Body.Close()
	var all []struct {
		Labels map[string]string
		Alerts []struct{ Labels, Annotations map[string]string }
	}
	if err := json.NewDecoder(reply.Body).Decode(&all); err != nil {
		return err.Error()
	}
	var lines []string
	for _, group := range all {
		var users []string
		for _, a := range group.Alerts {
			if a.Labels["alertname"] == "NextwhenOverdue" && strings.HasPrefix(a.Annotations["summary"], a.Labels["user"]+" has been silent") {
				users = append(users, a.Labels["user"])
			}
		}
		slices.Sort(users)
		lines = append(lines, fmt.Sprint(group.Labels["incident"], users))
	}
	slices.Sort(lines)
	return strings.Join(lines, " ")
}

func TestRealAlertmanagerGroupsResolvesAndLosesNothing(t *testing.T) {
	testbed.NeedRealServers(t)
	r, address, dir := newRig(t), testbed.FreeAddress(t), t.TempDir()
	settings := filepath.Join(dir, "alertmanager.yml")
	if err := os.WriteFile(settings, []byte("route: {receiver: none, group_by: [incident]}\nreceivers: [{name: none}]"), 0o600); err != nil {
		t.Fatal(err)
	}
	server := testbed.Start(t, "Listening on", func() *exec.Cmd {
		return exec.Command("prometheus-alertmanager", "--config.file", settings, "--storage.path", dir, "--web.listen-address", address, "--cluster.listen-address=")
	})
	url := "http://" + address
	await := func(want string) {
		t.Helper()
		testbed.Eventually(t, want, func() bool { return groups(t, url) == want })
	}
	options := notify.Options{Alertmanagers: []*notify.Endpoint{endpoint(url)}}
	stop := r.start(options)
	r.write(overdue(1, "a", "stall"), overdue(2, "b", "stall"), overdue(3, "c", "stall"), overdue(4, "日本 \"d\"", "alone"))
	await(`alone[日本 "d"] stall[a b c]`)
	r.write(resolved(1, "a", "stall"))
	r.write(resolved(6, "", "overtaken"), overdue(6, "f", "overtaken"), resolved(4, "", "alone")) // of forgotten users
	await("stall[b c]")

	// Alertmanager forgets its alerts in a restart, and so does the sender.
	server.Kill()
	r.write(resolved(2, "b", "stall"), overdue(5, "e", "later"))
	r.await("alertmanager", func(s stream.ReceiverStatus) bool { return s.Waiting == 2 && s.Failure != "" })
	stop()
	r.start(options)
	server.Restart()
	await("later[e] stall[c]")
}
