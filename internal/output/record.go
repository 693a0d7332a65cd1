package output

import (
	"strconv"

	"github.com/segmentio/encoding/json"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/model"
)

// Record is what is emitted for one accepted event.
type Record struct {
	// ID names the source of the event, so that a consumer can drop repeats.
	ID    []byte
	Event event.Event
	// Model is the version that answered; 0 is the running baseline.
	Model int
	// History counts the user's stored events, this one included.
	History int
	// Late marks an event older than the user's newest. The prediction counts from that newest.
	Late bool
	// Silence is the seconds since the user's newest event that the prediction counts from.
	Silence    float64
	Prediction *model.Prediction
	// Surprise is nil unless it was asked for, and for a first or late event.
	Surprise *model.Surprise
	// Judged is the same if odd alerts are asked for, and Vocabulary the model's, unless that is the running baseline. Neither is written.
	Judged     *model.Surprise
	Vocabulary *model.Vocabulary
	// Traced says that a cause was looked for. Cause is then nil if nothing set the event off.
	Traced bool
	Cause  *model.Cause
}

// AppendJSON appends the record as one line, without the newline. It allocates only to grow dst.
func (r *Record) AppendJSON(dst []byte) []byte {
	dst = AppendString(append(dst, `{"id":`...), string(r.ID))
	dst = AppendString(append(dst, `,"user":`...), r.Event.User)
	dst = AppendString(append(dst, `,"type":`...), r.Event.Type)
	dst = AppendTime(append(dst, `,"time":`...), r.Event.Time, r.Event.Undated)
	if r.Late {
		dst = append(dst, `,"late":true`...)
	}
	if r.Silence > 0 {
		dst = AppendNumber(append(dst, `,"silence":`...), r.Silence)
	}
	dst = strconv.AppendInt(append(dst, `,"model":`...), int64(r.Model), 10)
	dst = strconv.AppendInt(append(dst, `,"history":`...), int64(r.History), 10)
	dst = AppendPrediction(append(dst, ','), r.Prediction)
	if s := r.Surprise; s != nil {
		dst = AppendNumber(append(dst, `,"surprise":{"type":`...), s.Type)
		dst = AppendNumber(append(dst, `,"timing":`...), s.Timing)
		dst = append(AppendNumber(append(dst, `,"quantile":`...), s.Quantile), '}')
	}
	if r.Traced {
		dst = appendCause(append(dst, `,"cause":`...), r.Cause, r.Event.Undated)
	}
	return append(dst, '}')
}

// AppendPrediction appends the members intensity, next, wait and within of a JSON object, and perhaps watch, deadline and ended.
func AppendPrediction(dst []byte, p *model.Prediction) []byte {
	dst = AppendNumber(append(dst, `"intensity":`...), p.Intensity)
	dst = append(dst, `,"next":[`...)
	for i := range p.Next {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = AppendString(append(dst, `{"type":`...), p.Next[i].Type)
		dst = AppendNumber(append(dst, `,"p":`...), p.Next[i].P)
		dst = append(AppendNumber(append(dst, `,"intensity":`...), p.Next[i].Intensity), '}')
	}
	dst = append(appendWait(append(dst, `],"wait":`...), p.Wait), `,"within":[`...)
	for i, chance := range p.Within {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = AppendNumber(append(dst, `{"seconds":`...), chance.Seconds)
		dst = append(AppendNumber(append(dst, `,"p":`...), chance.P), '}')
	}
	for i := range p.Watched {
		w := &p.Watched[i]
		dst = appendQuestion(dst, `],"watch":[`, i, &w.Watch)
		dst = AppendNumber(append(dst, `,"p":`...), w.P)
		dst = AppendNumber(append(dst, `,"count":`...), w.Count)
		dst = AppendNumber(append(dst, `,"amount":`...), w.Amount)
		dst = append(appendWait(append(dst, `,"until":`...), w.Until), '}')
	}
	for i := range p.Deadlines {
		d := &p.Deadlines[i]
		dst = appendQuestion(dst, `],"deadline":[`, i, (*model.Watch)(&d.Deadline))
		dst = AppendNumber(append(dst, `,"miss":`...), d.Miss)
		dst = append(AppendNumber(append(dst, `,"left":`...), d.Left), '}')
	}
	if dst = append(dst, ']'); p.Ended {
		dst = append(dst, `,"ended":true`...)
	}
	return dst
}

// appendQuestion starts the object at a position of a list, which the given text opens.
func appendQuestion(dst []byte, opening string, position int, w *model.Watch) []byte {
	if position > 0 {
		opening = ","
	}
	dst = AppendString(append(append(dst, opening...), `{"type":`...), w.Type)
	return AppendNumber(append(dst, `,"seconds":`...), w.Seconds)
}

func appendWait(dst []byte, w model.Wait) []byte {
	dst = AppendNumber(append(dst, `{"p10":`...), w.P10)
	dst = AppendNumber(append(dst, `,"p50":`...), w.P50)
	return append(AppendNumber(append(dst, `,"p90":`...), w.P90), '}')
}

// AppendTime appends a JSON value: an RFC 3339 string in UTC, or seconds if undated.
func AppendTime(dst []byte, t event.Time, undated bool) []byte {
	if undated {
		return ingest.AppendTime(dst, t, true)
	}
	return append(ingest.AppendTime(append(dst, '"'), t, false), '"')
}

// AppendString appends a JSON string.
func AppendString(dst []byte, s string) []byte { return json.AppendEscape(dst, s, 0) }
