package ingest

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
)

// unwrapConnect adds the payload of a Kafka Connect record that carries its
// schema, and reports false if there is none.
func unwrapConnect(r *row) (alive bool) {
	if len(r.names) != 2 || !slices.Contains(r.names, "schema") || !slices.Contains(r.names, "payload") {
		return true
	}
	payload := r.get("payload")
	if payload.kind == object {
		r.addMembers("", payload.text)
	}
	return payload.kind != absent
}

// unpackChange adds the columns of a Debezium change to its row. A delete's are those from before it.
func unpackChange(r *row) bool {
	if r.get("after").kind == absent {
		r.set("after", r.get("before"))
	}
	if after := r.get("after"); after.kind == object {
		r.addMembers("", after.text)
	}
	// Snapshot reads, truncations and log messages.
	op := r.get("op").text
	return op != "r" && op != "t" && op != "m"
}

const alertResolvedAt = "alerts[].resolvedAt"

// dateResolvedAlert dates a resolved alert by its end. A firing one has an end too, which is a forecast.
func dateResolvedAlert(r *row) bool {
	if r.get("alerts[].status").text == "resolved" {
		r.add(alertResolvedAt, r.get("alerts[].endsAt"))
	}
	return true
}

// findAlias takes properties.alias for an id only in the event that creates one.
func findAlias(r *row) bool {
	if name := r.get("event").text; name == "$create_alias" || name == "$merge_dangerously" {
		r.add("@alias", r.get("properties").at("alias"))
	}
	return true
}

// findMixpanelIDs also strips an anonymous distinct_id to the $device_id that later links it.
func findMixpanelIDs(r *row) bool {
	if device, ok := strings.CutPrefix(r.get("properties").at("distinct_id").text, "$device:"); ok {
		r.add("@device", cell{device, text})
	}
	return findAlias(r)
}

func unpackCloudEventData(r *row) bool {
	if encoded := r.get("data_base64"); encoded.kind == text {
		if data, err := base64.StdEncoding.DecodeString(encoded.text); err == nil {
			r.set("data", cell{string(data), text})
		} else {
			r.set("data", cell{"data_base64: " + err.Error(), unreadable})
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
func addCloudEventHeaders(r *row, record *Record) {
	for _, h := range record.Headers {
		if name, ok := strings.CutPrefix(h.Key, "ce_"); ok {
			r.add(name, cell{string(h.Value), text})
		}
	}
}

// snowplowColumns is the width of Snowplow's enriched TSV, which has no header and no quoting.
const snowplowColumns = 131

var snowplowNames = [snowplowColumns]string{
	0: "app_id", 1: "platform", 3: "collector_tstamp", 4: "dvce_created_tstamp", 5: "event", 6: "event_id",
	12: "user_id", 15: "domain_userid", 17: "network_userid", 29: "page_url", 35: "page_urlpath",
	52: "contexts", 53: "se_category", 54: "se_action", 55: "se_label", 58: "unstruct_event",
	123: "domain_sessionid", 124: "derived_tstamp", 125: "event_vendor", 126: "event_name",
}

// isSnowplowTSV tells the format by its width.
func isSnowplowTSV(source string) bool {
	line, _, _ := strings.Cut(source, "\n")
	return !strings.HasPrefix(line, "{") && strings.Count(line, "\t") == snowplowColumns-1
}

func addSnowplowColumns(r *row, line string) error {
	if columns := strings.Count(line, "\t") + 1; columns != snowplowColumns {
		return fmt.Errorf("the line has %d columns, and Snowplow's TSV has %d", columns, snowplowColumns)
	}
	for _, name := range &snowplowNames {
		var value string
		if value, line, _ = strings.Cut(line, "\t"); name != "" {
			r.add(name, cell{value, text})
		}
	}
	return nil
}
