//go:build unix

package service_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/stream"
)

// Each data directory in testdata is of one release, and must never be made again. It has two partitions, a model,
// the device phone that became ann, the user bob, and eve, who was forgotten. In data-2, bob has a plan and an amount.
func TestADataDirectoryOfEachVersionOpens(t *testing.T) {
	for _, dir := range []string{"data-1", "data-2"} {
		t.Run(dir, func(t *testing.T) { testDataDirectory(t, dir) })
	}
}

func testDataDirectory(t *testing.T, dir string) {
	for _, lost := range []string{"nothing", "histories.snapshot"} {
		c := settings(t)
		c.History.Idle = 0
		c.Input.Options.Adopt([]string{"plan"}, "total")
		check(t, os.CopyFS(c.DataDir, os.DirFS("testdata/"+dir)))
		check(t, os.RemoveAll(filepath.Join(c.DataDir, lost)))
		s, stop, err := start(t, c)
		check(t, err)
		sender := stream.NewSender(s.Kafka, "events")
		check(t, sender.Send(t.Context(), ingest.Event{Event: event.Event{User: "bob", Type: "return", Time: 1.6e18}}))
		check(t, sender.Flush(t.Context()))
		status := settle(t, s)
		for id, want := range map[string]string{"phone": "ann view login", "bob": "bob view buy return", "eve": "eve"} {
			u, err := stream.FindUser(t.Context(), s.Store, id)
			check(t, err)
			got := []string{u.ID}
			for _, e := range u.Entries {
				got = append(got, u.Types.Name(e.Type))
			}
			if id == "bob" && dir == "data-2" {
				values := make([]event.Attribute, 2)
				if u.InForce(values, []string{"plan", "total"}); values[0].Text() != "pro" || values[1].Value() != 12.5 {
					t.Errorf("with %s lost, bob has %v", lost, values)
				}
			}
			if strings.Join(got, " ") != want {
				t.Errorf("with %s lost, %s is %v", lost, id, got)
			}
		}
		log, err := s.Store.ReadLog(t.Context(), 2, c.History)
		if err != nil || len(log.Sequences) != 2 || status.Counts.Records != 6 || status.Partitions[0].Model != 1 {
			t.Errorf("with %s lost, the status is %+v and the training log %+v, %v", lost, status, log, err)
		}
		stop()
	}
}
