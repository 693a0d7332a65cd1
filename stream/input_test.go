package stream_test

import (
	"strings"
	"testing"

	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/stream"
)

func TestADatedStreamRejectsTimesThatCannotBeDates(t *testing.T) {
	r := newRig(t)
	first := r.start()
	r.send(0, record("u", "a", 1), `{"user":"u","type":"zero","time":0}`, `{"user":"v","type":"least","time":-2147483648}`)
	r.settle()
	first.stop()

	r.start()
	r.send(1, `{"user":"u","type":"small","time":1700000}`, record("u", "b", 2))
	r.settle()
	r.wantHistory("u", "a b")
	rejects := decodeAll[stream.Reject](r.read("rejects"))
	if len(rejects) != 3 || !strings.Contains(rejects[0].Reason, "input.time_unit") {
		t.Errorf("the rejects are %+v", rejects)
	}
}

func TestAnUndatedStreamOutlivesALargeTime(t *testing.T) {
	r := newRig(t)
	r.start()
	r.send(0, `{"user":"u","type":"a","time":0}`, `{"user":"u","type":"b","time":1}`, record("v", "a", 1), `{"user":"u","type":"c","time":2}`)
	r.settle()
	r.wantHistory("u", "a b c")
}

func TestAValueThatCannotBeReadCostsNoEvent(t *testing.T) {
	r := newRig(t)
	r.options.Input.Amount, r.options.Input.Attributes = "total", []ingest.Attribute{{Field: "plan"}}
	r.start()
	r.send(0, `{"user":"u","type":"a","total":"free","plan":"gold"}`, `{"user":"u","type":"b","total":3}`)
	status := r.settle()
	r.wantHistory("u", "a b")
	if status.Counts.Unread != 1 || !mentions(status.Warnings, `"total": "free" is not a number`) {
		t.Errorf("the status is %+v", status)
	}
}
