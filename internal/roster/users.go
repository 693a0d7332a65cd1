package roster

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/nextwhen/nextwhen/internal/profile"
	"github.com/nextwhen/nextwhen/internal/query"
	"github.com/nextwhen/nextwhen/internal/worklist"
	"github.com/nextwhen/nextwhen/store"
)

// The usual and the largest size of a page.
const (
	DefaultPage = 100
	MaxPage     = 10_000
)

// Search asks for a page of stored users.
type Search struct {
	Prefix string
	// Recent puts first those whose last event is newest. Otherwise users come in order of id.
	Recent bool
	Limit  int
	// Cursor is empty, or the Next of the page before.
	Cursor string
	// Progress, if not nil, is told the share of the search that is done.
	Progress func(done float64)
}

// Page is some stored users.
type Page struct {
	Users []User `json:"users"`
	// Next is the cursor of the next page, if there is one.
	Next string `json:"next,omitempty"`
}

// User is a stored user's last event, and the number of all their events.
type User struct {
	User     string     `json:"user"`
	Type     string     `json:"type"`
	Time     query.Time `json:"time"`
	Lifetime uint64     `json:"lifetime"`
}

// cursor is the last user of a page. Its id is bytes, which JSON keeps exact.
type cursor struct {
	ID    []byte
	Score float64
}

// Find looks at every id, and reads the profiles that could be on the page.
func Find(ctx context.Context, st *store.Store, search Search) (*Page, error) {
	if search.Limit < 1 || search.Limit > MaxPage {
		return nil, query.BadQuestion(fmt.Errorf("the limit is %d: give from 1 to %d", search.Limit, MaxPage))
	}
	var last cursor
	if text, err := base64.RawURLEncoding.DecodeString(search.Cursor); search.Cursor != "" && (err != nil || json.Unmarshal(text, &last) != nil) {
		return nil, query.BadQuestion(errors.New("the cursor must be the next of an earlier page"))
	}
	unlisted := func(id string, score float64) bool {
		return search.Cursor == "" || score < last.Score || score == last.Score && id > string(last.ID)
	}
	s, err := newScan(ctx, st, search.Progress)
	if err != nil {
		return nil, err
	}
	ranking := worklist.Ranking[User]{Limit: search.Limit + 1}
	wanted := func(id string) bool { return search.Recent || unlisted(id, 0) && ranking.Admits(id, 0) }
	if err := s.all(ctx, search.Prefix, wanted, func(key store.UserKey, p *profile.Profile) error {
		newest, score := p.Last(), 0.0
		if search.Recent {
			score = newest.Time.Since(0)
		}
		if unlisted(key.ID, score) {
			user := User{key.ID, s.reader.Types.Name(newest.Type), query.Time{Time: newest.Time, Undated: p.Undated}, p.Count()}
			ranking.Add(worklist.Ranked[User]{ID: key.ID, Score: score, Item: user})
		}
		return nil
	}); err != nil {
		return nil, err
	}
	page, ranked := &Page{Users: []User{}}, ranking.Sorted()
	if len(ranked) > search.Limit {
		ranked = ranked[:search.Limit]
		text, _ := json.Marshal(cursor{[]byte(ranked[len(ranked)-1].ID), ranked[len(ranked)-1].Score}) // scores are finite
		page.Next = base64.RawURLEncoding.EncodeToString(text)
	}
	for _, user := range ranked {
		page.Users = append(page.Users, user.Item)
	}
	return page, nil
}
