package stream

import (
	"context"

	"github.com/nextwhen/nextwhen/event"
	"github.com/nextwhen/nextwhen/internal/kafka"
	"github.com/nextwhen/nextwhen/store"
)

// Found is what is stored for a user. An unknown one has no entries.
type Found struct {
	store.User
	// ID is the user's own, even if a linked anonymous id was asked for.
	ID string
	// Types names the types of the history.
	Types *event.Types
	Home  int
}

// FindUser reads a user from Redis alone.
func FindUser(ctx context.Context, st *store.Store, id string) (Found, error) {
	state, err := st.Partition(ctx, 0)
	if err != nil || state.Homes <= 0 {
		return Found{ID: id}, err
	}
	homes := kafka.NewPartitioner(state.Homes)
	read := func(id string) (Found, error) {
		found := Found{ID: id, Home: homes.Of([]byte(id))}
		u, types, err := st.User(ctx, found.Home, id)
		if u != nil {
			found.User, found.Types = *u, types
		}
		return found, err
	}
	found, err := read(id)
	if err == nil && found.LinkedTo != "" && len(found.Entries) == 0 {
		return read(found.LinkedTo)
	}
	return found, err
}
