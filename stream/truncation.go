package stream

import (
	"context"
	"errors"
	"sort"
	"time"

	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/store"
)

// A log whose furthest record read has changed is either a new topic, or has lost its end, as
// in an unclean election. An older record that is still the same, an anchor, tells which.

// anchorEvery is the age at which an anchor gets a successor. Two are kept.
const anchorEvery = time.Hour

func (r *reader) renewAnchors(record *kafka.Record) {
	if anchors, now := &r.cursor.Anchors, time.Now().Unix(); now-anchors[0].Taken > int64(anchorEvery.Seconds()) {
		anchors[0], anchors[1] = store.Anchor{Offset: record.Offset, Sum: record.Sum(), Taken: now}, anchors[0]
	}
}

// recordAt returns the first record from an offset on, or nil if a fetch gives none.
func (r *reader) recordAt(ctx context.Context, offset int64) (*kafka.Record, error) {
	var probe kafka.Page
	if err := r.kafka.Fetch(ctx, r.log, offset, 1, 0, &probe); err != nil && !errors.Is(err, kafka.ErrOutOfRange) {
		return nil, err
	} else if len(probe.Records) == 0 {
		return nil, nil
	}
	return &probe.Records[0], nil
}

// findCut returns the offset from which a changed log no longer holds what it held. It is 0 for a new topic.
func (r *reader) findCut(ctx context.Context) (int64, error) {
	for _, anchor := range append([]store.Anchor{{Offset: r.cursor.Last, Sum: r.cursor.Sum}}, r.cursor.Anchors[:]...) {
		if record, err := r.recordAt(ctx, anchor.Offset); err != nil {
			return 0, err
		} else if record != nil && record.Offset == anchor.Offset && record.Sum() == anchor.Sum {
			return r.firstOfNewLeader(ctx, anchor.Offset+1)
		}
	}
	return 0, nil
}

// firstOfNewLeader returns the first offset, from one on, that the leaders which the cursor knows did not write.
func (r *reader) firstOfNewLeader(ctx context.Context, from int64) (cut int64, err error) {
	furthest := r.witness().Last
	cut = from + int64(sort.Search(int(furthest+1-from), func(i int) bool {
		record, failure := r.recordAt(ctx, from+int64(i))
		err = errors.Join(err, failure)
		return record == nil || record.Leader > r.cursor.Leader
	}))
	if cut > furthest { // the broker does not count its leaders, so only the anchor is sure
		return from, err
	}
	return cut, err
}

// crossCut keeps the page from passing the cut, and starts a new epoch if the cursor is there.
func (r *reader) crossCut() (crossed bool) {
	if r.cut == nil {
		return false
	}
	at := r.cut.Offset
	if r.cursor.Next >= at {
		r.cursor, r.cut = store.Cursor{Epoch: r.cut.Epoch, Start: at, Next: at, Anchors: r.cursor.Anchors}, nil
		return true
	}
	r.page.Records = r.page.Records[:sort.Search(len(r.page.Records), func(i int) bool { return r.page.Records[i].Offset >= at })]
	r.page.Next = min(r.page.Next, at)
	return false
}
