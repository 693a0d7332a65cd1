package kafka

import (
	"context"

	"golang.org/x/sync/semaphore"
)

// Beyond the size that each asks for, a client's pages share pageMemory, and its fetches of single records recordMemory.
const pageMemory, recordMemory = 48 << 20, 16 << 20

// budget is memory that readers share. None waits for more while it holds some, so they cannot deadlock.
type budget struct {
	*semaphore.Weighted
	// most is what one reader is charged at most. It is over half, so that two such never run at once,
	// and under the whole, so that one does not wait for every other reader.
	most int
}

func newBudget(bytes int) *budget {
	return &budget{Weighted: semaphore.NewWeighted(int64(bytes)), most: bytes * 3 / 5}
}

// lease is a reader's part of a budget.
type lease struct {
	budget *budget
	bytes  int
}

// reserve waits until so many bytes are free.
func (b *budget) reserve(ctx context.Context, bytes int) (lease, error) {
	if bytes = min(bytes, b.most); bytes > 0 {
		if err := b.Acquire(ctx, int64(bytes)); err != nil {
			return lease{}, err
		}
	}
	return lease{budget: b, bytes: bytes}, nil
}

// grow reports whether the lease holds so many bytes, after taking any that are free now.
func (l *lease) grow(bytes int) bool {
	if bytes = min(bytes, l.budget.most); bytes > l.bytes && l.budget.TryAcquire(int64(bytes-l.bytes)) {
		l.bytes = bytes
	}
	return bytes <= l.bytes
}

// shrink gives back all but so many bytes.
func (l *lease) shrink(bytes int) {
	if bytes < l.bytes {
		l.budget.Release(int64(l.bytes - bytes))
		l.bytes = bytes
	}
}
