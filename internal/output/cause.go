package output

import (
	"strconv"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/model"
)

// trace sets the cause of a record, whose event a history holds unless it came too late.
func (p *Predictor) trace(record *Record, h *event.History) {
	end := len(h.Entries)
	for end > 0 && h.Entries[end-1].Time > record.Event.Time {
		end--
	}
	if end > 0 {
		until := (&event.History{Entries: h.Entries[:end]}).Within(p.limits)
		record.Cause, record.Traced = p.tracer.Cause(&until), true
	}
}

func appendCause(dst []byte, c *model.Cause, undated bool) []byte {
	if c == nil {
		return append(dst, "null"...)
	}
	dst = appendEarlier(append(dst, '{'), c.Parent, undated)
	dst = AppendNumber(append(dst, `,"p":`...), c.P)
	dst = strconv.AppendInt(append(dst, `,"depth":`...), int64(c.Depth), 10)
	return append(appendEarlier(append(dst, `,"root":{`...), c.Root, undated), "}}"...)
}

func appendEarlier(dst []byte, e model.Earlier, undated bool) []byte {
	dst = AppendString(append(dst, `"type":`...), e.Type)
	dst = AppendTime(append(dst, `,"time":`...), e.Time, undated)
	return strconv.AppendInt(append(dst, `,"back":`...), int64(e.Back), 10)
}
