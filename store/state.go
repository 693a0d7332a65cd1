package store

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/nextwhen/nextwhen/event"
)

// stateVersion rises with that of any format in a partition's keys. So a release that can read
// the state knows that a profile or a chunk of the log with an unknown version is damaged.
const stateVersion = 2

// PartitionState says how far a home partition has come. It changes in one step with the histories.
type PartitionState struct {
	Version int `json:"version"`
	// Homes is the number of home partitions that users are spread over.
	Homes int `json:"homes"`
	// Cursors hold the place in each log that this home reads, by topic/partition.
	Cursors map[string]Cursor `json:"cursors"`
	Counts  Counts            `json:"counts"`
	// Attributes and Amount are the fields that its owner's settings name, and Unread is why the latest of their values could not be read.
	Attributes []string `json:"attributes,omitempty"`
	Amount     string   `json:"amount,omitempty"`
	Unread     string   `json:"unread,omitempty"`
	Asks       Asks     `json:"asks,omitzero"`
	// Inputs are the topics that its processor reads.
	Inputs []string `json:"inputs,omitempty"`
	// Covered has the times of the events in its input logs. Version 1 has First instead: the earliest of their first events.
	Covered Coverage    `json:"covered,omitempty"`
	First   *event.Time `json:"first,omitempty"`
	// Types is the number of listed types. StrayType is the latest of very many that only one user has.
	Types       int       `json:"types"`
	StrayType   string    `json:"stray_type,omitempty"`
	StrayTypeAt time.Time `json:"stray_type_at,omitzero"`
	// Tombstones is the last copy of its requests to forget on the internal topic.
	Tombstones *Copy `json:"tombstones,omitempty"`

	// Watermark is the least running median of event times among the logs with a
	// backlog, or else the newest. It is 0 before any event.
	Watermark event.Time `json:"watermark"`
	Backlog   bool       `json:"backlog"`
	// CaughtUp is a time after which every record not yet applied was written, as far as is known.
	CaughtUp time.Time `json:"caught_up,omitzero"`
	// With overdue alerts, Written is the stream's time when an input log was last
	// written, and Swept that up to which every deadline has been dealt with.
	Written *Clock `json:"written,omitempty"`
	Swept   *Clock `json:"swept,omitempty"`
	// Feed is what the home knows of stalls of the feed, as package stream writes it.
	Feed json.RawMessage `json:"feed,omitempty"`
	// Odd holds the recent peaks of scores, which the thresholds for odd alerts follow from.
	Odd []byte `json:"odd,omitempty"`
	// Rate is the recent number of predictions per second, by Processor with version Model.
	Rate      float64 `json:"rate"`
	Processor string  `json:"processor"`
	Model     int     `json:"model"`
	// Refusal says why the live version does not serve, or leaves a watch unanswered.
	Refusal string `json:"refusal,omitempty"`
	// Recent counts its newest records.
	Recent Recent `json:"recent,omitempty"`
	// Retention, unless empty, warns of the internal topic's.
	Retention string `json:"retention,omitempty"`
	// Updated is by the owner's clock. An owner that is at work renews it every second.
	Updated time.Time `json:"updated"`
}

// Copy is when something was written to a log, at an offset or later.
type Copy struct {
	Offset  int64     `json:"offset"`
	Written time.Time `json:"written"`
}

// Cursor is a place in one partition of a topic.
type Cursor struct {
	// Epoch counts the times that the topic was deleted and made again, or lost records that had been read.
	Epoch int `json:"epoch"`
	// Start is the offset at which reading began in this epoch, and Next the one to read now.
	Start int64 `json:"start"`
	Next  int64 `json:"next"`
	// Sum, unless 0, is the checksum of the record at offset Last. It tells this log from a new one of the same name.
	Last int64  `json:"last"`
	Sum  uint32 `json:"sum"`
	// Leader is the epoch of the leader that wrote that record, and Anchors are older records,
	// the newer first. They tell a log that has lost its end from a new one, and where.
	Leader  int32     `json:"leader,omitempty"`
	Anchors [2]Anchor `json:"anchors,omitzero"`
}

// Anchor is the checksum of a record, and the Unix time at which it was read.
type Anchor struct {
	Offset int64  `json:"offset"`
	Sum    uint32 `json:"sum"`
	Taken  int64  `json:"taken"`
}

// Position returns the place of the first thing not yet read.
func (c Cursor) Position() Position { return Position{Epoch: c.Epoch, Offset: c.Next} }

// Position is the place of one event in a log: a record may hold several.
type Position struct {
	Epoch  int   `json:"epoch"`
	Offset int64 `json:"offset"`
	Index  int   `json:"index"`
}

// positionFormat is a Position in the hash of high-water marks.
const positionFormat = "%d %d %d"

func parsePosition(stored string) (m Position, err error) {
	_, err = fmt.Sscanf(stored, positionFormat, &m.Epoch, &m.Offset, &m.Index)
	return m, err
}

// HighWater returns the last thing that a partition took from a sender, or nil if it has taken none.
func (s *Store) HighWater(ctx context.Context, partition int, sender string) (*Position, error) {
	stored, err := s.client.HGet(ctx, s.partitionKey(partition, highWaterKey), sender).Result()
	if errors.Is(err, redis.Nil) {
		return nil, nil
	} else if err != nil {
		return nil, fmt.Errorf("read the marks of partition %d: %w", partition, err)
	}
	mark, err := parsePosition(stored)
	return &mark, err
}

// Before reports whether m comes earlier than other.
func (m Position) Before(other Position) bool {
	return cmp.Or(cmp.Compare(m.Epoch, other.Epoch), cmp.Compare(m.Offset, other.Offset), cmp.Compare(m.Index, other.Index)) < 0
}

// Counts account for every record that was read.
type Counts struct {
	// Records were read from input topics, and Rejected of them could not be used.
	Records  int64 `json:"records"`
	Rejected int64 `json:"rejected"`
	// Predicted events entered a history and got a prediction; Late of them were out of order.
	Predicted int64 `json:"predicted"`
	Late      int64 `json:"late"`
	// Skipped counts what was left out on purpose, by reason.
	Skipped map[string]int64 `json:"skipped"`
	// Forwarded events went on through the internal topic.
	Forwarded  int64 `json:"forwarded"`
	Backfilled int64 `json:"backfilled"`
	// Pooled events were stored as (other) by an earlier release, whose list of types was full.
	Pooled int64 `json:"pooled"`
	// Unread counts the values of attributes and amounts that could not be read, and so are missing.
	Unread int64 `json:"unread"`
	// Expired counts offsets that Kafka deleted before they were read.
	Expired int64 `json:"expired"`
	// Damaged counts stored histories that could not be read, and started afresh.
	Damaged int64 `json:"damaged"`
	// Evicted counts the times that Redis had lost a partition's state or its names of types, and kept its histories.
	Evicted int64 `json:"evicted"`
	// These count the alerts that went out, by kind. StaleAlerts were withheld, on a backlog.
	WatchAlerts    int64 `json:"watch_alerts"`
	OverdueAlerts  int64 `json:"overdue_alerts"`
	DeadlineAlerts int64 `json:"deadline_alerts"`
	OddAlerts      int64 `json:"odd_alerts"`
	FeedAlerts     int64 `json:"feed_alerts"`
	ResolvedAlerts int64 `json:"resolved_alerts"`
	StaleAlerts    int64 `json:"stale_alerts"`
}

// Skip counts n things as left out for a reason.
func (c *Counts) Skip(reason string, n int64) {
	if c.Skipped == nil {
		c.Skipped = map[string]int64{}
	}
	c.Skipped[reason] += n
}

// Add adds other to c.
func (c *Counts) Add(other Counts) {
	c.Records += other.Records
	c.Rejected += other.Rejected
	c.Predicted += other.Predicted
	c.Late += other.Late
	c.Forwarded += other.Forwarded
	c.Backfilled += other.Backfilled
	c.Pooled += other.Pooled
	c.Unread += other.Unread
	c.Expired += other.Expired
	c.Damaged += other.Damaged
	c.Evicted += other.Evicted
	c.WatchAlerts += other.WatchAlerts
	c.DeadlineAlerts += other.DeadlineAlerts
	c.OverdueAlerts += other.OverdueAlerts
	c.OddAlerts += other.OddAlerts
	c.FeedAlerts += other.FeedAlerts
	c.ResolvedAlerts += other.ResolvedAlerts
	c.StaleAlerts += other.StaleAlerts
	for reason, n := range other.Skipped {
		c.Skip(reason, n)
	}
}

// decodeState takes the empty string as a partition with no past.
func decodeState(partition int, stored string) (PartitionState, error) {
	state := PartitionState{Version: stateVersion, Cursors: map[string]Cursor{}}
	if stored == "" {
		return state, nil
	}
	err := json.Unmarshal([]byte(stored), &state)
	if state.First != nil {
		state.Covered, state.First = Coverage{{From: *state.First, Until: max(*state.First, state.Watermark), Events: state.Counts.Records}}, nil
	}
	if state.Version > stateVersion {
		err = ErrTooNew
	}
	if err != nil {
		return state, fmt.Errorf("the state of partition %d: %w", partition, err)
	}
	return state, nil
}

// Partition returns the state of one home partition. Its Homes is 0 if Redis holds none.
func (s *Store) Partition(ctx context.Context, partition int) (PartitionState, error) {
	stored, err := s.client.Get(ctx, s.partitionKey(partition, stateKey)).Result()
	if err != nil && !errors.Is(err, redis.Nil) {
		return PartitionState{}, fmt.Errorf("read the state of partition %d: %w", partition, err)
	}
	return decodeState(partition, stored)
}

// Partitions returns the state of every home partition, and none before the first has had an owner.
func (s *Store) Partitions(ctx context.Context) ([]PartitionState, error) {
	first, err := s.Partition(ctx, 0)
	if err != nil || first.Homes <= 0 {
		return nil, err
	}
	pipe, replies := s.client.Pipeline(), make([]*redis.SliceCmd, first.Homes)
	for p := range replies {
		replies[p] = pipe.MGet(ctx, s.partitionKey(p, stateKey)) // unlike GET, it takes a missing key calmly
	}
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, fmt.Errorf("read the state of the partitions: %w", err)
	}
	states := make([]PartitionState, len(replies))
	for p, reply := range replies {
		stored, _ := reply.Val()[0].(string)
		if states[p], err = decodeState(p, stored); err != nil {
			return nil, err
		}
	}
	return states, nil
}

// Asks are the watches, deadlines and ends of cases that a partition's owner answers for.
type Asks struct {
	Watch     []Ask    `json:"watch,omitempty"`
	Deadlines []Ask    `json:"deadlines,omitempty"`
	End       []string `json:"end,omitempty"`
}

// Ask is a type within some seconds.
type Ask struct {
	Type    string  `json:"type"`
	Seconds float64 `json:"seconds"`
}
