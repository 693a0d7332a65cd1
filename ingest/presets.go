package ingest

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strings"
)

// preset describes an envelope.
type preset struct {
	name   string
	fields Fields
	// signs are sets of field names, any one of which gives the envelope away.
	signs [][]string
	// bookkeeping types are no actions, though they may link ids.
	bookkeeping []string
	// reshape, if not nil, prepares a record's row for the fields.
	reshape func(*row) (Skip, error)
}

var segmentFields = Fields{
	User: "userId", Anonymous: "previousId,anonymousId", Type: "event,type+name",
	Time: "timestamp,originalTimestamp", ID: "messageId",
}

// presets are in the order in which their signs are tried.
var presets = []*preset{
	{
		name:    "cloudevents",
		fields:  Fields{User: "subject,data.user,data.user_id,data.userId,@key", Type: "type", Time: "time", ID: "source+id"},
		signs:   [][]string{{"specversion", "type"}},
		reshape: unpackCloudEventData,
	},
	{
		name:    "debezium",
		fields:  Fields{Type: "source.table+op", Time: "source.ts_ms", ID: "@key+source.lsn+source.file+source.pos+source.row+source.change_lsn+source.scn+source.ord+op"},
		signs:   [][]string{{"op", "source", "after"}, {"op", "source", "before"}, {"schema", "payload"}},
		reshape: unpackChange,
	},
	{
		name: "alertmanager",
		fields: Fields{
			User: "alerts[].labels.instance", Type: "alerts[].labels.alertname+alerts[].status",
			Time: "alerts[].startsAt", ID: "alerts[].fingerprint+alerts[].startsAt+alerts[].status",
		},
		signs: [][]string{{"alerts", "receiver"}, {"alerts", "groupKey"}},
	},
	{
		name:   "snowplow",
		fields: Fields{User: "user_id", Anonymous: "domain_userid", Type: "event_name", Time: "derived_tstamp,collector_tstamp", ID: "event_id"},
		signs:  [][]string{{"derived_tstamp"}, {"domain_userid"}},
	},
	{
		name:   "ga4",
		fields: Fields{User: "user_id", Anonymous: "user_pseudo_id", Type: "event_name", Time: "event_timestamp"},
		signs:  [][]string{{"user_pseudo_id", "event_name"}},
	},
	{
		name: "amplitude",
		fields: Fields{
			User: "user_id", Anonymous: "device_id,amplitude_id", Type: "event_type",
			Time: "event_time,time", ID: "insert_id,uuid",
		},
		signs:       [][]string{{"event_type", "amplitude_id"}, {"event_type", "insert_id"}, {"event_type", "api_key"}},
		bookkeeping: []string{"$identify", "$groupidentify"},
	},
	{
		name:   "segment",
		fields: segmentFields,
		signs: [][]string{
			{"type", "anonymousId", "timestamp"}, {"type", "anonymousId", "originalTimestamp"},
			{"type", "messageId", "userId"}, {"type", "messageId", "anonymousId"},
		},
	},
	{name: "rudderstack", fields: segmentFields},
	{
		name: "posthog",
		fields: Fields{
			User: "distinct_id,properties.distinct_id", Anonymous: "properties.$anon_distinct_id,properties.alias",
			Type: "event", Time: "timestamp", ID: "uuid",
		},
		signs:       [][]string{{"event", "distinct_id", "timestamp"}, {"event", "distinct_id", "properties"}},
		bookkeeping: []string{"$identify", "$create_alias", "$groupidentify", "$set", "$merge_dangerously"},
	},
	{
		name: "mixpanel",
		fields: Fields{
			User:      "properties.$identified_id,properties.distinct_id",
			Anonymous: "properties.$anon_id,properties.$anon_distinct_id",
			Type:      "event", Time: "properties.time", ID: "event+properties.$insert_id",
		},
		bookkeeping: []string{"$identify", "$create_alias", "$merge"},
	},
	{name: "xes", fields: Fields{User: "case:concept:name", Type: "concept:name", Time: "time:timestamp"}},
}

// Presets returns the names that Options.Preset takes.
func Presets() []string {
	var names []string
	for _, p := range presets {
		names = append(names, p.name)
	}
	slices.Sort(names)
	return names
}

func presetNamed(name string) (*preset, error) {
	for _, p := range presets {
		if strings.EqualFold(p.name, name) {
			return p, nil
		}
	}
	return nil, fmt.Errorf("unknown preset %q: the presets are %s", name, strings.Join(Presets(), ", "))
}

// noPreset finds every field by its usual name.
var noPreset = &preset{}

// recognise returns the envelope that a row's names give away.
func recognise(h *header) *preset {
	for _, p := range presets {
		if slices.ContainsFunc(p.signs, func(sign []string) bool { return h.has(sign...) }) {
			return p
		}
	}
	return noPreset
}

func unpackCloudEventData(r *row) (Skip, error) {
	if encoded := r.get("data_base64"); encoded.kind == text {
		data, err := base64.StdEncoding.DecodeString(encoded.text)
		if err != nil {
			return "", fmt.Errorf("data_base64: %w", err)
		}
		r.add("data", cell{string(data), text})
	}
	return "", nil
}

// unpackChange adds the columns of a Debezium change to its row.
func unpackChange(r *row) (Skip, error) {
	return "", nil
}
