package ingest

import (
	"fmt"
	"slices"
	"strings"
)

// role is a part of an event, and the names under which it is found without a flag.
// Names are as loosen gives them.
type role struct {
	name, flag string
	// usual names are in order of preference.
	usual []string
	// possible names count only in a file that has no usual name and just one of them.
	possible []string
}

var (
	userRole = role{
		name: "user", flag: "--user-field",
		usual: strings.Fields("user userid caseconceptname caseid case distinctid"),
		possible: strings.Fields(`uid username customer customerid clientid account accountid memberid visitor visitorid
			device deviceid session sessionid usersession ticket ticketid patient patientid orderid traceid
			entity entityid subject subjectid playerid sequenceid seqid host`),
	}
	typeRole = role{
		name: "type", flag: "--type-field",
		usual:    strings.Fields("eventtype eventname activity conceptname event type activityname activityid"),
		possible: strings.Fields("action actiontype behavior behaviortype behaviour typeevent alarm alarmid alarmtype alertname mark task"),
	}
	timeRole = role{
		name: "time", flag: "--time-field",
		usual: strings.Fields("eventtime eventtimestamp timetimestamp timestamp time completetimestamp ts datetime @timestamp occurredat"),
		possible: strings.Fields(`date eventdate createdat created t timestampms timems tstamp unixtime epoch
			starttime starttimestamp startdate endtime endtimestamp enddate completetime timesincestart`),
	}
	// A bare "id" is left out, as it may be a user's or a product's, and then ties would be taken for repeats.
	idRole        = role{usual: strings.Fields("eventid messageid insertid eventuuid")}
	anonymousRole = role{usual: []string{"anonymousid"}}
)

// find returns the name of the column that plays the role, or "" if none does.
func (r *role) find(h *header, guess bool) (string, error) {
	for _, usual := range r.usual {
		if found := h.named(usual); len(found) > 0 {
			return found[0], nil
		}
	}
	if !guess {
		return "", nil
	}
	found := h.named(r.possible...)
	if len(found) > 1 {
		return "", fmt.Errorf("the %s could be any of %s: choose with %s", r.name, quoteAll(found), r.flag)
	}
	return strings.Join(found, ""), nil
}

// missing explains that a row has no column for the role.
func (r *role) missing(expression string, h *header) error {
	if expression == "" {
		return fmt.Errorf("no %s among the fields %s: name it with %s", r.name, quoteAll(h.names), r.flag)
	}
	return fmt.Errorf("no %s: %s is not among the fields %s; check %s", r.name, quote(expression), quoteAll(h.names), r.flag)
}

// named returns the columns that have one of the loose names, within a list's element or not.
func (h *header) named(loose ...string) (found []string) {
	for i, name := range h.names {
		own := h.loose[i]
		if _, member, ok := strings.Cut(name, eachMark); ok {
			own = loosen(member)
		}
		if slices.Contains(loose, own) {
			found = append(found, name)
		}
	}
	return found
}
