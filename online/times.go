package online

import (
	"context"
	"fmt"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/store"
)

// CheckTimes refuses a model or files whose times are of another kind than the stream's. what ends in a verb.
func CheckTimes(ctx context.Context, s *store.Store, what string, undated bool) error {
	differ, err := s.TimesDiffer(ctx, undated)
	if differ {
		return fmt.Errorf("%s: read both with the same time flags", contrastTimes(what, undated))
	}
	return err
}

// TimesWarning is empty unless the live version, which may be nil, learned from another kind of
// time than the stream's. A model that is imported before the first event cannot be refused for that.
func TimesWarning(ctx context.Context, s *store.Store, live *VersionInfo) (string, error) {
	if live == nil || live.Undated == nil {
		return "", nil
	}
	if differ, err := s.TimesDiffer(ctx, *live.Undated); !differ {
		return "", err
	}
	fix := "retrain"
	if live.Pinned {
		fix = "unpin it and retrain"
	}
	return fmt.Sprintf("%s, so its predictions are unsound: import a model trained with the stream's time flags, or %s",
		contrastTimes(fmt.Sprintf("live version %d learned from", live.Version), *live.Undated), fix), nil
}

func contrastTimes(what string, undated bool) string {
	return fmt.Sprintf("%s %s, but the stream's events have %s", what, event.TimeKind(undated), event.TimeKind(!undated))
}
