package online

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/nextwhen/nextwhen/store"
)

// MaxSpans is the most spans that a deployment, or its settings, may leave out. Each costs a pass over the samples.
const MaxSpans = 100

// Spans returns the stored spans that every run leaves out, oldest first.
func Spans(ctx context.Context, s *store.Store) ([]Span, error) {
	stored, err := s.LeftOut(ctx)
	spans := make([]Span, 0, len(stored))
	for _, text := range stored {
		// A damaged one must not stop all learning.
		if span := (Span{}); json.Unmarshal([]byte(text), &span) == nil {
			spans = append(spans, span)
		}
	}
	slices.SortFunc(spans, func(a, b Span) int { return cmp.Or(cmp.Compare(a.From, b.From), cmp.Compare(a.Until, b.Until)) })
	return spans, err
}

// spans returns all that a run leaves out: the stored ones, and those of the settings.
func (l *Learner) spans(ctx context.Context) ([]Span, error) {
	spans, err := Spans(ctx, l.store)
	return append(spans, l.config.Settings.LeaveOut...), err
}

// AddSpan leaves a span out of every later run.
func AddSpan(ctx context.Context, s *store.Store, span Span) error {
	return setSpan(ctx, s, span, true)
}

// RemoveSpan undoes AddSpan.
func RemoveSpan(ctx context.Context, s *store.Store, span Span) error {
	return setSpan(ctx, s, span, false)
}

func setSpan(ctx context.Context, s *store.Store, span Span, leftOut bool) error {
	spans, errReading := Spans(ctx, s)
	text, errWriting := json.Marshal(span)
	switch known := slices.Contains(spans, span); {
	case errReading != nil || errWriting != nil:
		return errors.Join(errReading, errWriting)
	case !leftOut && !known:
		return errors.New("that span is not among those that are left out")
	case leftOut && !known && len(spans) >= MaxSpans:
		return fmt.Errorf("%d spans are left out already, which is the limit: undo some, or join them", len(spans))
	}
	return s.SetLeftOut(ctx, string(text), leftOut)
}
