package store

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/redis/go-redis/v9"

	"github.com/nextwhen/nextwhen/event"
)

// thinningSalt makes the log's choice of users independent of every other hash.
const thinningSalt = "thin"

// LogRule says whose events a training log keeps, and from when. The zero value keeps all.
type LogRule struct {
	// Bands are in rising order of both share and time.
	Bands []LogBand `json:"bands"`
}

// LogBand admits, from a time on, the users whose UserPlace is under a share.
type LogBand struct {
	Share float64    `json:"share"`
	From  event.Time `json:"from,string"`
}

// UserPlace returns a user's fixed place, from 0 to 1, in the order in which logs keep users.
func UserPlace(user string) float64 {
	return float64(event.HashUser(thinningSalt, user, 0)>>11) / (1 << 53)
}

var everything = []LogBand{{Share: 1, From: math.MinInt64}}

func (r LogRule) bands() []LogBand {
	if len(r.Bands) == 0 {
		return everything
	}
	return r.Bands
}

// Share returns the share of users whose new events are kept.
func (r LogRule) Share() float64 { return r.bands()[len(r.bands())-1].Share }

// from returns the time from which a user's events are kept, and false if none are.
func (r LogRule) from(user string) (event.Time, bool) {
	bands := r.bands()
	if bands[0].Share >= 1 {
		return bands[0].From, true
	}
	place := UserPlace(user)
	for _, band := range bands {
		if place < band.Share {
			return band.From, true
		}
	}
	return 0, false
}

// Narrow returns a rule that keeps no more than r, nor than the given share of users from the given time.
func (r LogRule) Narrow(share float64, from event.Time) LogRule {
	var bands []LogBand
	for _, band := range r.bands() {
		band = LogBand{Share: min(band.Share, share), From: max(band.From, from)}
		switch last := len(bands) - 1; {
		case last >= 0 && bands[last].From == band.From:
			bands[last] = band
		case last < 0 || bands[last].Share < band.Share:
			bands = append(bands, band)
		}
	}
	return LogRule{Bands: bands}
}

// Widen returns a rule that also admits users up to a larger share, from a time that is yet to come.
func (r LogRule) Widen(share float64, from event.Time) LogRule {
	bands := r.bands()
	last := bands[len(bands)-1]
	if share <= last.Share {
		return r
	}
	return LogRule{Bands: append(slices.Clone(bands), LogBand{Share: share, From: max(from, last.From)})}
}

// LogRule returns the rule of a partition's log. Its owner should read it about
// once a second: a stale rule costs space, or a few samples, but never a wrong one.
func (s *Store) LogRule(ctx context.Context, partition int) (LogRule, error) {
	stored, err := s.client.HGet(ctx, s.logKeys(partition)[logMeta], "rule").Result()
	if err != nil && !errors.Is(err, redis.Nil) {
		return LogRule{}, fmt.Errorf("read the training log's rule: %w", err)
	}
	return parseLogRule(stored), nil
}

// parseLogRule takes a damaged rule as none, until the next rewrite stores another.
func parseLogRule(stored string) (rule LogRule) {
	if json.Unmarshal([]byte(stored), &rule) != nil {
		return LogRule{}
	}
	return rule
}
