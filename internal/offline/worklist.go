package offline

import (
	"bytes"
	"encoding/csv"
	"fmt"
	"math"
	"strconv"

	"github.com/nextwhen/nextwhen/ingest"
	"github.com/nextwhen/nextwhen/internal/display"
	"github.com/nextwhen/nextwhen/internal/output"
	"github.com/nextwhen/nextwhen/model"
)

// worklist flattens records into CSV rows, for one goroutine.
type worklist struct {
	query  model.Query
	cells  []string
	line   bytes.Buffer
	writer *csv.Writer
}

func newWorklist(query model.Query) *worklist {
	w := &worklist{query: query}
	w.writer = csv.NewWriter(&w.line)
	return w
}

func (w *worklist) appendHeader(dst []byte) []byte {
	w.cells = append(w.cells[:0], "user", "type", "time", "history", "silence", "intensity")
	for rank := 1; rank <= w.query.Top; rank++ {
		w.cells = append(w.cells, fmt.Sprint("next_", rank), fmt.Sprint("p_", rank))
	}
	w.cells = append(w.cells, "wait_p10", "wait_p50", "wait_p90")
	for _, seconds := range w.query.Within {
		w.cells = append(w.cells, "within_"+number(seconds))
	}
	for _, watch := range w.query.Watch {
		w.cells = append(w.cells, "watch_"+watch.Type+"_"+number(watch.Seconds))
	}
	if w.query.Surprise {
		w.cells = append(w.cells, "surprise_type", "surprise_timing", "surprise_quantile")
	}
	if w.query.Causes {
		w.cells = append(w.cells, "cause_type", "cause_time", "cause_p", "root_type", "root_time")
	}
	return w.appendCells(dst)
}

func (w *worklist) appendRow(dst []byte, o *output.Record) []byte {
	p := o.Prediction
	w.cells = append(w.cells[:0],
		display.Cell(o.Event.User), display.Cell(o.Event.Type), string(ingest.AppendTime(nil, o.Event.Time, o.Event.Undated)),
		strconv.Itoa(o.History), number(o.Silence), number(p.Intensity))
	for rank := range w.query.Top {
		if rank < len(p.Next) {
			w.cells = append(w.cells, display.Cell(p.Next[rank].Type), number(p.Next[rank].P))
		} else {
			w.cells = append(w.cells, "", "")
		}
	}
	w.cells = append(w.cells, number(p.Wait.P10), number(p.Wait.P50), number(p.Wait.P90))
	for _, chance := range p.Within {
		w.cells = append(w.cells, number(chance.P))
	}
	for _, watched := range p.Watched {
		w.cells = append(w.cells, number(watched.P))
	}
	if s := o.Surprise; s != nil {
		w.cells = append(w.cells, number(s.Type), number(s.Timing), number(s.Quantile))
	} else if w.query.Surprise {
		w.cells = append(w.cells, "", "", "")
	}
	if c := o.Cause; c != nil {
		w.cells = append(w.cells, display.Cell(c.Parent.Type), string(ingest.AppendTime(nil, c.Parent.Time, o.Event.Undated)), number(c.P),
			display.Cell(c.Root.Type), string(ingest.AppendTime(nil, c.Root.Time, o.Event.Undated)))
	} else if w.query.Causes {
		w.cells = append(w.cells, "", "", "", "", "")
	}
	return w.appendCells(dst)
}

func (w *worklist) appendCells(dst []byte) []byte {
	w.line.Reset()
	_ = w.writer.Write(w.cells) // a bytes.Buffer cannot fail
	w.writer.Flush()
	return append(dst, w.line.Bytes()...)
}

// number has the digits of the JSON record. What is null there is empty here.
func number(x float64) string {
	if math.IsInf(x, 0) {
		return ""
	}
	var room [32]byte
	return string(output.AppendNumber(room[:0], x))
}
