package stream

import (
	"encoding/json"
	"unicode/utf8"

	"github.com/nextwhen/nextwhen/internal/kafka"
)

// Reject is the record written to the rejects topic for one that cannot be used.
type Reject struct {
	// ID is the source's position, as in a prediction.
	ID        string `json:"id"`
	Reason    string `json:"reason"`
	Topic     string `json:"topic"`
	Partition int    `json:"partition"`
	Offset    int64  `json:"offset"`
	// Bytes that are not UTF-8 are given in base64 instead.
	Key         string         `json:"key,omitempty"`
	KeyBase64   []byte         `json:"key_base64,omitempty"`
	Value       string         `json:"value,omitempty"`
	ValueBase64 []byte         `json:"value_base64,omitempty"`
	Headers     []RejectHeader `json:"headers,omitempty"`
	// Truncated marks a record too large to copy: it has lost its headers and the end of its bytes.
	Truncated bool `json:"truncated,omitempty"`
}

// RejectHeader is a header of a rejected record.
type RejectHeader struct {
	Key         string `json:"key"`
	Value       string `json:"value,omitempty"`
	ValueBase64 []byte `json:"value_base64,omitempty"`
}

func rejectMessage(log kafka.Log, at logPosition, record *kafka.Record, reason error) kafka.Message {
	// JSON makes at most six bytes of one, so three parts of this size always fit.
	const part = 32 << 10
	id, why := at.appendID(nil), reason.Error()
	reject := Reject{ID: string(id), Reason: why[:min(part, len(why))], Topic: log.Topic, Partition: log.Partition, Offset: record.Offset}
	encode := func(key, value []byte) []byte {
		reject.Key, reject.KeyBase64 = textOrBinary(key)
		reject.Value, reject.ValueBase64 = textOrBinary(value)
		encoded, _ := json.Marshal(reject) // strings and numbers always encode
		return encoded
	}
	if len(record.Key)+len(record.Value) < kafka.MaxMessageBytes {
		for _, h := range record.Headers {
			text, binary := textOrBinary(h.Value)
			reject.Headers = append(reject.Headers, RejectHeader{Key: h.Key, Value: text, ValueBase64: binary})
		}
		if whole := encode(record.Key, record.Value); len(whole) < kafka.MaxMessageBytes {
			return kafka.Message{Key: id, Value: whole}
		}
	}
	reject.Headers, reject.Truncated = nil, true
	return kafka.Message{Key: id, Value: encode(record.Key[:min(part, len(record.Key))], record.Value[:min(part, len(record.Value))])}
}

func textOrBinary(data []byte) (string, []byte) {
	if utf8.Valid(data) {
		return string(data), nil
	}
	return "", data
}
