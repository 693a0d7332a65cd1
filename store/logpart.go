package store

import (
	"context"
	"errors"
	"fmt"
	"math"

	"github.com/nextwhen/nextwhen/event"
)

// PartitionLog is the training log of one partition, with all that it holds of each user that is not forgotten.
type PartitionLog struct {
	event.Log
	// From is the time from which it lacks no event that its Rule keeps.
	From event.Time
	Rule LogRule
}

// ReadPartitionLog reads the log of one of some partitions, which takes less memory than all of them do.
func (s *Store) ReadPartitionLog(ctx context.Context, partition, partitions int) (*PartitionLog, error) {
	for {
		heads, err := s.logHeads(ctx, partitions)
		if err != nil {
			return nil, err
		}
		part, folder := logPart{logHead: heads[partition]}, logFolder{types: event.NewTypes(), index: map[string]int{}}
		if err := s.foldPartition(ctx, partition, &part, &folder); errors.Is(err, ErrLogChanged) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("read the training log of partition %d: %w", partition, err)
		}
		log := &PartitionLog{Log: event.Log{Types: folder.types, Undated: folder.undatedLead > 0}, Rule: parseLogRule(part.Rule)}
		// A log that has lost its start begins with the first user whose past is missing.
		resumed := event.Time(math.MaxInt64)
		for _, u := range folder.users {
			if u.sort(); len(u.Entries) == 0 {
				continue
			}
			if log.Sequences = append(log.Sequences, u.Sequence); u.partial {
				resumed = min(resumed, u.Entries[0].Time)
			}
		}
		log.From = log.Rule.bands()[0].From
		if lost := folder.damaged > 0 || part.Generation > 0 && part.baseChunks == 0; lost && resumed < math.MaxInt64 {
			log.From = max(log.From, resumed)
		}
		return log, nil
	}
}

// Weights returns, for the time of a user's event, the number of events that it stands for. That is 0 unless the rule keeps it.
func (r LogRule) Weights(user string) func(event.Time) float64 {
	from, kept := r.from(user)
	return func(t event.Time) (weight float64) {
		for _, band := range r.bands() {
			if kept && t >= from && t >= band.From {
				weight = 1 / band.Share
			}
		}
		return weight
	}
}
