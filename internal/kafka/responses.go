package kafka

import (
	"encoding/binary"
	"fmt"
	"io"

	"github.com/segmentio/kafka-go/protocol"
	"github.com/segmentio/kafka-go/protocol/fetch"
)

// The last versions that the responses below describe.
const fetchVersion, heartbeatVersion = 11, 3

// fetchResponse leaves batches as they are stored, where kafka-go's decompresses them all.
type fetchResponse struct {
	ThrottleTimeMs int32 `kafka:"min=v1,max=v11"`
	ErrorCode      int16 `kafka:"min=v7,max=v11"`
	SessionID      int32 `kafka:"min=v7,max=v11"`
	Topics         []struct {
		Topic      string             `kafka:"min=v0,max=v11"`
		Partitions []fetchedPartition `kafka:"min=v0,max=v11"`
	} `kafka:"min=v0,max=v11"`
}

type fetchedPartition struct {
	Partition            int32                       `kafka:"min=v0,max=v11"`
	ErrorCode            int16                       `kafka:"min=v0,max=v11"`
	HighWatermark        int64                       `kafka:"min=v0,max=v11"`
	LastStableOffset     int64                       `kafka:"min=v4,max=v11"`
	LogStartOffset       int64                       `kafka:"min=v5,max=v11"`
	AbortedTransactions  []fetch.ResponseTransaction `kafka:"min=v4,max=v11"`
	PreferredReadReplica int32                       `kafka:"min=v11,max=v11"`
	Batches              []byte                      `kafka:"min=v0,max=v11"`
}

func (*fetchResponse) ApiKey() protocol.ApiKey { return protocol.Fetch } //nolint:revive // the library's spelling

// heartbeatResponse has its fields in Kafka's order. kafka-go's has them swapped, and so never shows an error.
type heartbeatResponse struct {
	ThrottleTimeMs int32 `kafka:"min=v1,max=v3"`
	ErrorCode      int16 `kafka:"min=v0,max=v3"`
}

func (*heartbeatResponse) ApiKey() protocol.ApiKey { return protocol.Heartbeat } //nolint:revive // the library's spelling

// ownResponse is a request whose reply is read into response. Its methods are kafka-go's hooks for that.
type ownResponse struct {
	protocol.Message
	response protocol.Message
	version  int16
}

func (r *ownResponse) Prepare(version int16) { r.version = min(r.version, version) }

func (*ownResponse) Required(map[protocol.ApiKey]int16) bool { return true }

func (r *ownResponse) RawExchange(conn io.ReadWriter) (protocol.Message, error) {
	const correlation = 0 // the library numbers its own requests from 1
	if err := protocol.WriteRequest(conn, r.version, correlation, clientID, r.Message); err != nil {
		return nil, err
	}
	var header struct{ Size, Correlation int32 }
	if err := binary.Read(conn, binary.BigEndian, &header); err != nil {
		return nil, err
	} else if header.Size < 4 || header.Correlation != correlation {
		return nil, fmt.Errorf("the broker answered another request than %s", r.ApiKey())
	}
	body := make([]byte, header.Size-4)
	if _, err := io.ReadFull(conn, body); err != nil {
		return nil, err
	}
	return r.response, protocol.Unmarshal(body, r.version, r.response)
}
