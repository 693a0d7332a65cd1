package stream

import (
	"strconv"

	"github.com/nextwhen/nextwhen/internal/profile"
	"github.com/nextwhen/nextwhen/store"
)

// logPosition is the place of an event in a named log.
type logPosition struct {
	log string
	store.Position
}

// appendID appends topic/partition/offset, then @epoch and #index unless they are 0.
func (p logPosition) appendID(dst []byte) []byte {
	dst = strconv.AppendInt(append(append(dst, p.log...), '/'), p.Offset, 10)
	if p.Epoch > 0 {
		dst = strconv.AppendInt(append(dst, '@'), int64(p.Epoch), 10)
	}
	if p.Index > 0 {
		dst = strconv.AppendInt(append(dst, '#'), int64(p.Index), 10)
	}
	return dst
}

// item is a message on the way to its profile, or a request to forget.
type item struct {
	profile.Message
	// backfilled marks a past event, which gets no prediction; stale, one that waited in a backlog, and raises no alert.
	backfilled, stale bool
	// rebuilding marks an item whose outputs went out before: it is read again only to rebuild state.
	rebuilding bool
	// origin is where the event entered the system.
	origin logPosition
	// hop is where its sender read it, if it came through the internal topic. Each
	// sender's hops only rise, so a home knows a resent item by a high-water mark.
	hop logPosition
	// at is its place in the log that is being read.
	at store.Position
	// to is the home that it must be sent on to, or here.
	to     int
	forget *forgetRequest
}

const here = -1

// sendRoom is the number of hops that each item of the internal log has for what it sends on.
const sendRoom = 1 << 16

// live reports whether the item is an event that is owed a prediction.
func (it *item) live() bool { return !it.backfilled && !it.Moved }
