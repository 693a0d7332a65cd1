package store

import (
	"context"
	"fmt"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/codec"
)

// TimesDiffer reports whether the stream's times are known to be of the other kind: dated, or undated.
// It asks the newest chunk of each partition's training log, and one that agrees is enough.
func (s *Store) TimesDiffer(ctx context.Context, undated bool) (differ bool, err error) {
	first, err := s.Partition(ctx, 0)
	if err != nil {
		return false, err
	}
	for partition := range first.Homes {
		for _, list := range s.logKeys(partition)[logTail:] {
			newest, err := s.client.LRange(ctx, list, -1, -1).Result()
			if err != nil {
				return false, fmt.Errorf("read the training log of partition %d: %w", partition, err)
			}
			if len(newest) == 0 {
				continue
			}
			// A chunk that cannot be read says nothing here: the learner reports it.
			if _, undatedVote, err := openChunk(&codec.Reader{Types: event.NewTypes()}, []byte(newest[0])); err == nil && undatedVote != 0 {
				if undatedVote == vote(undated) {
					return false, nil
				}
				differ = true
				break
			}
		}
	}
	return differ, nil
}
