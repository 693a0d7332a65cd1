package stream

import (
	"encoding/json"
	"strings"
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
	reject := Reject{ID: string(at.appendID(nil)), Reason: reason.Error(), Topic: log.Topic, Partition: log.Partition, Offset: record.Offset, Truncated: record.Err != nil}
	for _, h := range record.Headers {
		text, binary := textOrBinary(h.Value)
		reject.Headers = append(reject.Headers, RejectHeader{Key: h.Key, Value: text, ValueBase64: binary})
	}
	return reject.message(record.Key, record.Value)
}

// message returns the reject with a copy of a record, cut short if it would not fit a topic with Kafka's default limit.
func (r Reject) message(key, value []byte) kafka.Message {
	// JSON makes at most six bytes of one, so three parts of this size always fit.
	const part = 32 << 10
	r.Reason = r.Reason[:min(part, len(r.Reason))]
	size := len(key) + len(value)
	for _, h := range r.Headers {
		size += len(h.Key) + len(h.Value) + len(h.ValueBase64)
	}
	if size < kafka.MaxMessageBytes {
		if whole := r.encode(key, value); len(whole.Value) < kafka.MaxMessageBytes {
			return whole
		}
	}
	r.Headers, r.Truncated = nil, true
	return r.encode(key[:min(part, len(key))], value[:min(part, len(value))])
}

func (r Reject) encode(key, value []byte) kafka.Message {
	r.Key, r.KeyBase64 = textOrBinary(key)
	r.Value, r.ValueBase64 = textOrBinary(value)
	encoded, _ := json.Marshal(r) // strings and numbers always encode
	return kafka.Message{Key: []byte(r.ID), Value: encoded}
}

// shortenReject is a kafka.Shrink that drops the headers and halves the key and the value, or once they are gone the reason.
func shortenReject(m kafka.Message) ([]kafka.Message, bool) {
	var r Reject
	if json.Unmarshal(m.Value, &r) != nil || r.Reason == "" {
		return nil, false
	}
	if len(r.Key)+len(r.KeyBase64)+len(r.Value)+len(r.ValueBase64)+len(r.Headers) == 0 {
		r.Reason = string(firstHalf(r.Reason, nil))
	}
	r.Headers, r.Truncated = nil, true
	return []kafka.Message{r.encode(firstHalf(r.Key, r.KeyBase64), firstHalf(r.Value, r.ValueBase64))}, true
}

// firstHalf takes what textOrBinary returned. Text is cut between characters, so that it stays text.
func firstHalf(text string, binary []byte) []byte {
	return append([]byte(strings.ToValidUTF8(text[:len(text)/2], "")), binary[:len(binary)/2]...)
}

func textOrBinary(data []byte) (string, []byte) {
	if utf8.Valid(data) {
		return string(data), nil
	}
	return "", data
}
