package store

import (
	"cmp"
	"slices"
	"time"
)

const (
	// RecentRecords is the least number of records that count as the newest, where there are as many.
	RecentRecords = 20
	// tallySpan gathers the batches of all partitions, so that the newest records are not one partition's alone.
	tallySpan = 250 * time.Millisecond
)

// Tally counts the input records that were read in a short time.
type Tally struct {
	// At is its start, in Unix milliseconds.
	At       int64 `json:"at"`
	Records  int64 `json:"records"`
	Rejected int64 `json:"rejected"`
}

// Recent holds the tallies of a partition's newest records, newest first.
type Recent []Tally

// With returns r after a batch. It shares no memory that it changes.
func (r Recent) With(batch Counts, now time.Time) Recent {
	if batch.Records == 0 {
		return r
	}
	return append(Recent{{now.Truncate(tallySpan).UnixMilli(), batch.Records, batch.Rejected}}, r...).newest()
}

// newest joins the tallies of one time, and keeps the newest that hold RecentRecords. It reuses r's memory.
func (r Recent) newest() Recent {
	kept, records := r[:0], int64(0)
	for _, t := range r {
		if last := len(kept) - 1; last >= 0 && kept[last].At == t.At {
			kept[last].Records, kept[last].Rejected = kept[last].Records+t.Records, kept[last].Rejected+t.Rejected
		} else if records < RecentRecords {
			kept = append(kept, t)
		} else {
			break
		}
		records += t.Records
	}
	return kept
}

// Newest counts a deployment's newest records, and the rejected among them.
func Newest(states []PartitionState) (records, rejected int64) {
	var all Recent
	for i := range states {
		all = append(all, states[i].Recent...)
	}
	slices.SortFunc(all, func(a, b Tally) int { return cmp.Compare(b.At, a.At) })
	for _, t := range all.newest() {
		records, rejected = records+t.Records, rejected+t.Rejected
	}
	return records, rejected
}
