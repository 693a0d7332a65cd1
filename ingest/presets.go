package ingest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/nextwhen/nextwhen/ingest/internal/field"
	"github.com/nextwhen/nextwhen/ingest/internal/role"
	"github.com/nextwhen/nextwhen/ingest/internal/row"
)

// preset describes an envelope. A field that it leaves open, or that a record
// lacks, is found by its usual name.
type preset struct {
	name   string
	fields Fields
	// matches reports whether a row's names give the envelope away. It may be nil.
	matches func(*field.Header) bool
	// bookkeeping types are no actions, though they may link ids.
	bookkeeping []string
	// custom is where the type is of the events that have one of customTypes.
	custom      string
	customTypes []string
	// reshape, if not nil, prepares a row for the fields, or reports that it holds no action.
	reshape func(*row.Row) (action bool)
}

var (
	// noPreset finds every field by its usual name.
	noPreset = &preset{}

	segmentFields = Fields{
		User: "userId", Anonymous: "previousId,anonymousId", Type: "event,type+name",
		Time: "timestamp,originalTimestamp", ID: "messageId",
	}
	cloudEvents = &preset{
		name:    "cloudevents",
		fields:  Fields{User: "subject,data.user_id,data.userId,data.user,@key", Type: "type", Time: "time", ID: "source+id"},
		matches: named("specversion type"),
		reshape: unpackCloudEventData,
	}
	snowplow = &preset{
		name:    "snowplow",
		fields:  Fields{User: "user_id", Anonymous: "domain_userid", Type: "event_name,event", Time: "derived_tstamp,collector_tstamp", ID: "event_id"},
		matches: named("derived_tstamp", "domain_userid"),
		custom:  "se_category+se_action", customTypes: []string{"event", "struct"},
	}
)

// presets are in the order in which they are matched.
var presets = []*preset{
	cloudEvents,
	{
		name: "debezium",
		fields: Fields{
			Type: "source.table+source.collection+op", Time: "source.ts_ms",
			ID: "@key+op+source.lsn+source.file+source.pos+source.row+source.change_lsn+source.scn+source.ord",
		},
		matches: named("op source after", "op source before"),
		reshape: unpackChange,
	},
	{
		name: "alertmanager",
		fields: Fields{
			User: "alerts[].labels.instance", Type: "alerts[].labels.alertname+alerts[].status",
			Time: alertResolvedAt + ",alerts[].startsAt", ID: "alerts[].fingerprint+alerts[].startsAt+alerts[].status",
		},
		matches: named("alerts receiver", "alerts groupKey"),
		reshape: dateResolvedAlert,
	},
	snowplow,
	{
		name:    "ga4",
		fields:  Fields{User: "user_id", Anonymous: "user_pseudo_id", Type: "event_name", Time: "event_timestamp", ID: field.None},
		matches: named("user_pseudo_id event_name"),
	},
	{
		name: "amplitude",
		fields: Fields{
			User: "user_id", Anonymous: "device_id,amplitude_id", Type: "event_type",
			Time: "event_time,time", ID: "insert_id,uuid",
		},
		matches:     named("event_type amplitude_id", "event_type insert_id", "event_type $insert_id", "api_key events"),
		bookkeeping: []string{"$identify", "$groupidentify"},
	},
	{
		name: "segment", fields: segmentFields,
		matches: named("type anonymousId", "type messageId userId", "type userId event timestamp"),
	},
	{name: "rudderstack", fields: segmentFields},
	{
		name: "posthog",
		fields: Fields{
			User: "distinct_id,properties.distinct_id", Anonymous: "@alias,properties.$anon_distinct_id",
			Type: "event", Time: "timestamp", ID: "uuid",
		},
		matches:     named("event distinct_id timestamp", "event distinct_id properties"),
		bookkeeping: []string{"$identify", "$create_alias", "$groupidentify", "$set", "$merge_dangerously"},
		reshape:     findAlias,
	},
	{
		name: "mixpanel",
		fields: Fields{
			User:      "@known,properties.$identified_id,properties.$user_id,@device,properties.distinct_id",
			Anonymous: "@alias,properties.$anon_id,properties.$anon_distinct_id,properties.$device_id",
			Type:      "event", Time: "properties.time", ID: "properties.$insert_id",
		},
		matches:     func(h *field.Header) bool { return len(h.Names) == 2 && named("event properties")(h) },
		bookkeeping: []string{"$identify", "$create_alias", "$merge"},
		reshape:     findMixpanelIDs,
	},
	{name: "plain", fields: Fields{User: "user", Type: "type", Time: "time"}, matches: named("user type time")},
	{
		name: "ocel", fields: Fields{User: "relationships[].objectId", Type: "type", Time: "time", ID: "id"},
		matches: func(h *field.Header) bool { return named("id type time relationships")(h) && role.User.Usual(h) == nil },
	},
	{
		name: "xes", fields: Fields{User: "case:concept:name,case_id,case", Stage: "lifecycle:transition,lifecycle"},
		matches: func(h *field.Header) bool {
			return h.Column("case:concept:name") >= 0 || h.Column("activity") >= 0 && max(h.Column("case_id"), h.Column("case")) >= 0
		},
	},
}

// isEnvelope reports whether the preset's maker says where the parts are, so that values need not.
func (p *preset) isEnvelope() bool { return p != noPreset && p.name != "plain" && p.name != "xes" }

// named matches a header that has every name of any one of the sets, spelled exactly.
func named(sets ...string) func(*field.Header) bool {
	return func(h *field.Header) bool {
		return slices.ContainsFunc(sets, func(set string) bool {
			return !slices.ContainsFunc(strings.Fields(set), func(name string) bool { return !slices.Contains(h.Names, name) })
		})
	}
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

// presetNamed returns nil for the empty name.
func presetNamed(name string) (*preset, error) {
	if name == "" {
		return nil, nil
	}
	for _, p := range presets {
		if strings.EqualFold(p.name, name) {
			return p, nil
		}
	}
	return nil, fmt.Errorf("unknown preset %q: the presets are %s", name, strings.Join(Presets(), ", "))
}

// recognise returns the envelope that a row's names give away.
func recognise(h *field.Header) *preset {
	for _, p := range presets {
		if p.matches != nil && p.matches(h) {
			return p
		}
	}
	return noPreset
}
