package stream

import (
	"context"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/internal/profile"
	"github.com/nextwhen/nextwhen/store"
)

// Found is what is stored for a user. An unknown one has no entries.
type Found struct {
	profile.Profile
	// ID is the user's own, even if a linked anonymous id was asked for.
	ID string
	// Types names the types of the history.
	Types *event.Types
	Home  int
}

// FindUser reads a user from Redis alone.
func FindUser(ctx context.Context, st *store.Store, id string) (Found, error) {
	found := Found{ID: id}
	state, err := st.Partition(ctx, 0)
	if err != nil || state.Homes <= 0 {
		return found, err
	}
	homes := kafka.NewPartitioner(state.Homes)
	err = profile.Follow(id, func(id string) (*profile.Profile, error) {
		found = Found{ID: id, Home: homes.Of([]byte(id))}
		p, types, err := st.Profile(ctx, found.Home, id)
		if p != nil {
			found.Profile, found.Types = *p, types
		}
		return p, err
	})
	return found, err
}
