package kafka

import (
	"cmp"
	"context"
	"errors"

	kafkago "github.com/segmentio/kafka-go"
)

// Commit is a group's offset in one log, with a note of at most 4 KB.
type Commit struct {
	Offset int64
	Note   string
}

// Commit stores offsets for the group, if this generation is current.
func (g *Generation) Commit(ctx context.Context, commits map[Log]Commit) error {
	request := &kafkago.OffsetCommitRequest{
		GroupID: g.member.group, MemberID: g.member.id, InstanceID: g.member.instance, GenerationID: int(g.id),
		Topics: map[string][]kafkago.OffsetCommit{},
	}
	for log, commit := range commits {
		request.Topics[log.Topic] = append(request.Topics[log.Topic], kafkago.OffsetCommit{Partition: log.Partition, Offset: commit.Offset, Metadata: commit.Note})
	}
	response, err := g.client.api.OffsetCommit(ctx, request)
	if err == nil {
		for _, partitions := range response.Topics {
			for _, p := range partitions {
				err = cmp.Or(err, p.Error)
			}
		}
	}
	return groupError(err, request.GroupID)
}

// Note returns the note of a group's commit in a log, which is empty if there is none.
func (c *Client) Note(ctx context.Context, group string, log Log) (note string, err error) {
	response, err := c.api.OffsetFetch(ctx, &kafkago.OffsetFetchRequest{GroupID: group, Topics: map[string][]int{log.Topic: {log.Partition}}})
	if err == nil {
		err = response.Error
		for _, p := range response.Topics[log.Topic] {
			note, err = p.Metadata, cmp.Or(err, p.Error)
		}
	}
	if errors.Is(err, kafkago.GroupIdNotFound) {
		return "", nil
	}
	return note, groupError(err, group)
}
