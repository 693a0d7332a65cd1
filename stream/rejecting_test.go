package stream_test

import (
	"slices"
	"testing"
)

func TestStatusJudgesRejectsByTheNewestRecords(t *testing.T) {
	r := newRig(t)
	r.start()
	second := 0
	sendGood := func(count int) {
		var records []string
		for range count {
			second++
			records = append(records, record("ann", "view", second))
		}
		r.send(homeOf("ann"), records...)
	}
	sendGood(3000)
	r.settle()
	r.eventually("a warning", func() bool {
		r.send(0, slices.Repeat([]string{"not a record"}, 5)...)
		status := r.settle()
		return status.Recent.Rejecting && mentions(status.Warnings, "newest") || status.Counts.Rejected >= 3000
	})
	if status := r.status(); !status.Recent.Rejecting || status.Counts.Rejected > 300 {
		t.Errorf("after %d rejects, the newest records are %+v", status.Counts.Rejected, status.Recent)
	}
	r.send(0, slices.Repeat([]string{"not a record"}, 1000)...)
	r.settle()
	r.eventually("the warnings to end", func() bool {
		sendGood(10)
		return !mentions(r.settle().Warnings, "rejected")
	})
}
