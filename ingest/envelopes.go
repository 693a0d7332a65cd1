package ingest

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"

	"github.com/nextwhen/nextwhen/ingest/internal/row"
)

// unwrapConnect adds the payload of a Kafka Connect record that carries its
// schema, and reports false if there is none.
func unwrapConnect(r *row.Row) (alive bool) {
	if len(r.Names) != 2 || !slices.Contains(r.Names, "schema") || !slices.Contains(r.Names, "payload") {
		return true
	}
	payload := r.Get("payload")
	if payload.Kind == row.Object {
		r.AddMembers("", payload.Text)
	}
	return payload.Kind != row.Absent
}

// partialMark is the cell that marks a change whose row may be missing, or hold only its key.
const partialMark = "@partial"

// unpackChange adds the columns of a Debezium change to its row. A delete's are those from before it.
func unpackChange(r *row.Row) bool {
	if r.Get("after").Text == "" {
		r.Set("after", r.Get("before"))
		r.Add(partialMark, row.Cell{})
	}
	after := r.Get("after")
	if after.Kind == row.Text { // MongoDB's document
		after, _ = row.ParseJSON(after.Text)
	}
	if after.Kind == row.Object {
		r.AddMembers("", after.Text)
	}
	// Snapshot reads, truncations and log messages.
	op := r.Get("op").Text
	return op != "r" && op != "t" && op != "m"
}

const alertResolvedAt = "alerts[].resolvedAt"

// dateResolvedAlert dates a resolved alert by its end. A firing one has an end too, which is a forecast.
func dateResolvedAlert(r *row.Row) bool {
	if r.Get("alerts[].status").Text == "resolved" {
		r.Add(alertResolvedAt, r.Get("alerts[].endsAt"))
	}
	return true
}

// findAlias takes properties.alias for an id only in the event that creates one.
func findAlias(r *row.Row) bool {
	if name := r.Get("event").Text; name == "$create_alias" || name == "$merge_dangerously" {
		r.Add("@alias", r.Get("properties").At("alias"))
	}
	return true
}

// findMixpanelIDs strips an anonymous distinct_id to the $device_id that later links it.
// Unlike PostHog's, Mixpanel's alias is the id that the user is known by from then on.
func findMixpanelIDs(r *row.Row) bool {
	properties := r.Get("properties")
	id := properties.At("distinct_id")
	device, isDevice := strings.CutPrefix(id.Text, "$device:")
	if isDevice {
		id = row.TextCell(device)
		r.Add("@device", id)
	}
	switch r.Get("event").Text {
	case "$create_alias":
		r.Add("@known", properties.At("alias"))
		r.Add("@alias", id)
	case "$merge":
		r.Add("@known", properties.At(`\$distinct_ids.0`))
		r.Add("@alias", properties.At(`\$distinct_ids.1`))
	}
	return true
}

func unpackCloudEventData(r *row.Row) bool {
	if encoded := r.Get("data_base64"); encoded.Kind == row.Text {
		if data, err := base64.StdEncoding.DecodeString(encoded.Text); err == nil {
			r.Set("data", row.TextCell(string(data)))
		} else {
			r.Set("data", row.Failed(fmt.Errorf("data_base64: %w", err)))
		}
	}
	return true
}

// isBinaryCloudEvent reports whether a record's event is in its headers.
func isBinaryCloudEvent(record *Record) bool {
	if record.header("ce_type") == nil {
		return false
	}
	return !strings.HasPrefix(strings.ToLower(string(record.header("content-type"))), "application/cloudevents")
}

// addCloudEventHeaders gives a binary CloudEvent the row of a structured one.
func addCloudEventHeaders(r *row.Row, record *Record) {
	for _, h := range record.Headers {
		if name, ok := strings.CutPrefix(h.Key, "ce_"); ok {
			r.Add(name, row.TextCell(string(h.Value)))
		}
	}
}
