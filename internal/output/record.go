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

// AppendPrediction appends the members intensity, next, wait, within and perhaps watch of a JSON object.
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
	dst = AppendNumber(append(dst, `],"wait":{"p10":`...), p.Wait.P10)
	dst = AppendNumber(append(dst, `,"p50":`...), p.Wait.P50)
	dst = AppendNumber(append(dst, `,"p90":`...), p.Wait.P90)
	dst = append(dst, `},"within":[`...)
	for i, chance := range p.Within {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = AppendNumber(append(dst, `{"seconds":`...), chance.Seconds)
		dst = append(AppendNumber(append(dst, `,"p":`...), chance.P), '}')
	}
	for i := range p.Watched {
		if i == 0 {
			dst = append(dst, `],"watch":[`...)
		} else {
			dst = append(dst, ',')
		}
		dst = AppendString(append(dst, `{"type":`...), p.Watched[i].Type)
		dst = AppendNumber(append(dst, `,"seconds":`...), p.Watched[i].Seconds)
		dst = append(AppendNumber(append(dst, `,"p":`...), p.Watched[i].P), '}')
	}
	return append(dst, ']')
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
