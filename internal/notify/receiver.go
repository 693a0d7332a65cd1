package notify

import (
	"context"
	"time"

	"github.com/nextwhen/nextwhen/internal/alert"
)

// notice is a record of the alerts topic.
type notice struct {
	alert.Record
	text    []byte
	written time.Time
}

// receiver speaks one protocol. A process makes a new one whenever it takes over the sending.
type receiver interface {
	// send returns nil once the receiver has all the notices.
	send(ctx context.Context, notices []notice) error
}

// refresher is a receiver that must be told again of the alerts that have not ended.
type refresher interface {
	// recall takes a notice that was sent before this process took over.
	recall(n *notice)
	// refresh sends some of those alerts if that is due, and reports whether there are more to send.
	refresh(ctx context.Context) (more bool, err error)
}

// webhook takes the records as they are, in {"alerts":[…]}.
type webhook struct{ *Endpoint }

func (w webhook) send(ctx context.Context, notices []notice) error {
	body := []byte(`{"alerts":[`)
	for i := range notices {
		if i > 0 {
			body = append(body, ',')
		}
		body = append(body, notices[i].text...)
	}
	return w.post(ctx, w.url, append(body, "]}"...))
}
